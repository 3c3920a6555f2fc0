"""From the settings to a run's assignments and limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from cw_tui.config.loading import LoadedSettings
from cw_tui.core.guards import Limits
from cw_tui.engine.assignment.assignment import AssignmentSpec
from cw_tui.store.runs import Mode

Assign = Callable[[LoadedSettings, Mode], Sequence[AssignmentSpec]]
"""Gives each worker at least one assignment, in the order in which it should take them."""


def one_for_each_agent(loaded: LoadedSettings, mode: Mode) -> list[AssignmentSpec]:
    return [
        AssignmentSpec(agent.name, mode, agent, own_limits(loaded, position))
        for position, agent in enumerate(loaded.agents)
    ]


def shared_limits(loaded: LoadedSettings) -> Limits:
    return Limits.from_settings(dict(loaded.settings.guard))


def own_limits(loaded: LoadedSettings, position: int) -> Limits:
    return Limits.from_settings(loaded.own_limits(position))
