"""Whom and what `cw doctor --live` tries, one after the other."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from adapters.agents.contract import Unavailable
from adapters.errors import Problem
from adapters.process.ending import end_family
from cw_tui.client.setup.availability import probe_agent
from cw_tui.client.setup.diagnostics import Assessment, Diagnostic, Level, explain
from cw_tui.client.setup.live.assessing import assess
from cw_tui.client.setup.live.copies import is_a_project, throw_away_copy
from cw_tui.client.setup.live.cost import LiveCost
from cw_tui.client.setup.live.judges import try_model, try_reviewer
from cw_tui.client.setup.live.notices import try_notices
from cw_tui.client.setup.live.turn import LiveTurn
from cw_tui.client.start.work import prepare_set_up
from cw_tui.config.detection.commands import detect_commands
from cw_tui.config.fallback import fallbacks_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.model_key import model_wanted
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.ownership import project_mark
from cw_tui.engine.request import Request
from cw_tui.engine.run.trial_start import TrialStart, trial_start
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.store.project import Project, state_home

SECTION = "Live"
# These reach a conversation that is open, which is the owner's.
_JOINING_CHANNELS = {
    *("custom", "daemon", "desktop-bridge", "hook", "hooks", "http"),
    *("human-sim", "inbox", "mailbox", "queue", "server", "tmux"),
}
_WHAT_TELLS_TURNS_APART: dict[str, Any] = {
    **dict.fromkeys(("adapter", "options", "channel", "cwd"), True),
    "evidence": {"verify"},
    "guard": {"auto_approve"},
}


def live_diagnostics(
    project: Project, request: Request, loaded: LoadedSettings, announce: Callable[[str], None]
) -> tuple[list[Diagnostic], LiveCost]:
    began = time.monotonic()
    total = LiveCost()
    diagnostics = asyncio.run(_try_agents(project, request, total, announce))
    diagnostics += [Diagnostic(SECTION, "notify", *assessment) for assessment in try_notices(project.name, loaded)]
    total.seconds = time.monotonic() - began
    return [*diagnostics, Diagnostic(SECTION, "cost", Level.NOTE, str(total))], total


async def _try_agents(
    project: Project, request: Request, total: LiveCost, announce: Callable[[str], None]
) -> list[Diagnostic]:
    try:
        if request.mode == "backlog":
            request = (await prepare_set_up(project, request, from_head=True)).request
        async with _start_beside_workspaces(project, request) as start:
            checks = _LiveChecks(start, total, announce)
            for agent in start.loaded.agents:
                await checks.try_all_of(agent)
            return checks.diagnostics
    except (Problem, OSError) as error:
        return [Diagnostic(SECTION, "turns", Level.FAIL, f"No agent was tried. {error}")]


@contextlib.asynccontextmanager
async def _start_beside_workspaces(project: Project, request: Request) -> AsyncIterator[TrialStart]:
    """Among the temporary files, the agents' own sandboxes would allow more than they do at night."""
    home = state_home()
    had_home = home.exists()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        async with trial_start(project, request, home) as start:
            try:
                yield start
            finally:
                end_family(None, project_mark(start.scratch))
    finally:
        if not had_home:
            with contextlib.suppress(OSError):  # another cw has begun to use it
                home.rmdir()


@dataclass
class _LiveChecks:
    start: TrialStart
    total: LiveCost
    announce: Callable[[str], None]
    diagnostics: list[Diagnostic] = field(default_factory=list)
    _tried: set[str] = field(default_factory=set)

    async def try_all_of(self, agent: AgentEntry) -> None:
        try:
            agent = await self._with_choices(agent)
        except (Unavailable, Problem) as error:
            self._add("agent", agent.name, Level.FAIL, str(error))
            return
        whose = f" of {agent.name}" if self.start.loaded.several else ""
        turns = [("agent", agent), *(("fallback", fallback.settings) for fallback in fallbacks_of(agent))]
        for name, settings in turns:
            if self._is_new(settings.model_dump_json(include=_WHAT_TELLS_TURNS_APART)):
                await self._try(name, f"{settings.adapter}{whose}", partial(self._take_turn, settings))
        reviewer = agent.judge.reviewer_table
        if reviewer and agent.judge.kind != "human" and self._is_new(reviewer.model_dump_json()):
            await self._try(
                "reviewer", f"{reviewer.adapter}{whose}", partial(try_reviewer, self.start, agent, reviewer)
            )
        model = model_wanted(agent.judge)
        if model and self._is_new(model.model_dump_json()):
            await self._try("judge", f"{model.model}{whose}", partial(try_model, model, self.start.project.root))

    async def _with_choices(self, agent: AgentEntry) -> AgentEntry:
        """Where the settings name no agent or no verify command, those that a run or a sentence would get."""
        home = home_folder(self.start.project, agent)
        adapter = agent.adapter
        if adapter == "auto":
            earlier = self.start.first_assignment(agent.name).conversation.adapter
            adapter = earlier or (await choose_adapter(self.start.project, home, agent.session)).adapter
        commands = agent.evidence.verify
        if not commands and is_a_project(self.start.project, agent):
            commands = [found.command for found in detect_commands(home).found]
        evidence = agent.evidence.model_copy(update={"verify": commands})
        return agent.model_copy(update={"adapter": adapter, "evidence": evidence})

    def _is_new(self, key: str) -> bool:
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    async def _try(self, name: str, label: str, attempt: Callable[[LiveCost], Awaitable[Assessment]]) -> None:
        self.announce(f"Trying the {name} {label}…")
        began = time.monotonic()
        cost = LiveCost()
        try:
            level, detail = await attempt(cost)
        except Exception as error:
            level, detail = Level.FAIL, explain(error)
        cost.seconds = time.monotonic() - began
        self.total.add(cost)
        self._add(name, label, level, f"{detail} ({cost})" if cost.has_spent else detail)

    def _add(self, name: str, label: str, level: Level, detail: str) -> None:
        self.diagnostics.append(Diagnostic(SECTION, name, level, self.start.secrets(f"{label}: {detail}")))

    async def _take_turn(self, settings: AgentEntry, cost: LiveCost) -> Assessment:
        availability = await probe_agent(self.start.project, settings)
        if not availability.usable:
            return Level.FAIL, f"not tried. {availability.detail}"
        wanted = settings.options.get("whip", "auto") if settings.channel == "auto" else settings.channel
        channels = availability.channels if wanted == "auto" else [wanted]
        if channels and _JOINING_CHANNELS.issuperset(channels):
            return Level.OFF, "not tried. cw does not launch it, and adds nothing to your open conversation."
        async with throw_away_copy(self.start, settings) as workplace:
            return assess(await LiveTurn(self.start, settings, workplace, cost).take())
