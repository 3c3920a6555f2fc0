"""Whether one agent of a project could start. What a run would refuse, the engine's own start says."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Collection, Iterator, Mapping
from dataclasses import dataclass

from adapters.agents.contract import Availability, Unavailable
from adapters.errors import Problem
from cw_tui.client.setup.availability import probe_agent, probe_settings
from cw_tui.client.setup.diagnostics import Assessment, Diagnostic, Level, assess_availability, explain
from cw_tui.client.setup.verify_checks import assess_commands
from cw_tui.config.fallback import fallbacks_of
from cw_tui.config.loading import check_options
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.settings import AgentEntry, AgentSettings
from cw_tui.core.endings import Ended
from cw_tui.core.units import counted
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import Workplace, home_folder
from cw_tui.engine.plan.start_checks import require_same_plan
from cw_tui.engine.run.trial_start import TrialStart
from cw_tui.engine.worker.choosing import choose_adapter

Probes = Awaitable[Mapping[str, Availability]]
"""The result of `probe_adapters`, which runs meanwhile."""


@dataclass(frozen=True)
class AgentChecks:
    start: TrialStart
    probes: Probes
    is_running: bool
    """An engine has the conversations and the plans in hand, so no other could start on them."""

    async def diagnostics(self, agent: AgentEntry, *, left_out: Collection[str]) -> list[Diagnostic]:
        """`left_out` names the rows that a trial in a workspace gives instead."""
        loaded = self.start.loaded
        section = f"Agent {agent.name}" if loaded.several else "Project"
        try:
            cwd = home_folder(self.start.project, agent)
        except Problem as problem:
            return [Diagnostic(section, "cwd", Level.FAIL, str(problem))]
        self.start.secrets.include(cwd)
        assignment = self.start.first_assignment(agent.name)
        adapter, verify = await asyncio.gather(self._agent(assignment), assess_commands(agent, cwd, self.start.secrets))
        rows = {
            "agent": adapter,
            "fallback": [await self._program(fallback.settings) for fallback in fallbacks_of(assignment.settings)],
            "plan": list(self._plan(assignment)),
            "verify": verify,
            "worktree": await self._worktree(assignment),
            "judge": [self._judge(assignment)],
            "reviewer": await self._reviewer(assignment),
            "budget": list(self._budget(agent)),
        }
        is_set_up = bool(loaded.raw) or os.path.lexists(plan_path(cwd, agent.plan))
        diagnostics = []
        for name, assessments in rows.items():
            for level, detail in assessments:
                if level is Level.FAIL and not is_set_up:  # nothing is broken yet
                    level = Level.WARN
                diagnostics.append(Diagnostic(section, name, level, detail))
        return [diagnostic for diagnostic in diagnostics if diagnostic.name not in left_out]

    async def _agent(self, assignment: Assignment) -> list[Assessment]:
        try:
            label = await self._choose(assignment)
        except (Unavailable, Problem) as error:
            return [(Level.FAIL, str(error))]
        agent = assignment.settings
        availability = await self._availability(agent)
        level, detail = assess_availability(availability, if_unusable=Level.FAIL)
        if not availability.usable:
            return [(level, f"{label}: {detail}")]
        channels = ("auto", *availability.channels)
        if agent.channel not in channels:
            advice = f"Set it up, or set agent.channel to one of: {', '.join(channels)}."
            program = (Level.WARN, f'{agent.adapter} cannot use "{agent.channel}" now. {advice}')
        else:
            program = (level, f"{label}: {detail}")
        return [program, *await self._connect(assignment)]

    async def _choose(self, assignment: Assignment) -> str:
        """Puts the adapter that `auto` means into its settings. Returns its name, with the reason."""
        agent = assignment.settings
        if agent.adapter != "auto":
            return agent.adapter
        name = assignment.conversation.adapter
        reason = "the unfinished run has it"
        if name is None:
            name, reason = await choose_adapter(self.start.project, assignment.home, agent.session)
        assignment.settings = agent.model_copy(update={"adapter": name})
        check_options(assignment.settings, self.start.loaded.origin)
        return f"{name} (chosen because {reason})"

    async def _availability(self, agent: AgentEntry) -> Availability:
        """Probes again only if the adapter was probed with other settings."""
        probed = probe_settings(agent.adapter, self.start.loaded.agents)
        if (agent.options, agent.channel, agent.cwd) == (probed.options, probed.channel, probed.cwd):
            return (await self.probes)[agent.adapter]
        return await probe_agent(self.start.project, agent)

    async def _connect(self, assignment: Assignment) -> list[Assessment]:
        if self.is_running:
            return []
        if assignment.settings.worktree and assignment.settings.session == "latest":  # none of this folder is meant
            assignment.settings = assignment.settings.model_copy(update={"session": "new"})
        try:
            agent = await self.start.connect(assignment, Workplace(assignment.home), only_to_look=True)
            await agent.close()
        except Exception as error:
            return [(Level.FAIL, explain(error))]
        return []

    async def _program(self, agent: AgentSettings) -> Assessment:
        level, detail = assess_availability(await probe_agent(self.start.project, agent), if_unusable=Level.FAIL)
        return level, f"{agent.adapter}: {detail}"

    def _plan(self, assignment: Assignment) -> Iterator[Assessment]:
        agent = assignment.settings
        path = assignment.progress.plan_path(assignment.home, agent.plan)
        try:
            plan = read_plan(path)[1]
            if not (self.is_running or agent.worktree):
                require_same_plan(assignment, plan, path.name)
        except (Problem, Ended) as error:
            yield Level.FAIL, str(error)
            return
        if plan.tasks or plan.acceptance:
            ticks = f"{plan.ticked} of {counted(len(plan.tasks), 'task')} ticked"
            yield Level.OK, f"{path.name}: {ticks}, {counted(len(plan.acceptance), 'acceptance item')}"
        for warning in plan.warnings:
            yield Level.WARN, warning

    async def _worktree(self, assignment: Assignment) -> list[Assessment]:
        if self.is_running:
            return []
        try:
            await self.start.stop_for_newer_checks(assignment)
        except (Problem, Ended) as error:
            return [(Level.FAIL, str(error))]
        return []

    def _judge(self, assignment: Assignment) -> Assessment:
        kind = assignment.settings.judge.kind
        try:
            judges = self.start.judges(assignment)
        except Problem as problem:
            return Level.FAIL, str(problem)
        if judges.model:
            return Level.OK, f"{kind} with {judges.model.settings.model} (only --live calls it)"
        if judges.warnings:
            return Level.WARN, " ".join([*judges.warnings, "Export it, or put it in .cyber/.env."])
        who = "you" if kind == "human" else "the rules"
        return Level.OK, f"{who}; nothing is sent to a model service"

    async def _reviewer(self, assignment: Assignment) -> list[Assessment]:
        agent = assignment.settings
        reviewer = agent.judge.reviewer_table
        if reviewer is None:
            return []
        try:
            await self.start.prepare_reviewer(assignment)
        except Exception as error:
            return [(Level.FAIL, f"{reviewer.adapter}: {explain(error)}")]
        return [await self._program(AgentSettings(adapter=reviewer.adapter, options=reviewer.options, cwd=agent.cwd))]

    def _budget(self, agent: AgentEntry) -> Iterator[Assessment]:
        ending = None if self.is_running else self.start.limit_reached(agent.name)
        if ending:
            advice = ending.advice or ending.stop.advice
            yield Level.FAIL, f"The unfinished run would get no whip. {ending.detail} {advice} --fresh begins anew."
