"""Following the failing tests from round to round."""

from __future__ import annotations

from collections.abc import Sequence

from cw_tui.core.checks.results.changes import ChangedTests, changed_tests, red_tests
from cw_tui.core.checks.results.per_test import TestOutcome
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.assignment.progress import Trail

# The trail is stored several times a round. Of more failures than this, none is named as new.
MOST_RED_TESTS = 500


def follow_red_tests(
    trail: Trail, checks: Sequence[CheckResult], baseline: Baseline, *, after_turn: bool
) -> ChangedTests | None:
    """None if no runner has reported. A round that is judged again is still held against the round before it."""
    if after_turn:
        trail.red_before = dict(trail.red)
    reports = [(check, check.results) for check in checks if check.results and check.results.is_complete]
    if not reports:
        return None
    fixed = []
    broken = []
    for check, results in reports:
        before = trail.red_before.get(check.command)
        if before is None:
            before = _red_at_start(baseline, check)
        changed = changed_tests(before, results)
        fixed += changed.fixed
        if len(before) < MOST_RED_TESTS:
            broken += changed.broken
        trail.red[check.command] = red_tests(results)[:MOST_RED_TESTS]
    return ChangedTests(list(dict.fromkeys(fixed)), list(dict.fromkeys(broken)))


def _red_at_start(baseline: Baseline, check: CheckResult) -> list[str]:
    tests = baseline.tests.tests.get(check.source, {})
    failed = [id for id, test in tests.items() if test.outcome is TestOutcome.FAILED]
    return [*failed, *baseline.mark.not_loaded]
