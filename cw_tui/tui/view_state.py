"""What the owner is looking at: a project's status, and the agent that they selected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cw_tui.client.look import status_words
from cw_tui.core.guards import Limits, Reached, Spent
from cw_tui.core.stops import Stop
from cw_tui.store.project import Project
from cw_tui.store.status import Card, Status

if TYPE_CHECKING:
    from cw_tui.rooms.status import SeatStatus
    from cw_tui.tui.task_feed import TaskSnapshot


@dataclass(frozen=True)
class ViewState:
    project: Project
    status: Status
    selected: Card | None = None
    seats: Sequence[SeatStatus] = ()
    backlog: TaskSnapshot | None = None
    troubled_workers: Sequence[str] = ()
    is_earlier_run: bool = False

    @property
    def cards(self) -> list[Card]:
        return self.status["agents"]

    @property
    def has_run(self) -> bool:
        return self.status["run"] is not None

    @property
    def engine_alive(self) -> bool:
        return self.status["engine"]["alive"]

    @property
    def engine_died(self) -> bool:
        return status_words.engine_died(self.status) and not self.is_earlier_run

    @property
    def is_running(self) -> bool:
        return self.engine_alive and not self.status["stop_reason"]

    @property
    def is_judged(self) -> bool:
        """False before the first run, and where the engine only delivers Room mentions and the owner's whips."""
        return self.status["mode"] not in (None, "errand")

    @property
    def is_backlog(self) -> bool:
        return self.status["mode"] == "backlog"

    @property
    def is_unfinished(self) -> bool:
        return self.is_judged and self.status["stop_reason"] != Stop.DONE

    @property
    def spent_limit(self) -> Reached | None:
        """The limit of the shared budget that holds back any further whip."""
        if not self.is_unfinished:
            return None
        budget = self.status["budget"]
        return Limits.from_columns(budget).reached(Spent.from_status(budget))

    @property
    def needing_owner(self) -> list[str]:
        """The agents."""
        if self.is_backlog:
            return list(self.troubled_workers)
        return [card["name"] for card in status_words.needing_owner(self.status)]

    @property
    def tasks_needing_owner(self) -> list[str]:
        return [item.id for item in self.backlog.questions] if self.backlog else []

    @property
    def run_needs_owner(self) -> bool:
        """A backlog that has ended short, as at a limit."""
        stop = self.status["stop_reason"]
        return self.is_backlog and stop is not None and Stop(stop).needs_owner

    @property
    def has_tasks_after_done(self) -> bool:
        """The owner has added them to a backlog that had ended."""
        is_done = self.status["stop_reason"] == Stop.DONE
        return is_done and self.backlog is not None and self.backlog.counts["done"] < self.backlog.counts["total"]

    def as_shown(self, card: Card) -> Card:
        """A backlog's worker repeats the ending of the run and the doubts about its task, which have other places."""
        if not self.is_backlog or card["name"] in self.troubled_workers:
            return card
        card = card | {"weakened": [], "needs_owner": False}
        is_at_rest = card["state"] == "waiting" and self.lacks_a_task(card) and not card["until"]
        if self.status["stop_reason"] or self.status["waiting_until"]:
            return card | {"state": "idle", "stop_reason": None, "detail": "", "advice": ""}
        return card | {"state": "idle", "detail": ""} if is_at_rest else card

    def lacks_a_task(self, card: Card) -> bool:
        return self.is_backlog and not status_words.holds_a_task(card)


def plan_path_of(card: Card) -> Path | None:
    return Path(card["cwd"], card["plan"]) if card["plan"] else None


def filtered_cards(status: Status, filter_text: str) -> list[Card]:
    """Those that have every word of the filter. Agents that need the owner come first; the rest keep their order."""
    words = filter_text.casefold().split()
    cards = [card for card in status["agents"] if all(word in _searchable_text(card) for word in words)]
    return sorted(cards, key=lambda card: not card["needs_owner"])


def _searchable_text(card: Card) -> str:
    words = [card["name"], card["adapter"], card["state"], card["stop_reason"] or ""]
    if card["needs_owner"]:
        words.append("needs you")
    if card["paused"]:
        words.append("paused")
    if card["silent"]:
        words.append("silent")
    return " ".join(words).casefold()
