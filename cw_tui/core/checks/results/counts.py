"""How many tests a verify command ran."""

from __future__ import annotations

import re
from dataclasses import dataclass

from cw_tui.core.checks.results.per_test import TestOutcome
from cw_tui.core.checks.results.summaries import RunnerSummary, find_summaries, reports_failures, runner_lines
from cw_tui.core.judging.evidence import CheckResult

# Only the end of a longer output may have been kept.
LONG_OUTPUT = 128 << 10
_SKIPPED = r"\b(\d+) (?:skipped|ignored|xfailed|todo)\b|\b(?:skipped|todo|expected failures)[= ](\d+)|--- SKIP"
_FAILED = r"\b(\d+) (?:failed|failing)\b|\bfail (\d+)|(?:\(|, )(?:failures|errors)=(\d+)"
# Failures that a summary counts as tests, although a green run has no such tests.
_FAILURE_THAT_IS_NO_TEST = re.compile(
    r"""\s*(?:not\ ok\ \d+\ -|✖)\ (?:/|\S+\.[cm]?[jt]sx?\b)    # node's line for a file, also for its `after` hook
      | .*"(?:before|after)\ (?:all|each)"\ hook                # mocha
      | _+\ \S+\ [(\[].*[)\]]\ _+$ | .*\b\d+\ subtests\ passed  # pytest""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Count:
    ran: int
    """Passed or failed, but not skipped."""
    failed: int
    """Of those. 0 also where the summary does not say."""
    has_failures: bool
    """According to the summary. Go prints none."""
    skipped: int
    is_whole: bool
    """False if `ran` is a sum, and some of its terms may have been cut off or are no tests."""


def count_of(check: CheckResult) -> Count | None:
    results = check.results
    if results is None:
        return count_tests(check.output)
    return Count(
        ran=len(results.ran),
        failed=len(results.having(TestOutcome.FAILED)),
        has_failures=bool(results.failures),
        skipped=len(results.having(TestOutcome.SKIPPED)),
        is_whole=True,
    )


def count_tests(output: str) -> Count | None:
    """None if the output has no summary that cw knows."""
    lines = runner_lines(output)
    summaries = find_summaries(lines)
    if not summaries:
        return None
    summary_lines = [line for summary in summaries for line in summary.lines]
    has_failures = reports_failures(summary_lines)
    is_inflated = has_failures and any(map(_FAILURE_THAT_IS_NO_TEST.match, lines))
    is_a_sum = any(len(summary.lines) > summary.format.lines_per_run for summary in summaries)
    may_be_cut = is_a_sum and len(output) >= LONG_OUTPUT
    return Count(
        ran=sum(map(_tests_run, summaries)),
        failed=_total(_FAILED, summary_lines),
        has_failures=has_failures,
        skipped=_total(_SKIPPED, summary_lines),
        is_whole=not is_inflated and not may_be_cut,
    )


def passed_and_total(check: CheckResult) -> tuple[int, int] | None:
    """None unless tests have run, and the figures are beyond doubt."""
    count = count_of(check)
    if count is None or not count.is_whole or count.ran == 0 or count.failed > count.ran:
        return None
    summary_explains_outcome = check.passed or count.failed > 0
    is_known = check.results.is_complete if check.results else summary_explains_outcome
    return (count.ran - count.failed, count.ran) if is_known else None


def has_fallen(before: int | None, now: Count | None) -> bool:
    if before is None:
        return False
    if now is None:
        return True  # the runner printed a number and now prints none: it was replaced, or ended early
    return now.is_whole and now.ran < before


def _tests_run(summary: RunnerSummary) -> int:
    counted = _total(summary.format.ran, summary.lines)
    not_run = _total(summary.format.not_run, summary.lines)
    return max(0, counted - not_run)


def _total(pattern: str, lines: list[str]) -> int:
    """A match counts as the number that it captures, or else as one."""
    total = 0
    for line in lines:
        for match in re.finditer(pattern, line):
            total += int(match[match.lastindex]) if match.lastindex else 1
    return total
