"""Tests that were failing before a task began. It may add no failure, and one that was fixed stays fixed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from cw_tui.core.checks.results.per_test import TestOutcome
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import listed, shortened

ANY_TEST = "*"
_MISSING_MODULE = re.compile(r"""No module named ['"]([\w-]+)|Cannot find (?:module|package) ['"]([@\w][\w@/.-]*)""")
_FAILED_FETCH = re.compile(
    r"(?:missing go\.sum entry|module lookup disabled|cannot load module|no matching package named"
    r"|failed to (?:get|download|load source for dependency) `).*"
)


def forgiven_tests(checks: Iterable[CheckResult]) -> set[str]:
    return {test for check in checks if check.results for test in check.results.known}


def forgiving_only(tests: Collection[str], check: CheckResult) -> CheckResult:
    """The result of a run that forgave more than these."""
    if check.results is None:
        return check
    known = check.results.known.intersection(tests)
    if known == check.results.known:
        return check
    return replace(check, results=replace(check.results, known=known), exit_code=check.exit_code or 1)


def loads_no_test(check: CheckResult) -> bool:
    """Such a run says nothing about the code, however old its errors are."""
    results = check.results
    return results is not None and bool(results.errors) and not results.having(TestOutcome.PASSED)


def named(tests: Iterable[str], most: int = 10) -> str:
    return listed(["the whole suite" if test == "." else test for test in sorted(tests)], most, ", ")


def failed_fetch(check: CheckResult) -> str:
    """What go or cargo says of a dependency that it cannot get."""
    complaint = _FAILED_FETCH.search(_complaints(check))
    return shortened(complaint[0].strip(), 160) if complaint else ""


def missing_modules(check: CheckResult) -> set[str]:
    return {python or node for python, node in _MISSING_MODULE.findall(_complaints(check))}


def _complaints(check: CheckResult) -> str:
    errors = check.results.errors.values() if check.results else ()
    if check.passed and not errors:
        return ""
    return "\n".join([check.output, *errors])
