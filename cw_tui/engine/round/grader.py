"""The grade of an assignment, and of each task by the round that ticked it."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.git.surroundings import surroundings_of
from cw_tui.core.judging.doubts import Proof
from cw_tui.core.judging.grades import Grade, best
from cw_tui.core.plan.plan import Plan
from cw_tui.core.plan.task_matching import match_tasks
from cw_tui.engine.assignment.baseline import Baseline, Standards
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.grading import Graded, grade_change
from cw_tui.engine.proof.stored import GradeMark
from cw_tui.engine.round.work_files import WorkFiles
from cw_tui.engine.verify.verifier import VerifyRun


@dataclass(frozen=True)
class _Change:
    """The work up to this round, with the results on it."""

    baseline: Baseline
    run: VerifyRun
    work: WorkFiles
    suspicions: frozenset[str]


@dataclass(frozen=True)
class Grader:
    states: Comparer
    standards: Standards

    async def grade(
        self, baseline: Baseline, trail: Trail, run: VerifyRun, plan: Plan, work: WorkFiles, proof: Proof
    ) -> Graded:
        """Returns the grade of the whole, and puts those of the tasks into the trail."""
        suspicions = frozenset(ask for doubt in proof.doubts for ask in doubt.asks)
        change = _Change(baseline, run, work, suspicions)
        known_ticks = _known_ticks(baseline, trail, plan)
        _keep_grades(trail, known_ticks)
        new_ticks = [task.text for task in plan.tasks if task.done and task.text not in known_ticks]
        is_first_tick = trail.last_tick is None
        of_new_ticks = await self._grade_tasks(new_ticks, change, trail, plan)
        if not run.green:
            return Graded(None)
        if plan.open_tasks:
            return await self._grade_so_far(change, trail)
        if is_first_tick and of_new_ticks:  # that was measured from the start too
            return of_new_ticks
        return await self._since(baseline.mark, change, is_suspected=bool(suspicions))

    async def _grade_tasks(self, ticked: list[str], change: _Change, trail: Trail, plan: Plan) -> Graded | None:
        run = change.run
        task_commands = change.baseline.contract.commands_due(plan)
        failing = {check.source for check in run.checks if not check.passed}
        tasks = [task for task in ticked if task_commands.get(task) not in failing]
        agent_will_be_asked = not change.suspicions.issubset(trail.asked)
        if not tasks or agent_will_be_asked:
            return None
        mark = trail.last_tick or change.baseline.mark
        has_new_suspicion = not change.suspicions.issubset(mark.suspicions)
        graded = await self._since(mark, change, is_suspected=has_new_suspicion)
        # A task that has broken a check waits for the round that repairs it.
        if graded.grade:
            trail.grades |= dict.fromkeys(tasks, graded.grade)
            trail.last_tick = mark.followed_by(run.after, run.checks, trail.nested_commits)
            trail.last_tick.suspicions = sorted(change.suspicions) if run.green else mark.suspicions
        return graded

    async def _grade_so_far(self, change: _Change, trail: Trail) -> Graded:
        if not await _has_checked_work(change, change.baseline.start_tree, change.baseline.nested_commits):
            return Graded(Grade.CLAIMED)
        if change.suspicions:
            return Graded(Grade.CHECKED)
        return Graded(best([Grade.CHECKED, *trail.grades.values()]))

    async def _since(self, mark: GradeMark, change: _Change, *, is_suspected: bool) -> Graded:
        baseline = change.baseline
        run = change.run
        commits = baseline.nested_commits if mark.nested_commits is None else mark.nested_commits
        if not await _has_checked_work(change, mark.tree, commits):
            has_turned_green = run.is_green_evidence and mark.has_red
            is_fixed_elsewhere = has_turned_green and await self._has_changed_outside(baseline)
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


async def _has_checked_work(change: _Change, tree: str, commits: dict[str, str] | None) -> bool:
    return bool(change.run.checks) and await change.work.has_changed(tree, commits)


def _keep_grades(trail: Trail, known_ticks: dict[str, Grade | None]) -> None:
    """A task keeps its grade through a new note or number, until it is unticked."""
    grades = {task: grade for task, grade in known_ticks.items() if grade}
    if len(grades) < len(trail.grades):  # as after a rewind
        trail.last_tick = None
    trail.grades = grades


def _known_ticks(baseline: Baseline, trail: Trail, plan: Plan) -> dict[str, Grade | None]:
    """The tasks that were ticked before this round, by their present text. Those of the start have no grade."""
    matches = match_tasks([*trail.grades, *baseline.ticked_at_start], plan)[0]
    return {match.task.text: trail.grades.get(match.agreed) for match in matches if match.task.done}
