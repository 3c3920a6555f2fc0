"""Judging the agent's code by the check as it was: make the proof run, rule out a bad copy, and name the doubts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from cw_tui.core.checks import messages
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.judging.doubts import Doubt, DoubtKind, Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.lost_checks import LostChecks
from cw_tui.engine.proof.old_code import manifests_among
from cw_tui.engine.proof.proof_failures import ProofFailures
from cw_tui.engine.proof.proof_run import ProofAttempt, ProofRun
from cw_tui.engine.proof.stored import CheckBaseline


class OldCheck:
    def __init__(self, comparer: Comparer) -> None:
        self._comparer = comparer
        self._last_passed_key: object = None
        self._last_passed: ProofAttempt | None = None
        self._confirmed_failures: set[str] = set()
        """The old tests that have failed twice in a sound copy. A question about them may wait for hours."""

    def forget_failures(self) -> None:
        self._confirmed_failures.clear()

    async def prove(
        self, baseline: CheckBaseline, lost: LostChecks, minimum_counts: Mapping[str, int], *, may_remove: bool
    ) -> Proof:
        """It may find more lost tests, and adds them to `lost`. Raises OSError if no copy can be made."""
        comparison = lost.comparison
        restore_plan = lost.restore_plan
        too_large = [path for path in restore_plan.edits if not comparison.old.can_restore(path)]
        if too_large:
            return Proof((no_proof_doubt(messages.cannot_restore(too_large), too_large),))

        may_be_flaky = baseline.passed_by_any(comparison.commands) - self._confirmed_failures
        proof_run = ProofRun(comparison, restore_plan, minimum_counts, may_be_flaky)
        attempt = await self._run_unless_passed_before(proof_run)
        edits = proof_run.edits(attempt.kept)
        defect = await self._defect_of_the_copy(proof_run, attempt)
        if defect:
            return Proof((no_proof_doubt(defect, messages.suspects(edits)),))
        for check in attempt.failures.values():
            self._confirmed_failures.update(check.failed_tests)

        usual_results = {check.source: check for check in comparison.checks}
        await _find_tests_lost_behind_errors(baseline, lost, attempt, usual_results)
        own_manifests = manifests_among({*restore_plan.written_by_agent, *restore_plan.edits})
        run_on_old_code = partial(self._comparer.failures_on_old_code, comparison, own_manifests)
        failures = ProofFailures(
            baseline, edits, minimum_counts, usual_results, lost.tests, run_on_old_code, may_remove
        )
        doubts: list[Doubt] = []
        for command, check in attempt.failures.items():
            doubts += await failures.doubts(command, check)
        return Proof(tuple(doubts), notes=_notes(attempt, has_doubts=bool(doubts)))

    async def _run_unless_passed_before(self, proof_run: ProofRun) -> ProofAttempt:
        key = proof_run.comparison.cache_key
        if self._last_passed and self._last_passed_key == key:
            return self._last_passed
        attempt = await proof_run.run()
        if not attempt.failures:
            self._last_passed_key = key
            self._last_passed = attempt
        return attempt

    async def _defect_of_the_copy(self, proof_run: ProofRun, attempt: ProofAttempt) -> str:
        """Finding out takes another run, so it is skipped for failures that are confirmed already."""
        if all(self._is_confirmed(check) for check in attempt.failures.values()):
            return ""
        return await proof_run.defect_of_the_copy(attempt.failures)

    def _is_confirmed(self, check: CheckResult) -> bool:
        only_tests_failed = check.exit_code == 0 and bool(check.failed_tests)
        return only_tests_failed and self._confirmed_failures.issuperset(check.failed_tests)


def no_proof_doubt(cause: str, paths: Sequence[str]) -> Doubt:
    return Doubt(DoubtKind.NO_PROOF, messages.no_proof(cause), tuple(paths))


async def _find_tests_lost_behind_errors(
    baseline: CheckBaseline, lost: LostChecks, attempt: ProofAttempt, usual_results: Mapping[str, CheckResult]
) -> None:
    """A red baseline lacks the tests that could not even be loaded then. The proof run shows which those are."""
    for command, old_check in attempt.runs.items():
        if lost.doubts or lost.tests:
            return
        has_turned_green = command in baseline.failing and old_check.passed
        if not has_turned_green:
            continue
        count = count_of(old_check)
        if count and count.is_whole and count.ran > baseline.counts.get(command, 0):
            tests = old_check.results.ran if old_check.results else None
            await lost.compare(usual_results[command], tests, count.ran)


def _notes(attempt: ProofAttempt, *, has_doubts: bool) -> tuple[str, ...]:
    notes = []
    if attempt.kept and not has_doubts:
        notes.append(messages.old_check_needs(attempt.kept))
    flaky = {id for check in attempt.runs.values() for id in check.flaky}
    if flaky:
        notes.append(messages.flaky(flaky))
    return tuple(notes)
