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
from cw_tui.config.raw import Raw, merged
from cw_tui.config.settings import AgentEntry, AgentSettings, OverridableSettings, Settings
from cw_tui.config.synonyms import Synonyms, overruled_synonyms, translate_synonyms
from cw_tui.core.guards import LIMIT_SETTINGS
from cw_tui.store.project import Project

T = TypeVar("T", bound=Table)

JAVASCRIPT_FILES = ("cw.config.mjs", "cw.config.js", "cw.config.cjs")
_MAIN_TABLES = ("backlog", "agent", "judge", "evidence", "guard", "whip", "journal", "notify", "runtime")


@dataclass(frozen=True)
class LoadedSettings:
    settings: Settings
    agents: list[AgentEntry]
    """Each with the top-level tables and its own overrides merged."""
    raw: Raw
    """What was set, in cw.toml's spelling. `from_raw` makes the same settings from it."""
    origin: str
    overruled: tuple[Synonyms, ...] = ()
    """The settings that were written under both of their names."""
    unused_module: str | None = None
    """A JavaScript settings file in the project, which was not run because nobody named it."""

    @property
    def several(self) -> bool:
        """With `[[agents]]`, each has its own journal and report, even if there is only one."""
        return bool(self.settings.agents)

    @property
    def is_dry_run(self) -> bool:
        """True if any agent asks for one, since sending nothing is safe."""
        return any(agent.runtime.dry_run for agent in self.agents)

    def own_limits(self, position: int) -> dict[str, float]:
        """The limits that an entry sets for itself, within the shared budget."""
        if not self.several:
            return {}
        guard = self.settings.agents[position].guard
        return {key: getattr(guard, key) for key in LIMIT_SETTINGS if key in guard.model_fields_set}

    def named(self, name: str | None) -> list[AgentEntry]:
        chosen = [agent for agent in self.agents if name in (None, agent.name)]
        if not chosen:
            hint = suggestion(name or "", (agent.name for agent in self.agents))
            raise UsageProblem(f'There is no agent "{name}". {hint}')
        return chosen


def load_settings(
    project: Project, config: Path | None = None, overrides: Mapping[str, Any] | None = None
) -> LoadedSettings:
    """`overrides` has the shape of a settings file. It wins over the file, also over an agent's own tables."""
    path = config or project.settings_file()
    if path:
        return from_raw(read_settings(path), str(path), overrides)
    return replace(from_raw({}, "the settings", overrides), unused_module=module_in(project))


def module_in(project: Project) -> str | None:
    return next((name for name in JAVASCRIPT_FILES if (project.root / name).exists()), None)


def from_raw(given: Raw, origin: str, overrides: Mapping[str, Any] | None = None) -> LoadedSettings:
    raw = _normalized(given, origin)
    overruled = overruled_synonyms(raw)
    translate_synonyms(raw)
    if overrides:
        flags = _normalized(dict(overrides), "the command line")
        translate_synonyms(flags)
        raw = _with_flags(raw, flags)
    settings = _validated(Settings, raw, origin)
    agents = [_validated(AgentEntry, table, origin) for table in _agent_tables(raw)]
    for position, agent in enumerate(agents):
        where = ("agents", position) if settings.agents else ("agent",)
        _check_adapters(agent, origin, where)
        if agent.notify.replies != settings.notify.replies:
            raise UsageProblem(
                f"In {origin}, notify.replies holds for the whole run. Move it to the top-level [notify]."
            )
    return LoadedSettings(settings, agents, raw, origin, tuple(overruled))


def from_stored(stored: Raw, overrides: Mapping[str, Any] | None = None) -> LoadedSettings:
    """The settings that a run has kept."""
    return from_raw(stored, "the stored settings", overrides)


def check_options(agent: AgentSettings, origin: str, where: tuple[str | int, ...] = ("agent",)) -> None:
    try:
        adapter = registry.load(agent.adapter)
    except Unavailable:
        return  # that agent's worker reports it, and the others run
    try:
        adapter.Options.model_validate(agent.options)
    except ValidationError as error:
        raise UsageProblem(f"In {origin}, {explain(error, *where, 'options')}") from None
    channels = ("auto", *adapter.channels)
    if agent.channel not in channels:
        hint = suggestion(agent.channel, channels)
        raise UsageProblem(f'In {origin}, {where[0]}.channel: {agent.adapter} has no "{agent.channel}". {hint}')


def _check_adapters(agent: AgentEntry, origin: str, where: tuple[str | int, ...]) -> None:
    if agent.adapter != "auto":
        check_options(agent, origin, where)
    for position, fallback in enumerate(agent.fallback):
        if fallback.adapter in registry.JOINING:
            cause = f"{fallback.adapter} cannot begin a conversation, so it cannot stand in reserve"
            raise UsageProblem(f"In {origin}, {where[0]}.fallback: {cause}. Choose another adapter.")
        as_agent = AgentSettings(adapter=fallback.adapter, options=fallback.options)
        check_options(as_agent, origin, (*where, "fallback", position))
    reviewer = agent.judge.reviewer_table
    if reviewer:
        as_agent = AgentSettings(adapter=reviewer.adapter, options=reviewer.options)
        check_options(as_agent, origin, ("judge", "reviewer"))


def _normalized(given: Raw, origin: str) -> Raw:
    """Only what was set, validated and in cw.toml's spelling."""
    settings = _validated(Settings, given, origin)
    return settings.model_dump(mode="json", exclude_unset=True, by_alias=True)


def _validated(model: type[T], raw: Raw, origin: str) -> T:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        raise UsageProblem(f"In {origin}, {_with_right_table(explain(error))}") from None


def _with_right_table(message: str) -> str:
    """Says where an unknown key belongs, since a key under the wrong header is the most common mistake in TOML."""
    path, is_unknown, hint = message.partition(f": {UNKNOWN} ")
    if not is_unknown:
        return message
    table, _, key = path.rpartition(".")
    right_table = _table_with(key)
    is_in_agent_table = re.fullmatch(r"agent|agents\[\d+\]", table)
    if right_table:
        hint = f"It belongs in the table [{right_table}]."
    elif key in Settings.model_fields:
        hint = "It belongs at the top level, above the first table."
    elif is_in_agent_table and not hint.startswith("Did you mean"):
        hint = f"If it is the adapter's own, write options.{key}. Else: {hint[0].lower()}{hint[1:]}"
    return f"{path}: {UNKNOWN} {hint}"


def _table_with(key: str) -> str | None:
    for name in reversed(_MAIN_TABLES):
        model = cast("type[Table]", Settings.model_fields[name].annotation)
        field_name, _ = model.own_spelling(key, 0)
        if field_name in model.model_fields:
            return name
    return None


def _with_flags(raw: Raw, flags: Raw) -> Raw:
    agent_flags = flags.get("agent", {})
    adapter = agent_flags.get("adapter")
    if adapter:
        shared_agent = raw.get("agent", {})
        raw["agents"] = [_for_adapter(adapter, entry, shared_agent) for entry in raw.get("agents", [])]
        raw["agent"] = _for_adapter(adapter, shared_agent, {})
    raw = merged(raw, flags)
    for entry in raw.get("agents", []):
        _drop_overridden(entry, flags | agent_flags)
    return raw


def _drop_overridden(entry: Raw, flags: Raw) -> None:
    for key, value in flags.items():
        if isinstance(value, dict) and isinstance(entry.get(key), dict):
            _drop_overridden(entry[key], value)
        elif key not in LIMIT_SETTINGS:
            entry.pop(key, None)


def _agent_tables(raw: Raw) -> list[Raw]:
    """One for each agent: its own entry, merged over the top-level tables."""
    shared = {key: value for key, value in raw.items() if key in OverridableSettings.model_fields}
    shared |= raw.get("agent", {})
    entries = _with_unique_names(raw.get("agents", [])) or [{}]
    return [merged(_for_adapter(entry.get("adapter"), shared, {}), entry) for entry in entries]


def _for_adapter(adapter: str | None, table: Raw, inherited: Raw) -> Raw:
    """Drops the options and the channel if they were written for another adapter. Those for `auto` fit any."""
    written_for = (inherited | table).get("adapter", "auto")
    if adapter is None or written_for in (adapter, "auto"):
        return table
    return {key: value for key, value in table.items() if key not in ("options", "channel")}


def _with_unique_names(entries: list[Raw]) -> list[Raw]:
    named = []
    used: set[str] = set()
    for number, entry in enumerate(entries, 1):
        wanted = entry.get("name", f"agent-{number}")
        name = wanted
        copy = 1
        while name.casefold() in used:  # names become folders, and some file systems ignore case
            copy += 1
            name = f"{wanted}-{copy}"
        used.add(name.casefold())
        named.append(entry | {"name": name})
    return named
