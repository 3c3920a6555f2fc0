"""Running the commands that are due in a round, and taking a baseline where there is none."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from adapters.git.surroundings import surroundings_of
from cw_tui.core.agent_logs import logs_named_in
from cw_tui.core.plan.contract import Contract
from cw_tui.core.plan.plan import Plan
from cw_tui.engine.assignment.baseline import Baseline, Standards
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.proof.check_guard import TestGuard
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.ignored_files import nested_commits
from cw_tui.engine.proof.stored import GradeMark
from cw_tui.engine.round.plan_reading import PlanReader, PlanReading
from cw_tui.engine.verify.verifier import EarlierRuns, Verifier, VerifyRun

if TYPE_CHECKING:
    from cw_tui.engine.round.sandbox_trial import SandboxTrial


class Measurement(NamedTuple):
    baseline: Baseline
    run: VerifyRun
    reading: PlanReading


class Measurer:
    def __init__(
        self,
        standards: Standards,
        plan: PlanReader,
        verifier: Verifier,
        states: Comparer,
        guard: TestGuard,
        trial: SandboxTrial | None,
    ) -> None:
        self._standards = standards
        self._plan = plan
        self._verifier = verifier
        self._states = states
        self._guard = guard
        self._trial = trial

    @property
    def warnings(self) -> list[str]:
        """From taking the baseline."""
        return self._trial.warnings if self._trial else []

    async def measure(self, baseline: Baseline | None, trail: Trail, *, fresh: bool) -> Measurement:
        """The run has the commands that are due, and is fresh if done may rest on it."""
        if baseline is None:
            baseline, run = await self._take_baseline(trail)
        elif not baseline.is_measured:
            baseline, run = await self._complete_baseline(baseline, trail)
        else:
            return await self._confirm(await self._run_due_commands(baseline, trail, fresh=fresh), trail)
        reading = await self._plan.read_against(baseline.contract)
        run = run.of_only(self._due(baseline, reading.plan))
        return await self._confirm(Measurement(baseline, run, reading), trail)

    async def baseline_in_mid_turn(self, tree: str, trail: Trail) -> Baseline:
        """The commands must not run beside the agent's, so the first round learns how they did on this tree."""
        text, plan = await asyncio.to_thread(self._plan.source.read)
        return await self._new_baseline(text, plan, trail, tree, None)

    async def with_checks_of(self, baseline: Baseline, run: VerifyRun) -> Baseline:
        """The baseline, had the tests and their results been as they were in that run."""
        tests = await self._guard.baseline(run.after, run.checks, baseline.commands(self._standards))
        not_run = set(baseline.tests.failing) - set(run.commands)
        tests.failing += sorted(not_run)
        return baseline.model_copy(update={"tests": tests, "tree": run.after, "start": baseline.mark})

    async def _run_due_commands(self, baseline: Baseline, trail: Trail, *, fresh: bool) -> Measurement:
        plan = Plan()
        if self._standards.task_commands and baseline.contract.commands:
            plan = (await self._plan.read_against(baseline.contract)).plan
        run = await self._verifier.verify(self._due(baseline, plan), _earlier_runs(trail, baseline), fresh=fresh)
        return Measurement(baseline, run, await self._plan.read_against(baseline.contract))

    async def _confirm(self, measurement: Measurement, trail: Trail) -> Measurement:
        baseline, run, reading = measurement
        is_weakened = self._standards.plan_guard and reading.drift.weakened
        may_be_done = run.is_green_evidence and not reading.plan.open_tasks and not is_weakened
        if may_be_done:
            run = await self._verifier.confirm(run, _earlier_runs(trail, baseline))
            reading = await self._plan.read_against(baseline.contract)
        was_ticked_meanwhile = run.commands != self._due(baseline, reading.plan)
        if was_ticked_meanwhile:
            run = replace(run, moving=(*run.moving, self._plan.source.path.name))
        return Measurement(baseline, run, reading)

    async def _take_baseline(self, trail: Trail) -> tuple[Baseline, VerifyRun]:
        """Every command runs, also those of open tasks, to learn what fails without the work."""
        text, plan = await asyncio.to_thread(self._plan.source.read)
        commands = self._standards.commands_with(trail.owners_terms(plan))
        run = await self._verifier.verify(commands, _earlier_runs(trail, None), fresh=True)
        if self._trial and await self._trial.require_same_outside(run):
            run = await self._verifier.verify(commands, _earlier_runs(trail, None), fresh=True)
        return await self._new_baseline(text, plan, trail, run.after, run), run

    async def _complete_baseline(self, baseline: Baseline, trail: Trail) -> tuple[Baseline, VerifyRun]:
        commands = baseline.commands(self._standards)
        run = await self._verifier.verify(commands, _earlier_runs(trail, None), fresh=True)
        checks = run.checks
        if self._trial:
            self._trial.warn_if_suspect(checks)
        if checks and run.before != baseline.tree:
            checks = await self._states.results_before(baseline.tests, commands, run)
        results = {
            "tests": baseline.tests.with_results(checks),
            "start": GradeMark.of(baseline.tree, checks),
            "is_measured": True,
        }
        return baseline.model_copy(update=results), run

    async def _new_baseline(self, text: str, plan: Plan, trail: Trail, tree: str, run: VerifyRun | None) -> Baseline:
        root = self._states.checkpoints.root
        contract = trail.owners_terms(plan)
        checks = await self._verifier.in_full(run.checks) if run else ()
        is_all_ticked = bool(plan.tasks) and not plan.open_tasks
        is_finished = is_all_ticked and run is not None and run.green
        return Baseline(
            contract=contract,
            standards=self._standards,
            tests=await self._guard.baseline(tree, checks, self._standards.commands_with(contract)),
            tree=tree,
            start_tree=tree,
            start=GradeMark.of(tree, checks),
            is_measured=run is not None,
            ticked_at_start=[task.text for task in plan.tasks if task.done],
            nested_commits=await nested_commits(root),
            surroundings=await surroundings_of(root),
            named_logs=logs_named_in(text),
            finished_plan=Contract.of(plan).fingerprint if is_finished else "",
        )

    def _due(self, baseline: Baseline, plan: Plan) -> list[str]:
        task_commands = baseline.contract.commands_due(plan).values() if self._standards.task_commands else ()
        return list(dict.fromkeys([*self._standards.verify, *task_commands]))


def _earlier_runs(trail: Trail, baseline: Baseline | None) -> EarlierRuns:
    return EarlierRuns(
        tree=trail.tree,
        byproducts=frozenset(trail.byproducts),
        rewritten=frozenset(trail.rewritten),
        used_to_pass=lambda command: baseline.tests.passed(command) if baseline else (),
    )
