"""The tests that a red baseline did not get to, because a linter, a build or an earlier test failed first."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from cw_tui.core.checks import messages
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.languages.skips import skips_regardless_of
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.per_test import TestOutcome, TestResult
from cw_tui.core.checks.suites import Suite
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.stored import CheckBaseline


class UnreachedTests:
    def __init__(self, may_change: Globs) -> None:
        self._may_change = may_change
        self._second_runs: dict[str, dict[str, CheckResult]] = {}
        """By the baseline's tree, and then by the command."""

    async def complete(self, baseline: CheckBaseline, comparison: Comparison) -> CheckBaseline:
        """The baseline with how those tests do on the old code. Raises OSError if no copy can be made."""
        testing_parts = comparison.base.layout.survey.testing
        checks = [check for check in comparison.checks if testing_parts.get(check.source)]
        cut_short = [check.source for check in checks if await _was_cut_short(baseline, comparison, check)]
        second_runs = self._second_runs.setdefault(baseline.tree, {})
        missing = [command for command in cut_short if command not in second_runs]
        if missing:
            second_runs |= await _run_on_old_code(comparison, checks, up_to=missing[-1])
        for command in cut_short:
            baseline = baseline.with_second_run(replace(second_runs[command], source=command))
        return baseline

    async def doubts(
        self, baseline: CheckBaseline, comparison: Comparison, already_lost: Collection[str]
    ) -> list[Doubt]:
        """About tests that are skipped now, where even the completed baseline does not know if they were before."""
        skipped = await self._skipped_and_unseen(baseline, comparison)
        skipped = {id: test for id, test in skipped.items() if id not in already_lost}
        files = {test.file for test in skipped.values()}
        explained = await comparison.evaluate(partial(_files_that_skip_anyway, files, comparison))
        tests = tuple(id for id, test in skipped.items() if test.file not in explained)
        if not tests:
            return []
        paths = tuple(sorted(comparison.changed_product))
        return [Doubt(DoubtKind.NO_PROOF, messages.skipped_unseen(tests), paths=paths, subjects=tests)]

    async def _skipped_and_unseen(self, baseline: CheckBaseline, comparison: Comparison) -> dict[str, TestResult]:
        skipped = {}
        for check in comparison.checks:
            unseen = await _unseen_tests(baseline, comparison, check)
            for id, test in unseen.items():
                if test.outcome is TestOutcome.SKIPPED and test.file not in self._may_change:
                    skipped[id] = test
        return skipped


def _files_that_skip_anyway(files: set[str], comparison: Comparison) -> set[str]:
    """Those whose old text skips tests whatever the agent has changed."""
    old = comparison.old.tree
    return {path for path in files if skips_regardless_of(comparison.changed_product, path, old.text(path))}


async def _run_on_old_code(comparison: Comparison, checks: list[CheckResult], up_to: str) -> dict[str, CheckResult]:
    """Past linters and failing tests. Any other step that fails may be there to keep the next from running."""
    testing_parts = comparison.base.layout.survey.testing
    results = {}
    async with comparison.copy_undoing(comparison.changes) as copy:
        copy.skip_linters()
        copy.limit_time_by(comparison.checks)
        for command in dict.fromkeys(check.source for check in checks):  # an earlier one may build for a later one
            results[command] = await copy.run(testing_parts[command], keep_going=True)
            if command == up_to:
                break
    return results


async def _was_cut_short(baseline: CheckBaseline, comparison: Comparison, check: CheckResult) -> bool:
    if check.results:
        return bool(await _unseen_tests(baseline, comparison, check))
    count = count_of(check)
    if count is None or check.source not in baseline.failing:
        return False
    return count.skipped > 0 or check.source not in baseline.counts


async def _unseen_tests(baseline: CheckBaseline, comparison: Comparison, check: CheckResult) -> dict[str, TestResult]:
    """The tests of `check` that the baseline has no outcome for, although they are not the agent's own."""
    if not (check.results and check.source in baseline.failing):
        return {}
    seen = set()
    for test in baseline.seen(check.source).values():
        seen.add((test.file, test.name))
        seen.add((test.file, ""))  # a file that is skipped as a whole is reported as one test without a name
    unseen = {id: test for id, test in check.results.tests.items() if (test.file, test.name) not in seen}
    return await comparison.compare_suites(partial(_without_new_tests, unseen, comparison.changes))


def _without_new_tests(
    tests: Mapping[str, TestResult], changes: Mapping[str, str], old: Suite, now: Suite
) -> dict[str, TestResult]:
    def is_new(test: TestResult) -> bool:
        is_newly_defined = bool(now.definitions(test)) and not old.definitions(test)
        return is_newly_defined or changes.get(test.file) == "A"

    return {id: test for id, test in tests.items() if not is_new(test)}
