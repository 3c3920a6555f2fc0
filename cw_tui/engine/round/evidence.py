"""The evidence about a plan: the verify commands, the tree, the plan against its contract, the proof and the grade."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.git.checkpoints import Checkpoints
from adapters.git.conflicts import unfinished_merge
from cw_tui.config.settings import AgentEntry
from cw_tui.core.checks import messages
from cw_tui.core.judging.doubts import Proof
from cw_tui.core.judging.verdict import Facts
from cw_tui.core.masking.mask import masked
from cw_tui.core.plan.contract import Contract
from cw_tui.core.plan.plan import parse_plan
from cw_tui.engine.assignment.baseline import Baseline, Standards, is_measured
from cw_tui.engine.assignment.progress import Trail
from cw_tui.engine.proof.check_guard import TestGuard
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.grading import Graded
from cw_tui.engine.round.grader import Grader
from cw_tui.engine.round.measuring import Measurement, Measurer
from cw_tui.engine.round.plan_reading import PlanReader
from cw_tui.engine.round.plan_source import PlanSource
from cw_tui.engine.round.question_diff import contract_diff, fitted
from cw_tui.engine.round.red_tests import follow_red_tests
from cw_tui.engine.round.round import Findings, RoundInput
from cw_tui.engine.round.trail_updates import extended, follow_the_plan, follow_the_questions
from cw_tui.engine.round.work_files import WorkFiles
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.verify.verifier import Verifier, VerifyRun


@dataclass(frozen=True)
class PlanFindings(Findings):
    baseline: Baseline
    run: VerifyRun
    inherited_from: int | None = None
    """The run whose open questions the new baseline has taken over."""


class PlanEvidence:
    def __init__(
        self,
        settings: AgentEntry,
        plan: PlanSource,
        checkpoints: Checkpoints,
        runner: CheckRunner,
        verifying: VerifyService,
        state_dir: Path,
        other_plans: Collection[str] = (),
    ) -> None:
        """`other_plans` are those of the agents that share this folder."""
        self.standards = Standards.of(settings)
        self._settings = settings.evidence
        self._plans_here = {settings.plan, *other_plans}
        self._checkpoints = checkpoints
        self._mask = runner.secrets
        self._plan = PlanReader(plan, self._mask, with_commands=self.standards.task_commands)
        states = Comparer(checkpoints, state_dir / "proof", runner)
        self._guard = TestGuard(states, self.standards.may_change)
        self._grader = Grader(states, self.standards)
        verifier = Verifier(verifying, checkpoints, runner)
        trial = None
        if runner.sandbox:
            from cw_tui.engine.round.sandbox_trial import SandboxTrial

            trial = SandboxTrial(runner, checkpoints)
        self.measurer = Measurer(self.standards, self._plan, verifier, states, self._guard, trial)

    async def gather(self, given: RoundInput, *, fresh: bool = False) -> PlanFindings:
        findings = await self._gather(given, given.baseline, given.progress.trail, fresh=fresh)
        if given.predecessor is None or is_measured(given.baseline):
            return findings
        plan = parse_plan(findings.plan_text)
        baseline = await given.predecessor.pass_on(self._checkpoints, findings.baseline, plan)
        if baseline == findings.baseline:
            return findings
        findings = await self._gather(given, baseline, findings.trail, fresh=fresh)
        return replace(findings, inherited_from=given.predecessor.run["id"])

    async def changed_since(self, findings: PlanFindings) -> tuple[str, ...]:
        now = await self._checkpoints.snapshot()
        changes = await self._checkpoints.changes(findings.trail.tree or "", now)
        changed = sorted(changes.keys() - set(findings.trail.byproducts))
        reading = await self._plan.read_against(findings.baseline.contract)
        if reading.text != findings.plan_text:
            changed.append(self._plan.source.path.name)
        return tuple(changed)

    async def _gather(self, given: RoundInput, known: Baseline | None, earlier: Trail, *, fresh: bool) -> PlanFindings:
        measured = await self.measurer.measure(known, earlier, fresh=fresh or self._settings.verify_every_round)
        return await self.assess(given, measured, earlier, is_first_round=known is None)

    async def assess(
        self, given: RoundInput, measured: Measurement, earlier: Trail, *, is_first_round: bool = False
    ) -> PlanFindings:
        """All that follows the verify commands: the proof, the grade, and what the round adds to the trail."""
        baseline, run, reading = measured
        after_turn = given.progress.unjudged

        proof = Proof() if is_first_round else await self._prove(measured)
        job = [*baseline.named_logs, *baseline.contract.terms, *baseline.commands(self.standards)]
        work = await WorkFiles.of(self._checkpoints, earlier, run, self._plan_names, job)
        has_worked = await work.has_moved_on()

        trail = extended(earlier, run, reading.plan, given.progress.round, after_turn=after_turn, has_worked=has_worked)
        work.note_in(trail)
        follow_the_plan(trail, baseline.contract, reading.plan, self._mask, after_turn=after_turn)
        files = await work.of_this_round() if after_turn else None
        tests = follow_red_tests(trail, run.checks, baseline, after_turn=after_turn)
        graded = await self._grader.grade(baseline, trail, run, reading.plan, work, proof)

        facts = replace(
            self._facts(measured, trail, proof, graded),
            unfinished_in_git="" if is_first_round else await self._unfinished_in_git(measured),
            changed_files=len(await work.since(baseline.start_tree)),
        )
        follow_the_questions(trail, facts, reading.drift)
        facts = replace(facts, asked=trail.asked)
        diff = await self._diff(facts, measured)
        return PlanFindings(facts, trail, reading.text, diff, baseline, run, files=files, tests=tests)

    async def _prove(self, measured: Measurement) -> Proof:
        baseline, run, reading = measured
        if not (run.is_green_evidence and self.standards.test_guard):
            return Proof()
        proof = await self._guard.prove(
            baseline.tests,
            baseline.commands(self.standards),
            run,
            is_final=not reading.plan.open_tasks,
            may_remove=baseline.contract.asks_for_a_removal(reading.plan),
        )
        return proof.masked(self._mask)

    def _facts(self, measured: Measurement, trail: Trail, proof: Proof, graded: Graded) -> Facts:
        baseline, run, reading = measured
        finished_plan = baseline.finished_plan
        return Facts(
            plan=reading.plan.masked(self._mask),
            checks=run.checks,
            weakened_plan=reading.drift.weakened if self.standards.plan_guard else (),
            weakened_settings=masked(baseline.standards.lowered_in(self.standards), self._mask),
            proof=proof,
            grade=graded.grade,
            proofs=graded.proofs,
            least_grade=self.standards.least_grade,
            needs_no_work=bool(finished_plan) and finished_plan == Contract.of(reading.plan).fingerprint,
            notes=self._notes(measured, trail),
            moving=run.moving,
            checklist_is_new=not baseline.contract.tasks,
            broke_in=trail.broke_in,
            self_checks=trail.self_checks,
            stalled_rounds=trail.stalled_rounds,
            from_sentence=self._plan.source.is_from_sentence,
        )

    def _notes(self, measured: Measurement, trail: Trail) -> tuple[str, ...]:
        drift = measured.reading.drift
        notes = list(drift.notes)
        if self._settings.plan_guard:
            notes += trail.notes
            is_weakening_allowed = not self.standards.plan_guard
            if is_weakening_allowed:
                notes += drift.weakened
        reports = [check.results for check in measured.run.checks if check.results]
        known_failures = {test for report in reports for test in report.known}
        if known_failures:
            notes.append(messages.known_failures(known_failures))
        if trail.flaky:
            notes.append(messages.flaky(trail.flaky))
        if not measured.run.green:
            notes += [f"Waiting for the owner: {doubt}" for doubt in trail.doubts]
        return tuple(notes)

    async def _unfinished_in_git(self, measured: Measurement) -> str:
        if not measured.run.is_green_evidence or measured.reading.plan.open_tasks:
            return ""
        since = measured.baseline.tests.taken_at or 0
        return self._mask(await unfinished_merge(self._checkpoints.root, since=since))

    async def _diff(self, facts: Facts, measured: Measurement) -> str:
        baseline, run, reading = measured
        diff = facts.proof.diff
        if facts.weakened_plan:
            diff = self._mask(contract_diff(baseline.contract, reading.plan, self._plan_names[0])) + diff
        return await fitted(diff, facts.proof.paths, self._checkpoints, baseline.tests.tree, run.after)

    @property
    def _plan_names(self) -> list[str]:
        """Where it is now, and then the plans that the settings name for this folder."""
        root = self._checkpoints.root
        paths = [self._plan.source.path, *(root / plan for plan in self._plans_here)]
        return [os.path.relpath(path, root).replace(os.sep, "/") for path in paths]


def plans_beside(settings: AgentEntry, agents: Collection[AgentEntry]) -> list[str]:
    return [agent.plan for agent in agents if agent.cwd == settings.cwd]
