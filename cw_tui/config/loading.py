"""From defaults, a file and flags to the settings of each agent."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from adapters.agents import registry
from adapters.agents.contract import Unavailable
from adapters.errors import UsageProblem
from adapters.tables import UNKNOWN, Table, explain, suggestion
from cw_tui.config.files import read_settings
from cw_tui.config.settings import AgentEntry, AgentSettings, Settings, Tables
from cw_tui.store.project import Project

Raw = dict[str, Any]
T = TypeVar("T", bound=Table)

MODULES = ("cw.config.mjs", "cw.config.js", "cw.config.cjs")
SHARED_LIMITS = ("max_rounds", "max_wall_clock", "max_cost_usd")


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    agents: list[AgentEntry]
    """Each with the top-level tables and its own overrides merged."""
    raw: Raw
    """What was set, in cw.toml's spelling. `from_raw` makes the same settings from it."""
    origin: str
    passed_over: str | None = None
    """A module of settings that lies in the project, and that nobody asked to run."""

    @property
    def several(self) -> bool:
        """With `[[agents]]`, each has its own journal and report, even if there is only one."""
        return bool(self.settings.agents)

    @property
    def is_dry_run(self) -> bool:
        """One agent's wish is enough: to send nothing is the safe side."""
        return any(agent.runtime.dry_run for agent in self.agents)

    def own_limits(self, position: int) -> dict[str, float]:
        """The limits that an entry sets for itself, within the shared budget."""
        if not self.several:
            return {}
        guard = self.settings.agents[position].guard
        return {key: getattr(guard, key) for key in SHARED_LIMITS if key in guard.model_fields_set}

    def named(self, name: str | None) -> list[AgentEntry]:
        chosen = [agent for agent in self.agents if name in (None, agent.name)]
        if not chosen:
            raise UsageProblem(f'There is no agent "{name}". {suggestion(name or "", (a.name for a in self.agents))}')
        return chosen


def load_settings(project: Project, config: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Loaded:
    """`overrides` has the shape of a settings file. It wins over the file, also over an agent's own tables."""
    if path := config or project.settings_file():
        return from_raw(read_settings(path), str(path), overrides)
    return replace(from_raw({}, "the settings", overrides), passed_over=module_in(project))


def module_in(project: Project) -> str | None:
    return next((name for name in MODULES if (project.root / name).exists()), None)


def from_raw(given: Raw, origin: str, overrides: Mapping[str, Any] | None = None) -> Loaded:
    raw = _as_set(_validated(Settings, given, origin))
    if overrides:
        flags = _as_set(_validated(Settings, dict(overrides), "the command line"))
        if adapter := flags.get("agent", {}).get("adapter"):
            shared_agent = raw.get("agent", {})
            raw["agents"] = [_for_adapter(adapter, entry, shared_agent) for entry in raw.get("agents", [])]
            raw["agent"] = _for_adapter(adapter, shared_agent, {})
        raw = merged(raw, flags)
        for entry in raw.get("agents", []):
            _drop_overridden(entry, flags | flags.get("agent", {}))
    settings = _validated(Settings, raw, origin)
    shared = {key: value for key, value in raw.items() if key in Tables.model_fields} | raw.get("agent", {})
    entries = _named(raw["agents"]) if settings.agents else [{}]
    agents = [
        _validated(AgentEntry, merged(_for_adapter(entry.get("adapter"), shared, {}), entry), origin)
        for entry in entries
    ]
    for position, agent in enumerate(agents):
        if agent.adapter != "auto":
            check_options(agent, origin, ("agents", position) if settings.agents else ("agent",))
        if reviewer := agent.judge.reviewer_table:
            as_agent = AgentSettings(adapter=reviewer.adapter, options=reviewer.options)
            check_options(as_agent, origin, ("judge", "reviewer"))
    return Loaded(settings, agents, raw, origin)


def check_options(agent: AgentSettings, origin: str, where: tuple[str | int, ...] = ("agent",)) -> None:
    try:
        adapter = registry.load(agent.adapter)
    except Unavailable:
        return  # that agent's supervisor reports it, and the others run
    try:
        adapter.Options.model_validate(agent.options)
    except ValidationError as error:
        raise UsageProblem(f"In {origin}, {explain(error, *where, 'options')}") from None
    if agent.channel not in (channels := ("auto", *adapter.channels)):
        hint = suggestion(agent.channel, channels)
        raise UsageProblem(f'In {origin}, {where[0]}.channel: {agent.adapter} has no "{agent.channel}". {hint}')


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> Raw:
    """Tables merge deeply; anything else replaces."""
    both = {key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict)}
    return {**base, **over, **{key: merged(base[key], over[key]) for key in both}}


def _validated(model: type[T], raw: Raw, origin: str) -> T:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        raise UsageProblem(f"In {origin}, {_with_its_place(explain(error))}") from None


def _with_its_place(fault: str) -> str:
    """A key under the wrong header is the commonest slip in TOML."""
    path, is_unknown, hint = fault.partition(f": {UNKNOWN} ")
    table, _, key = path.rpartition(".")
    if not is_unknown:
        return fault
    if key in Settings.model_fields:
        hint = "It belongs at the top level, above the first table."
    elif re.fullmatch(r"agent|agents\[\d+\]", table) and not hint.startswith("Did you mean"):
        hint = f"If it is the adapter's own, write options.{key}. Else: {hint[0].lower()}{hint[1:]}"
    for name in ("agent", "judge", "evidence", "guard", "whip", "journal", "notify", "runtime"):
        home = cast("type[Table]", Settings.model_fields[name].annotation)
        if home.own_spelling(key, 0)[0] in home.model_fields:
            hint = f"It belongs in the table [{name}]."
    return f"{path}: {UNKNOWN} {hint}"


def _as_set(settings: Settings) -> Raw:
    return settings.model_dump(mode="json", exclude_unset=True, by_alias=True)


def _for_adapter(adapter: str | None, table: Raw, above: Raw) -> Raw:
    """One adapter's options and channel mean nothing to another. Those written for `auto` are for whichever it is."""
    if adapter is None or (above | table).get("adapter", "auto") in (adapter, "auto"):
        return table
    return {key: value for key, value in table.items() if key not in ("options", "channel")}


def _drop_overridden(entry: Raw, flags: Raw) -> None:
    for key, value in flags.items():
        if isinstance(value, dict) and isinstance(entry.get(key), dict):
            _drop_overridden(entry[key], value)
        elif key not in SHARED_LIMITS:
            entry.pop(key, None)


def _named(entries: list[Raw]) -> list[Raw]:
    named, used = [], set()
    for number, entry in enumerate(entries, 1):
        name = wanted = entry.get("name", f"agent-{number}")
        copy = 1
        while name.casefold() in used:  # names become folders, and some file systems ignore case
            copy += 1
            name = f"{wanted}-{copy}"
        used.add(name.casefold())
        named.append(entry | {"name": name})
    return named
