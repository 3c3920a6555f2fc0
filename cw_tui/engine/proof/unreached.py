"""The tests that a red baseline did not get to, because a linter, a build or an earlier test failed first."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from cw_tui.core.checks import messages
from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.languages.skips import skips_regardless_of
from cw_tui.core.checks.results.counts import count_of
from cw_tui.core.checks.results.per_test import Outcome, TestResult
from cw_tui.core.checks.suites import Suite
from cw_tui.core.judging.doubts import Doubt, Kind
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.record import CheckBaseline


class Unreached:
    def __init__(self, may_change: Globs) -> None:
        self._may_change = may_change
        self._second_runs: dict[str, dict[str, CheckResult]] = {}
        """By the baseline's tree, and then by the command."""

    async def completed(self, baseline: CheckBaseline, comparison: Comparison) -> CheckBaseline:
        """With how those tests do on the old code. Raises OSError if no copy can be made."""
        testing = comparison.origin.layout.survey.testing
        checks = [check for check in comparison.checks if testing.get(check.source)]
        cut_short = [check.source for check in checks if await _was_cut_short(baseline, comparison, check)]
        second_runs = self._second_runs.setdefault(baseline.tree, {})
        if missing := [command for command in cut_short if command not in second_runs]:
            commands = [check.source for check in checks]
            needed = commands[: commands.index(missing[-1]) + 1]  # an earlier one may build for a later one
            second_runs |= await _run_on_old_code(comparison, {command: testing[command] for command in needed})
        for command in cut_short:
            baseline = baseline.with_more(replace(second_runs[command], source=command))
        return baseline

    async def doubts(self, baseline: CheckBaseline, comparison: Comparison, but: Collection[str]) -> list[Doubt]:
        """About those that are skipped now, where even the completed baseline does not know if they were before."""
        skipped: dict[str, TestResult] = {}
        for check in comparison.checks:
            for id, test in (await _unseen(baseline, comparison, check)).items():
                if test.outcome is Outcome.SKIPPED and id not in but and test.file not in self._may_change:
                    skipped[id] = test
        files = {test.file for test in skipped.values()}
        is_explained = partial(skips_regardless_of, comparison.changed_product)
        old = comparison.old.tree
        explained = await comparison.read(lambda: {path for path in files if is_explained(path, old.text(path))})
        tests = tuple(id for id, test in skipped.items() if test.file not in explained)
        if not tests:
            return []
        suspects = tuple(sorted(comparison.changed_product))
        return [Doubt(Kind.NO_PROOF, messages.skipped_unseen(tests), paths=suspects, subjects=tests)]


async def _run_on_old_code(comparison: Comparison, parts: Mapping[str, str]) -> dict[str, CheckResult]:
    """Past linters and failing tests. Any other step that fails may be there to keep the next from running."""
    async with comparison.copy_undoing(comparison.changes) as copy:
        copy.pass_over_linters()
        copy.limit_time_by(comparison.checks)
        return {command: await copy.check(part, keep_going=True) for command, part in parts.items()}


async def _was_cut_short(baseline: CheckBaseline, comparison: Comparison, check: CheckResult) -> bool:
    if check.results:
        return bool(await _unseen(baseline, comparison, check))
    count = count_of(check)
    may_hide_tests = count is not None and (count.skipped > 0 or check.source not in baseline.counts)
    return may_hide_tests and check.source in baseline.failing


async def _unseen(baseline: CheckBaseline, comparison: Comparison, check: CheckResult) -> dict[str, TestResult]:
    """The tests of `check` that the baseline has no outcome for, although they are not the agent's own."""
    if not (check.results and check.source in baseline.failing):
        return {}
    # A file that is skipped as a whole is reported as one test without a name.
    seen = {(test.file, name) for test in baseline.seen(check.source).values() for name in (test.name, "")}
    others = {id: test for id, test in check.results.tests.items() if (test.file, test.name) not in seen}

    def old_ones(old: Suite, now: Suite) -> dict[str, TestResult]:
        def is_new(test: TestResult) -> bool:
            is_newly_defined = bool(now.definitions(test)) and not old.definitions(test)
            return is_newly_defined or comparison.changes.get(test.file) == "A"

        return {id: test for id, test in others.items() if not is_new(test)}

    return await comparison.compare_suites(old_ones)
