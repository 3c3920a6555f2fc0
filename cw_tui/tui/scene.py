"""What the owner is looking at: a project's status, and the agent that they selected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cw_tui.client import glance
from cw_tui.core.guards import Limits
from cw_tui.core.stops import Stop
from cw_tui.store.project import Project
from cw_tui.store.status import Card, Status

if TYPE_CHECKING:
    from cw_tui.rooms.status import SeatStatus


@dataclass(frozen=True)
class Scene:
    project: Project
    status: Status
    card: Card | None = None
    seats: Sequence[SeatStatus] = ()

    @property
    def cards(self) -> list[Card]:
        return self.status["agents"]

    @property
    def alive(self) -> bool:
        return self.status["engine"]["alive"]

    @property
    def engine_died(self) -> bool:
        return glance.engine_died(self.status)

    @property
    def running(self) -> bool:
        return self.alive and not self.status["stop_reason"]

    @property
    def unfinished(self) -> bool:
        return self.is_judged and self.status["stop_reason"] != Stop.DONE

    @property
    def is_judged(self) -> bool:
        """Not so before the first run, or where the engine only carries Room mentions and the owner's whips."""
        return self.status["mode"] not in (None, "errand")

    @property
    def spent(self) -> tuple[Stop, str] | None:
        """The shared limit that holds back any further whip."""
        budget = self.status["budget"]
        limits = Limits(budget["max_rounds"], budget["max_seconds"], budget["max_cost_usd"])
        return limits.reached(budget["rounds"], budget["seconds"], budget["cost_usd"] or 0) if self.unfinished else None

    @property
    def needy(self) -> list[str]:
        return [card["name"] for card in glance.needing_owner(self.status)]


def listed_cards(status: Status, wanted: str) -> list[Card]:
    """Those that have every word of the filter. Who needs the owner comes first; the rest keep their order."""
    words = wanted.casefold().split()
    cards = [card for card in status["agents"] if all(word in _searchable(card) for word in words)]
    return sorted(cards, key=lambda card: not card["needs_owner"])


def _searchable(card: Card) -> str:
    facts = (card["name"], card["adapter"], card["state"], card["stop_reason"] or "")
    flags = ("needs you" * card["needs_owner"], "paused" * card["paused"], "silent" * card["silent"])
    return " ".join((*facts, *flags)).casefold()
