"""The test guard: does a green result also stand with the check as it was?"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from cw_tui.core.checks import messages
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.restore.changes import AgentWork, RestorePlan
from cw_tui.core.checks.restore.decision import plan_restore
from cw_tui.core.judging.doubts import Doubt, DoubtKind, Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.empty_checks import empty_check_doubts
from cw_tui.engine.proof.gaming import gaming_doubts
from cw_tui.engine.proof.ignored_files import ignored_code
from cw_tui.engine.proof.lost_checks import LostChecks
from cw_tui.engine.proof.needs_ignored import ignored_work_doubts
from cw_tui.engine.proof.old_check import OldCheck, no_proof_doubt
from cw_tui.engine.proof.stored import CheckBaseline
from cw_tui.engine.proof.unreached import UnreachedTests
from cw_tui.engine.verify.verifier import VerifyRun


class TestGuard:
    __test__ = False

    def __init__(self, comparer: Comparer, may_change: Sequence[str]) -> None:
        self._comparer = comparer
        self._may_change = Globs(*may_change)
        self._unreached = UnreachedTests(self._may_change)
        self._old_check = OldCheck(comparer)

    async def baseline(self, tree: str, checks: Sequence[CheckResult], commands: Sequence[str]) -> CheckBaseline:
        """The check as it is now. `checks` are the results of `commands` on `tree`, if they are known yet."""
        baseline = CheckBaseline(tree=tree, unversioned={}, taken_at=time.time()).with_results(checks)
        base = await self._comparer.base(baseline, commands)
        unversioned = await base.unversioned_files.find(base.snapshot.tree)
        self._comparer.checkpoints.pin(unversioned.values())
        self._old_check.forget_failures()
        ignored = await ignored_code(self._comparer.checkpoints.root)
        return baseline.model_copy(update={"unversioned": unversioned, "ignored_code": ignored})

    async def prove(
        self, baseline: CheckBaseline, commands: Sequence[str], run: VerifyRun, *, is_final: bool, may_remove: bool
    ) -> Proof:
        """`run` is green, and `is_final` if no task is open. With `may_remove`, the job is to take something out."""
        comparison = await self._comparer.compare(baseline, commands, baseline.tree, run)
        restore_plan = await self._plan_restore(comparison)
        lost = LostChecks(comparison, restore_plan, self._may_change)
        doubts: list[Doubt] = []
        notes = messages.notes(restore_plan)
        try:
            baseline = await self._unreached.complete(baseline, comparison)
            minimum_counts = await lost.compare_with(baseline)
            if restore_plan.edits:
                proof = await self._old_check.prove(baseline, lost, minimum_counts, may_remove=may_remove)
                doubts += proof.doubts
                notes += proof.notes
            doubts += await self._unreached.doubts(baseline, comparison, already_lost=lost.tests)
            doubts += await empty_check_doubts(self._comparer, baseline, comparison, restore_plan)
            if is_final:
                doubts += await ignored_work_doubts(comparison, baseline, run.began)
        except OSError as error:
            cause = f"cw could not make a scratch copy ({error})"
            doubts.append(no_proof_doubt(cause, messages.suspects(restore_plan.edits)))

        if not doubts:
            notes += lost.merge_notes
        lost.report_lost_tests(explained=_tests_with_new_behaviour(doubts))
        await lost.report_emptied_checks()
        doubts += await gaming_doubts(comparison, baseline, self._may_change)
        proof = Proof(doubts=(*lost.doubts, *doubts), notes=(*notes, *lost.notes))
        diff = await comparison.old.diff(comparison.now, proof.paths)
        return replace(proof, diff=diff)

    async def _plan_restore(self, comparison: Comparison) -> RestorePlan:
        def decide() -> RestorePlan:
            agents_work = AgentWork(comparison.base.roles, comparison.now.tree, comparison.changes)
            return plan_restore(agents_work, self._may_change, comparison.byproducts)

        return await comparison.evaluate(decide)


def _tests_with_new_behaviour(doubts: Sequence[Doubt]) -> set[str]:
    return {id for doubt in doubts if doubt.kind is DoubtKind.NEW_BEHAVIOUR for id in doubt.subjects}
