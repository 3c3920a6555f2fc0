"""The grade of a run, and of each task by the round that ticked it."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.git.surroundings import surroundings_of
from cw_tui.core.judging.doubts import Proof
from cw_tui.core.judging.grades import Grade, best
from cw_tui.core.plan.plan import Plan
from cw_tui.core.plan.task_matching import match_tasks
from cw_tui.engine.assignment.progress import Baseline, Standards, Trail
from cw_tui.engine.proof.grading import Graded, grade_change
from cw_tui.engine.proof.record import Mark
from cw_tui.engine.proof.states import States
from cw_tui.engine.round.work_files import WorkFiles
from cw_tui.engine.verify.verifier import VerifyRun


@dataclass(frozen=True)
class Grader:
    states: States
    standards: Standards

    async def grade(
        self, baseline: Baseline, trail: Trail, run: VerifyRun, plan: Plan, work: WorkFiles, proof: Proof
    ) -> Graded:
        """Returns the run's grade, and puts those of the tasks into the trail."""
        suspicions = {ask for doubt in proof.doubts for ask in doubt.asks}
        own_commands = baseline.contract.commands_due(plan)
        failing = {check.source for check in run.checks if not check.passed}
        ungraded = [task for task in _ungraded(baseline, trail, plan) if own_commands.get(task) not in failing]
        will_be_asked = not suspicions.issubset(trail.asked)
        since_start = None
        if ungraded and not will_be_asked:
            mark = trail.last_tick or baseline.mark
            graded = await self._since(mark, baseline, run, work, is_suspected=bool(suspicions - set(mark.suspicions)))
            if trail.last_tick is None:
                since_start = graded
            # A task that has broken a check waits for the round that repairs it.
            if graded.grade:
                trail.grades |= dict.fromkeys(ungraded, graded.grade)
                trail.last_tick = mark.followed_by(run.after, run.checks, trail.nested_commits)
                trail.last_tick.suspicions = sorted(suspicions) if run.green else mark.suspicions
        if not run.green:
            return Graded(None)
        if not plan.open_tasks:
            return since_start or await self._since(baseline.mark, baseline, run, work, is_suspected=bool(suspicions))
        if not (run.checks and await work.has_changed(baseline.start_tree, baseline.nested_commits)):
            return Graded(Grade.CLAIMED)
        return Graded(Grade.CHECKED if suspicions else best([Grade.CHECKED, *trail.grades.values()]))

    async def _since(
        self, mark: Mark, baseline: Baseline, run: VerifyRun, work: WorkFiles, *, is_suspected: bool
    ) -> Graded:
        commits = baseline.nested_commits if mark.nested_commits is None else mark.nested_commits
        if not (run.checks and await work.has_changed(mark.tree, commits)):
            is_fixed_elsewhere = run.is_green_evidence and mark.has_red and await self._has_changed_outside(baseline)
            return Graded(Grade.CHECKED if is_fixed_elsewhere else Grade.CLAIMED)
        if is_suspected:
            return Graded(Grade.CHECKED)
        if not (mark.has_red or run.green):
            return Graded(None)
        may_copy = self.standards.test_guard or self.standards.require is Grade.PROVEN
        comparison = await self.states.compare(baseline.tests, baseline.commands(self.standards), mark.tree, run)
        return await grade_change(self.states, comparison, mark, may_copy=may_copy)

    async def _has_changed_outside(self, baseline: Baseline) -> bool:
        """An agent in a subfolder may fix shared code, which no checkpoint holds."""
        before = baseline.surroundings
        return before is not None and before != await surroundings_of(self.states.checkpoints.root, before.commit)


def _ungraded(baseline: Baseline, trail: Trail, plan: Plan) -> list[str]:
    """The ticked tasks without a grade. A task keeps its grade through a new note or number, until it is unticked."""
    matches = match_tasks([*trail.grades, *baseline.ticked_at_start], plan)[0]
    known = {match.task.text: trail.grades.get(match.agreed) for match in matches if match.task.done}
    grades = {task: grade for task, grade in known.items() if grade}
    if len(grades) < len(trail.grades):  # as after a rewind
        trail.last_tick = None
    trail.grades = grades
    return [task.text for task in plan.tasks if task.done and task.text not in known]
