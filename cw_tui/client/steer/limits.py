"""A run's limits against what it has spent, as the store has them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cw_tui.client.agent_names import choose_card
from cw_tui.config.loading import LoadedSettings
from cw_tui.core.guards import Limits, Reached, Spent
from cw_tui.engine.run.new_limits import checked_limits
from cw_tui.store.status import Status


def spent_by(status: Status, agent: str | None) -> Mapping[str, Any]:
    """With the fields of `Spent`, and None for a cost that is not known. The clock is always the run's."""
    if agent is None:
        return status["budget"]
    card = choose_card(status, agent)
    seconds = status["budget"]["seconds"]
    return {"rounds": card["round"], "seconds": seconds, "cost_usd": card["cost_usd"], "tokens": card["tokens"]}


def require_room(status: Status, agent: str | None, changes: Mapping[str, Any]) -> None:
    """Raises what the engine would answer to these new limits."""
    checked_limits(changes, spent_by(status, agent), agent)


def own_limits_of(loaded: LoadedSettings, agent: str) -> dict[str, float]:
    return loaded.own_limits([entry.name for entry in loaded.agents].index(agent))


def own_limit_reached(status: Status, loaded: LoadedSettings, agent: str) -> Reached | None:
    return Limits.from_settings(own_limits_of(loaded, agent)).reached(Spent.from_status(spent_by(status, agent)))


def shared_limit_reached(status: Status, loaded: LoadedSettings) -> Reached | None:
    return Limits.from_settings(dict(loaded.settings.guard)).reached(Spent.from_status(status["budget"]))
