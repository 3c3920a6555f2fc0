"""Writing the whip that follows a verdict on a plan."""

from __future__ import annotations

import zlib
from dataclasses import replace

from cw_tui.config.plan_file import path_for_agent
from cw_tui.config.settings import AgentEntry, WhipSettings
from cw_tui.core.judging.verdict import Verdict
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.plan.plan import Plan
from cw_tui.core.whip import Briefing, WhipFormat, compose, job_description
from cw_tui.engine.assignment.progress import Progress, Trail
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.round.plan_source import PlanSource
from cw_tui.engine.round.round import Findings


class WhipWriter:
    def __init__(self, settings: AgentEntry, plan: PlanSource, workplace: Workplace, mask: Mask) -> None:
        self._settings = settings
        self._plan = plan
        self._workplace = workplace
        self._mask = mask

    def briefing(self, plan: Plan) -> Briefing:
        """For an agent that has not heard of the job yet."""
        cwd = self._workplace.cwd.resolve()
        path = path_for_agent(self._plan.path, cwd, self._settings.name)
        if path.is_relative_to(cwd):
            path = path.relative_to(cwd)
        commands = [self._as_typed_there(command) for command in dict.fromkeys(self._settings.evidence.verify)]
        return Briefing(job_description(plan.masked(self._mask), str(path)), commands)

    def whip(self, verdict: Verdict, findings: Findings, progress: Progress) -> str:
        facts = findings.facts
        opening = Briefing() if progress.briefed else self.briefing(facts.plan)
        failing = [self._as_typed_there(check.source) for check in facts.failing]
        commands = list(dict.fromkeys([*opening.commands, *failing]))
        briefing = Briefing(opening.job, commands, _unheard_tasks(findings.trail, facts.plan))
        verdict = replace(verdict, instruction=self._workplace.relocated(verdict.instruction))
        return compose(verdict, facts, progress.round + 1, manner_of(self._settings.whip, self._mask), briefing)

    def _as_typed_there(self, command: str) -> str:
        return self._mask(self._workplace.relocated(command))


def manner_of(whip: WhipSettings, mask: Mask = str) -> WhipFormat:
    return WhipFormat(**masked(whip.model_dump(), mask))


def note_heard_tasks(trail: Trail, plan: Plan) -> None:
    trail.heard_tasks = [_checksum(task) for task in plan.open_tasks]


def _unheard_tasks(trail: Trail, plan: Plan) -> list[str]:
    """The open tasks that the plan has gained since the last whip."""
    if trail.heard_tasks is None:
        return []
    heard = set(trail.heard_tasks)
    return [task for task in plan.open_tasks if _checksum(task) not in heard]


def _checksum(task: str) -> int:
    return zlib.crc32(task.encode(errors="replace"))
