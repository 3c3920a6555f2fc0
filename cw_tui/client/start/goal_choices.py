"""The choices that cw makes for a goal of one sentence, each with its reason."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents.contract import Unavailable
from adapters.errors import Problem
from cw_tui.client.start.verify_choice import choose_commands
from cw_tui.config.files import read_settings
from cw_tui.config.loading import LoadedSettings, from_raw, module_in
from cw_tui.config.settings import AgentEntry, GuardSettings
from cw_tui.core.units import amount, counted, money, shortened, span
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.worker.adapter_context import planned_rights
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.store.project import Project

COMMAND_LIMIT = 60
_BY_OWNER = "you named it"


class GoalChoice(NamedTuple):
    what: str
    value: str
    reason: str

    def __str__(self) -> str:
        return f"{self.what:<7} {self.value}  ({self.reason})"


@dataclass(frozen=True)
class GivenSettings:
    """What the owner has set, in flags and in the settings file. It wins over cw's own choices."""

    project: Project
    file: Path | None
    overrides: Mapping[str, Any]
    loaded: LoadedSettings
    cwd: Path
    has_several_agents: bool

    @classmethod
    def read(cls, project: Project, config: Path | None, overrides: Mapping[str, Any]) -> GivenSettings:
        file = config or project.settings_file()
        raw = read_settings(file) if file else {}
        # One sentence is for one agent.
        for_one_agent = {key: value for key, value in raw.items() if key != "agents"}
        loaded = from_raw(for_one_agent, str(file or "the settings"), overrides)
        cwd = home_folder(project, loaded.agents[0])
        return cls(project, file, overrides, loaded, cwd, has_several_agents=bool(raw.get("agents")))

    @property
    def agent(self) -> AgentEntry:
        return self.loaded.agents[0]

    def reason_for(self, table: str, key: str) -> str | None:
        """None if the owner has not set that key."""
        if key in self.overrides.get(table, {}):
            return _BY_OWNER
        if key in self.loaded.raw.get(table, {}):
            return f"{self.file.name if self.file else 'a setting'} names it"
        return None


def describe_folder(given: GivenSettings) -> GoalChoice:
    reason = "the project's folder"
    if given.file and given.file.parent == given.cwd:
        reason = f"{given.file.name} is there"
    return GoalChoice("folder", str(given.cwd), reason)


async def choose_agent(given: GivenSettings) -> tuple[str, GoalChoice]:
    """The adapter's name, and the choice to show."""
    adapter = given.agent.adapter
    reason = str(given.reason_for("agent", "adapter"))
    if adapter == "auto":
        adapter, reason = await _find_adapter(given)
    if not given.agent.join:
        reason += "; an open conversation is not joined"
    return adapter, GoalChoice("agent", _with_command(adapter, given.agent.options.get("command")), reason)


async def choose_verify(
    given: GivenSettings, earlier_commands: list[str], earlier_reason: str = "the unfinished run has it"
) -> tuple[list[str], list[GoalChoice]]:
    """The verify commands, and the choices to show."""
    commands = given.agent.evidence.verify
    reason = given.reason_for("evidence", "verify")
    # What the agent has done to the project's files since must not change its check.
    if earlier_commands and reason != _BY_OWNER:
        commands = earlier_commands
        reason = earlier_reason
    if not commands:
        return await _find_verify(given.cwd)
    return commands, [GoalChoice("verify", command, reason or _BY_OWNER) for command in commands]


def describe_guards(given: GivenSettings, final: LoadedSettings) -> GoalChoice:
    guard = final.settings.guard
    limits = [counted(guard.max_rounds, "round")]
    limits.append(span(guard.max_wall_clock) if guard.max_wall_clock else "no time limit")
    if guard.max_cost_usd is not None:
        limits.append(money(guard.max_cost_usd))
    limits += subscription_limits(guard)
    limits.append(f"stall after {guard.max_stall_rounds}")
    limits.append(f"{final.settings.judge.kind} judge")
    reason = given.reason_for("guard", "max_rounds")
    return GoalChoice("guards", ", ".join(limits), f"rounds: {reason}" if reason else "the defaults")


def subscription_limits(guard: GuardSettings) -> list[str]:
    tokens = [f"{amount(guard.max_tokens)} tokens"] if guard.max_tokens else []
    return [*tokens, f"until {guard.finish_by}"] if guard.finish_by else tokens


def describe_rights(given: GivenSettings, final: LoadedSettings) -> list[GoalChoice]:
    agent = final.agents[0]
    if agent.adapter == "auto":  # a dry run with no agent installed
        return []
    try:
        rights = planned_rights(given.project, agent, given.cwd, final.settings.sandbox)
    except Unavailable as error:
        raise Problem(str(error)) from None
    return [GoalChoice("rights", rights, "given by cw")]


def describe_unused_settings(given: GivenSettings) -> list[GoalChoice]:
    choices = []
    module = None if given.file else module_in(given.project)
    if module:
        reason = f"{module} is code, so it was not run. To use it: --config {module}"
        choices.append(GoalChoice("config", "none", reason))
    if given.has_several_agents:
        choices.append(GoalChoice("agents", "only one", "a sentence is for one agent, so [[agents]] is left out"))
    return choices


async def _find_adapter(given: GivenSettings) -> tuple[str, str]:
    """Its name, and the reason."""
    try:
        return await choose_adapter(given.project, given.cwd, given.agent.session)
    except Unavailable as error:
        if given.loaded.settings.runtime.dry_run:
            return "auto", "no agent is installed yet"
        raise Problem(f'{error} For one sentence, --cmd "my-agent {{text}}" does the same.') from None


def _with_command(adapter: str, command: str | list[str] | None) -> str:
    if not command:
        return adapter
    text = command if isinstance(command, str) else " ".join(command)
    return f"{adapter}: {shortened(text, COMMAND_LIMIT)}"


async def _find_verify(cwd: Path) -> tuple[list[str], list[GoalChoice]]:
    sniffed = await choose_commands(cwd)
    choices = [GoalChoice("verify", found.command, found.reason) for found in sniffed.found]
    choices += [GoalChoice("verify", f"left out: {found.command}", found.reason) for found in sniffed.left_out]
    choices += [GoalChoice("verify", "passed over", note.rstrip(".")) for note in sniffed.unread]
    if not sniffed.found:
        choices.append(GoalChoice("verify", "none", "no test command was found, so you confirm done; see --verify"))
    return [found.command for found in sniffed.found], choices
