"""Settings that have two names, as they did in the Node version. Loading keeps one, so no other code knows both."""

from __future__ import annotations

from typing import NamedTuple

from cw_tui.config.raw import Raw, merged, put_at, remove_at, value_at


class Synonyms(NamedTuple):
    winner: str
    """Its value counts if both are set."""
    loser: str
    kept: str
    """The one that holds the value after loading."""
    default: object = None

    def value_in(self, table: Raw) -> object:
        return value_at(table, self.winner) or value_at(table, self.loser) or self.default


SYNONYMS = (
    Synonyms("guard.quiet_hours", "guard.work_window", kept="guard.work_window"),
    Synonyms(
        "evidence.allow_plan_weakening",
        "judge.rule.allow_plan_weakening",
        kept="evidence.allow_plan_weakening",
        default=False,
    ),
    # `toast = "auto"` is no table, so it has no room for an id.
    Synonyms("notify.toast.app_id", "notify.toast_app_id", kept="notify.toast_app_id"),
)


def translate_synonyms(raw: Raw) -> None:
    """Moves each value to the name that is kept. `raw` is validated, so its keys are in snake case."""
    entries = raw.get("agents", [])
    for names in SYNONYMS:
        shared = names.value_in(raw)
        # An agent may set one name and inherit the other, so read all values before any is moved.
        own_values = [names.value_in(merged(raw, entry)) for entry in entries]
        _keep_one_name(raw, names, shared, inherited=names.default)
        for entry, own in zip(entries, own_values, strict=True):
            _keep_one_name(entry, names, own, inherited=shared)


def _keep_one_name(table: Raw, names: Synonyms, value: object, inherited: object) -> None:
    had_winner = remove_at(table, names.winner)
    had_loser = remove_at(table, names.loser)
    if had_winner or had_loser or value != inherited:
        put_at(table, names.kept, value)


def overruled_synonyms(raw: Raw) -> list[Synonyms]:
    """Those whose loser is set, but only for agents that have the winner too."""
    agents = [merged(raw, entry) for entry in raw.get("agents", [])] or [raw]
    overruled = []
    for names in SYNONYMS:
        with_loser = [agent for agent in agents if value_at(agent, names.loser)]
        if with_loser and all(value_at(agent, names.winner) for agent in with_loser):
            overruled.append(names)
    return overruled
