"""The evidence about a task: its candidate is verified, and held against the tree that it stands on."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adapters.git.commits import Commit
from adapters.git.worktrees import differing_files
from cw_tui.core.backlog.failures import forgiven_tests, forgiving_only
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.plan.contract import Contract, Drift
from cw_tui.core.plan.plan import Plan
from cw_tui.engine.assignment.baseline import Baseline, Standards
from cw_tui.engine.backlog.checking import CheckingWorkspace, SetupFailed, TreeResults
from cw_tui.engine.backlog.known_results import KnownResults
from cw_tui.engine.backlog.merge_queue import Candidate, MergeQueue
from cw_tui.engine.proof.check_guard import TestGuard
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.stored import GradeMark
from cw_tui.engine.round.evidence import PlanEvidence, PlanFindings
from cw_tui.engine.round.measuring import Measurement
from cw_tui.engine.round.plan_reading import PlanReading
from cw_tui.engine.round.plan_source import FixedPlan
from cw_tui.engine.round.round import RoundInput
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.verify.verifier import VerifyRun

_MOST_VERIFY_RUNS = 2


@dataclass(frozen=True)
class TaskTerms:
    plan: Plan
    file: FixedPlan
    """The workspace's copy of the task file, which is nobody's work."""
    own_commands: Sequence[str]


@dataclass(frozen=True)
class MeasuredBase:
    tree: str
    checkpoint: str
    results: TreeResults | None
    """None for a candidate ahead, which is being verified elsewhere."""


class TaskEvidence:
    """Set `candidate` before each round."""

    candidate: Candidate

    def __init__(
        self,
        workspace: CheckingWorkspace,
        terms: TaskTerms,
        known: KnownResults,
        queue: MergeQueue,
        verifying: VerifyService,
    ) -> None:
        self._workspace = workspace
        self._terms = terms
        self._known = known
        self._queue = queue
        self._verifying = verifying
        self._commands = list(dict.fromkeys([*workspace.commands, *terms.own_commands]))
        evidence = workspace.settings.evidence.model_copy(update={"verify": self._commands, "task_commands": False})
        self._settings = workspace.settings.model_copy(update={"evidence": evidence})
        self._base: MeasuredBase | None = None
        self._own_checks: tuple[CheckResult, ...] | None = None
        self.has_new_work = True

    @property
    def commands(self) -> list[str]:
        return self._commands

    async def measure_base(self, commit: Commit, *, is_on_the_branch: bool = True) -> MeasuredBase:
        """The task's own commands run on the first base alone. Raises `Problem` if the checks cannot work."""
        base = self._base
        if base and base.tree == commit.tree and (base.results or not is_on_the_branch):
            return base
        workspace = self._workspace
        await workspace.show(commit, commit)
        checkpoint = await workspace.checkpoints.snapshot()
        results = self._known.get(commit.tree)
        if is_on_the_branch and (results is None or self._base is None):
            results = await self._known.of(commit.tree, workspace)
        if self._own_checks is None:
            self._own_checks = await self._run_own_commands()
        self._base = MeasuredBase(commit.tree, checkpoint, results)
        return self._base

    async def take_baseline(self, base: MeasuredBase) -> Baseline:
        """Before the agent's first turn in this workspace. Each round gives it the files and results of its base."""
        workspace = self._workspace
        guard = TestGuard(Comparer(workspace.checkpoints, workspace.home / "proof", workspace.runner()), ())
        return Baseline(
            contract=Contract.of(self._terms.plan),
            standards=Standards.of(self._settings),
            tests=await guard.baseline(base.checkpoint, (), self._commands),
            tree=base.checkpoint,
            start_tree=base.checkpoint,
        )

    async def gather(self, given: RoundInput) -> PlanFindings:
        assert given.baseline
        candidate = self.candidate
        base = await self.measure_base(candidate.base, is_on_the_branch=candidate.ahead is None)
        run = await self._verify(candidate, base.results or self._known.latest)
        if not run.green:
            self._queue.leave(candidate)
        before = base.results or await self._results_ahead(candidate)
        run = replace(run, checks=self._workspace.held_to(before, run.checks, self._terms.own_commands))
        if run.green and not run.moving:
            self._publish(candidate, self._workspace.results_of(run, before))
        else:
            self._queue.leave(candidate)

        still_failing = forgiven_tests(run.checks)
        baseline = self._baseline_on(given.baseline, base, before, still_failing)
        findings = await self._assess(given, Measurement(baseline, run, self._reading), still_failing)
        return replace(findings, facts=replace(findings.facts, grade=await self._grade(findings, candidate)))

    async def changed_since(self, findings: PlanFindings) -> tuple[str, ...]:
        return ()  # what lands is the candidate's tree, whatever happens to the files

    @property
    def _reading(self) -> PlanReading:
        plan = self._terms.plan
        return PlanReading(plan.objective, plan, Drift())

    async def _run_own_commands(self) -> tuple[CheckResult, ...]:
        own = [command for command in self._commands if command not in self._workspace.commands]
        if not own:
            return ()
        try:
            return (await self._workspace.verify(own)).checks
        except SetupFailed:  # of a candidate ahead, which will not land
            return ()

    async def _verify(self, candidate: Candidate, like: TreeResults | None) -> VerifyRun:
        """A file that changes meanwhile is the checks' own if it does so in every run."""
        workspace = self._workspace
        checkpoints = workspace.checkpoints
        explained = set(like.wrote if like else ())
        for _ in range(_MOST_VERIFY_RUNS):
            await workspace.show(candidate.commit, candidate.commit)
            try:
                await workspace.set_up()
                expected = await checkpoints.snapshot()
                run = await workspace.verify(self._commands, like)
            except SetupFailed as failure:
                tree = await checkpoints.snapshot()
                return VerifyRun((failure.check,), tree, tree, {})
            altered = [path for path, change in run.wrote.items() if change != "A"]
            moving = [path for path in altered if workspace.from_top(path) not in explained]
            moving += await checkpoints.changes(expected, run.before)
            if not (moving and run.green):
                return run
            explained.update(map(workspace.from_top, altered))
        return replace(run, moving=tuple(moving))

    async def _results_ahead(self, candidate: Candidate) -> TreeResults:
        assert candidate.ahead
        return await asyncio.shield(candidate.ahead.results)

    def _publish(self, candidate: Candidate, results: TreeResults) -> None:
        if not candidate.results.done():
            candidate.results.set_result(results)

    def _baseline_on(self, start: Baseline, base: MeasuredBase, before: TreeResults, failing: set[str]) -> Baseline:
        """A test that the task has fixed counts as red before it, and is no longer forgiven in a proof."""
        checks = [*(forgiving_only(failing, check) for check in before.checks), *(self._own_checks or ())]
        tests = start.tests.model_copy(update={"tree": base.checkpoint}).with_results(checks)
        moved = {"tree": base.checkpoint, "start_tree": base.checkpoint, "start": GradeMark.of(base.checkpoint, checks)}
        return start.model_copy(update={"tests": tests, "standards": Standards.of(self._settings), **moved})

    async def _assess(self, given: RoundInput, measured: Measurement, failing: set[str]) -> PlanFindings:
        workspace = self._workspace
        runner = replace(workspace.runner(failing), waiting_for_slot=self._verifying.slot)
        evidence = PlanEvidence(
            self._settings, self._terms.file, workspace.checkpoints, runner, self._verifying, workspace.home
        )
        # Other tasks' work in the tree is no progress of this one.
        last_tree = None if self.has_new_work else measured.run.after
        earlier = given.progress.trail.model_copy(update={"tree": last_tree, "from_checks": []})
        return await evidence.assess(given, measured, earlier)

    async def _grade(self, findings: PlanFindings, candidate: Candidate) -> Grade | None:
        """Checkpoints know only the agent's folder, and what the set-up wrote there. The commit knows better."""
        grade = findings.facts.grade
        if grade and candidate.is_empty:
            return Grade.CLAIMED
        files = self._workspace.files
        if grade is Grade.CLAIMED and files.cwd != files.top:
            changed = await differing_files(files.top, candidate.base.tree, candidate.commit.tree)
            if not all((files.top / path).is_relative_to(files.cwd) for path in changed):
                return Grade.CHECKED
        return grade
