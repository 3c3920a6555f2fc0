"""Comparing two runs of one command on the same files, such as inside and outside the sandbox."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from cw_tui.core.checks.ecosystems.registry import TESTS, language_of
from cw_tui.core.checks.file_names import UNSEARCHED_FOLDERS
from cw_tui.core.checks.results.per_test import Results, TestOutcome
from cw_tui.core.judging.evidence import CheckResult

WHOLE_COMMAND = ""
"""Stands among the tests' ids for a failure, or a skip, that no test accounts for."""

_NO_RESULTS = Results()
# "2 pending", "Skipped: 2", or a line for each.
_SKIP = re.compile(r"(?i)(?:\b(\d{1,9}) )?\b(?:skip(?:s|ped)?|pending)\b(?:[:=] ?(\d{1,9})\b)?")


def shortfalls(check: CheckResult) -> set[str]:
    """All that did not pass, forgiven or not."""
    results = check.results or _NO_RESULTS
    found = {*results.having(TestOutcome.FAILED), *results.having(TestOutcome.SKIPPED), *results.errors}
    found_no_test = check.results is not None and not results.tests
    if _fails_by_itself(check) or found_no_test or _unnamed_skips(check):
        found.add(WHOLE_COMMAND)
    return found


def uncollected(checks: Sequence[CheckResult], files: Iterable[str]) -> set[str]:
    """The files that are named like tests, in a language whose tests ran, and that no runner has mentioned."""
    reports = [check.results for check in checks if check.results]
    mentioned = {file for report in reports for file in (*report.test_files, *report.errors)}
    languages = [language_of(file) for file in mentioned]
    test_files = (file for file in files if file in TESTS and file not in UNSEARCHED_FOLDERS)
    return {file for file in test_files if file not in mentioned and language_of(file) in languages}


def lost_in(worse: CheckResult, better: CheckResult) -> set[str]:
    """The tests that pass, or run at all, only in `better`."""
    in_worse = worse.results or _NO_RESULTS
    in_better = better.results or _NO_RESULTS
    lost = in_better.having(TestOutcome.PASSED).keys() - in_worse.having(TestOutcome.PASSED).keys()
    lost |= in_better.ran.keys() - in_worse.ran.keys()
    if _fails_by_itself(worse) and better.exit_code == 0 and not _fails_by_itself(better):
        lost.add(WHOLE_COMMAND)
    if better.exit_code == 0 and _unnamed_skips(worse) > _unnamed_skips(better):
        lost.add(WHOLE_COMMAND)
    return lost


def has_recovered(before: CheckResult, after: CheckResult) -> bool:
    return not shortfalls(before).isdisjoint(lost_in(before, after))


def _unnamed_skips(check: CheckResult) -> int:
    """Of a runner whose tests cw cannot read, by what it prints."""
    if check.results is not None:
        return 0
    return sum(int(after or before or 1) for before, after in _SKIP.findall(check.output))


def _fails_by_itself(check: CheckResult) -> bool:
    return not check.passed and not check.failed_tests
