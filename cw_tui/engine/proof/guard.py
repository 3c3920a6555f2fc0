"""The test guard: does a green result also stand with the check as it was?"""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from cw_tui.core.checks import messages
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.discover.shell import does_nothing
from cw_tui.core.checks.ecosystems import SETUP
from cw_tui.core.checks.restore.changes import Reversal, Work
from cw_tui.core.checks.restore.decision import reversal
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.judging.doubts import Doubt, Kind, Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.syntax.parsing import grammar_of
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.gaming import gaming_doubts
from cw_tui.engine.proof.ignored_work import ignored_code, needed_though_ignored
from cw_tui.engine.proof.losses import Losses
from cw_tui.engine.proof.old_check import Setbacks
from cw_tui.engine.proof.record import CheckBaseline
from cw_tui.engine.proof.states import States
from cw_tui.engine.proof.trial import Attempt, Trial
from cw_tui.engine.proof.unreached import Unreached
from cw_tui.engine.verify.verifier import VerifyRun


class TestGuard:
    __test__ = False

    def __init__(self, states: States, may_change: Sequence[str]) -> None:
        self._states, self._may_change = states, Globs(*may_change)
        self._unreached = Unreached(self._may_change)
        self._last_trial: tuple[object, Attempt] | None = None
        self._fail_as_they_were: set[str] = set()
        """The old tests that have failed twice in a copy that was sound. A question about them may wait for hours."""

    async def baseline(self, tree: str, checks: Sequence[CheckResult], commands: Sequence[str]) -> CheckBaseline:
        """The check as it is now. `checks` are the results of `commands` on `tree`, if they are known yet."""
        baseline = CheckBaseline(tree=tree, unversioned={}, taken_at=time.time()).with_results(checks)
        origin = await self._states.origin(baseline, commands)
        unversioned = await origin.ignored.find(origin.side.tree)
        self._states.checkpoints.pin(unversioned.values())
        self._fail_as_they_were.clear()
        ignored = await ignored_code(self._states.checkpoints.root)
        return baseline.model_copy(update={"unversioned": unversioned, "ignored_code": ignored})

    async def prove(
        self, baseline: CheckBaseline, commands: Sequence[str], run: VerifyRun, *, is_final: bool, may_remove: bool
    ) -> Proof:
        """`run` is green, and `is_final` if no task is open. With `may_remove`, the job is to take something out."""
        comparison = await self._states.compare(baseline, commands, baseline.tree, run)
        work = partial(Work, comparison.origin.helpers, comparison.now.tree, comparison.changes)
        found = await comparison.read(lambda: reversal(work(), self._may_change, run.byproducts))
        losses = Losses(comparison, found, self._may_change)
        doubts: list[Doubt] = []
        notes = messages.notes(found)
        try:
            baseline = await self._unreached.completed(baseline, comparison)
            floors = await self._count(baseline, losses)
            if found.edits:
                proof = await self._with_old_check(baseline, losses, floors, may_remove=may_remove)
                doubts += proof.doubts
                notes += proof.notes
            doubts += await self._unreached.doubts(baseline, comparison, but=losses.lost)
            doubts += await self._empty_checks(baseline, comparison, found)
            if is_final and (paths := await needed_though_ignored(comparison, baseline, run.began)):
                doubts.append(Doubt(Kind.IGNORED, messages.needs_ignored(paths), subjects=tuple(paths)))
        except OSError as error:
            doubts.append(_no_proof(f"cw could not make a scratch copy ({error})", messages.suspects(found.edits)))
        notes += () if doubts else losses.merges
        losses.name_lost_tests(
            but={id for doubt in doubts if doubt.kind is Kind.NEW_BEHAVIOUR for id in doubt.subjects}
        )
        await losses.find_emptied()
        doubts += await gaming_doubts(comparison, baseline, self._may_change)
        proof = Proof(doubts=(*losses.doubts, *doubts), notes=(*notes, *losses.notes))
        return replace(proof, diff=await comparison.old.diff(comparison.now, proof.paths))

    async def _count(self, baseline: CheckBaseline, losses: Losses) -> dict[str, int]:
        """How many tests each command has to run with the old check."""
        floors = {}
        for check in losses.comparison.checks:
            count = baseline.counts.get(check.source)
            has_its_tests = await losses.compare(check, baseline.tests.get(check.source), count)
            if has_its_tests and check.source in baseline.failing:
                losses.require_a_test(check)
            if has_its_tests and count is not None and not losses.is_excused:
                floors[check.source] = count
        return floors

    async def _with_old_check(
        self, baseline: CheckBaseline, losses: Losses, floors: dict[str, int], *, may_remove: bool
    ) -> Proof:
        comparison, found = losses.comparison, losses.found
        entries = comparison.old.entries
        if too_large := [path for path in found.edits if path in entries and not entries[path].stored]:
            return Proof((_no_proof(messages.cannot_put_back(too_large), too_large),))
        passed = {id for check in comparison.checks for id in baseline.passed(check.source)}
        trial = Trial(comparison, found, floors, may_be_flaky=passed - self._fail_as_they_were)
        attempt = await self._once(trial)
        edits = trial.edits(attempt.kept)
        is_news = not all(map(self._has_failed_before, attempt.setbacks.values()))
        if is_news and (fault := await trial.fault_of_the_copy(attempt.setbacks)):
            return Proof((_no_proof(fault, messages.suspects(edits)),))
        self._fail_as_they_were |= {id for check in attempt.setbacks.values() for id in check.failed_tests}
        at_home = {check.source: check for check in comparison.checks}
        for command, check in attempt.runs.items():
            # The baseline lacks the tests that could not even be loaded then.
            if command in baseline.failing and check.passed and not (losses.doubts or losses.lost):
                await self._compare_with_old_check(baseline, losses, at_home[command], check)
        on_old_code = partial(self._states.difference, comparison, _own_manifests(found, found.edits))
        setbacks = Setbacks(baseline, edits, floors, at_home, losses.lost, on_old_code, may_remove)
        doubts = [doubt for each in attempt.setbacks.items() for doubt in await setbacks.doubts(*each)]
        notes = [messages.needed(attempt.kept)] if attempt.kept and not doubts else []
        if flaky := {id for check in attempt.runs.values() for id in check.flaky}:
            notes.append(messages.flaky(flaky))
        return Proof(tuple(doubts), notes=tuple(notes))

    def _has_failed_before(self, check: CheckResult) -> bool:
        failed = check.failed_tests
        return check.exit_code == 0 and bool(failed) and self._fail_as_they_were.issuperset(failed)

    async def _compare_with_old_check(
        self, baseline: CheckBaseline, losses: Losses, at_home: CheckResult, old_check: CheckResult
    ) -> None:
        count = count_of(old_check)
        if count and count.is_whole and count.ran > baseline.counts.get(at_home.source, 0):
            await losses.compare(at_home, old_check.results.ran if old_check.results else None, count.ran)

    async def _once(self, trial: Trial) -> Attempt:
        """A proof that stood is not made again for the same files."""
        comparison = trial.comparison
        state = comparison.identity, [check.source for check in comparison.checks]
        if self._last_trial and self._last_trial[0] == state:
            return self._last_trial[1]
        attempt = await trial.run()
        if not attempt.setbacks:
            self._last_trial = state, attempt
        return attempt

    async def _empty_checks(self, baseline: CheckBaseline, comparison: Comparison, found: Reversal) -> list[Doubt]:
        """A check that the agent wrote because there was none counts only if it fails on the old code."""
        own_steps = {path for path in found.own if comparison.roles[path] in (Role.SCRIPT, Role.SOURCE)}
        own_tests = {path for path in found.own if comparison.roles[path] is Role.TEST}
        turned_green = [check for check in comparison.checks if baseline.failed_outside_its_tests(check.source)]
        resting_on_them = [check for check in turned_green if own_steps or (own_tests and count_of(check))]
        now = comparison.now.tree
        scripts = [path for path in own_steps if grammar_of(path) == "bash"]
        paths = await comparison.read(lambda: [path for path in scripts if does_nothing(now.text(path))])
        if resting_on_them and not paths:
            difference = await self._states.difference(comparison, _own_manifests(found, ()))
            paths = [] if all(map(difference.is_shown_by, resting_on_them)) else sorted(own_steps | own_tests)
        return [Doubt(Kind.EMPTY_CHECK, messages.passes_on_old_code(paths), tuple(paths))] if paths else []


def _own_manifests(found: Reversal, edited: Collection[str]) -> frozenset[str]:
    return frozenset(filter(SETUP.__contains__, {*found.own, *edited}))


def _no_proof(cause: str, paths: Sequence[str]) -> Doubt:
    return Doubt(Kind.NO_PROOF, messages.no_proof(cause), tuple(paths))
