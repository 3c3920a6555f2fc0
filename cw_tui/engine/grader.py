"""The grade of a run, and of each task by the round that ticked it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cw_tui.core.grades import Grade, best
from cw_tui.core.plan import Plan
from cw_tui.core.task_matching import match_tasks
from cw_tui.engine.progress import Baseline, Trail
from cw_tui.engine.proof.grading import Graded, grade_change
from cw_tui.engine.proof.record import Mark
from cw_tui.engine.proof.states import States
from cw_tui.engine.verify import VerifyRun
from cw_tui.engine.work_files import WorkFiles


@dataclass(frozen=True)
class Grader:
    states: States
    may_copy: bool
    """Whether tests may be run against the old code."""

    async def grade(
        self, baseline: Baseline, commands: Sequence[str], trail: Trail, run: VerifyRun, plan: Plan, work: WorkFiles
    ) -> Graded:
        """Returns the run's grade, and puts those of the tasks into the trail."""

        async def graded_since(mark: Mark) -> Graded:
            commits = baseline.nested_commits if mark.nested_commits is None else mark.nested_commits
            if not (run.checks and await work.has_changed(mark.tree, commits)):
                return Graded(Grade.CLAIMED)
            if not (mark.has_red or run.green):
                return Graded(None)
            comparison = await self.states.compare(baseline.tests, commands, mark.tree, run)
            return await grade_change(self.states, comparison, mark, may_copy=self.may_copy)

        own_commands = baseline.contract.commands_due(plan)
        failing = {check.source for check in run.checks if not check.passed}
        ungraded = [task for task in _ungraded(baseline, trail, plan) if own_commands.get(task) not in failing]
        mark = trail.last_tick or baseline.mark
        # Tasks that were ticked while a check failed wait for a round that can tell.
        if ungraded and (grade := (await graded_since(mark)).grade):
            trail.grades |= dict.fromkeys(ungraded, grade)
            trail.last_tick = mark.followed_by(run.after, run.checks, trail.nested_commits)
        if not run.green:
            return Graded(None)
        if not plan.open_tasks:
            return await graded_since(baseline.mark)
        has_work = run.checks and await work.has_changed(baseline.start_tree, baseline.nested_commits)
        return Graded(best([Grade.CHECKED, *trail.grades.values()]) if has_work else Grade.CLAIMED)


def _ungraded(baseline: Baseline, trail: Trail, plan: Plan) -> list[str]:
    """The ticked tasks without a grade. A task keeps its grade through a new note or number, until it is unticked."""
    matches = match_tasks([*trail.grades, *baseline.ticked_at_start], plan)[0]
    known = {match.task.text: trail.grades.get(match.agreed) for match in matches if match.task.done}
    trail.grades = {task: grade for task, grade in known.items() if grade}
    return [task.text for task in plan.tasks if task.done and task.text not in known]
