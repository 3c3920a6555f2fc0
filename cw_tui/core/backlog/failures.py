"""Tests that were failing before a task began. It may add no failure, and one that was fixed stays fixed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from cw_tui.core.judging.evidence import CheckResult

ANY_TEST = "*"
_MISSING_MODULE = re.compile(r"""No module named ['"]([\w-]+)|Cannot find (?:module|package) ['"]([@\w][\w@/.-]*)""")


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


def missing_modules(check: CheckResult) -> set[str]:
    errors = check.results.errors.values() if check.results else ()
    if check.passed and not errors:
        return set()
    text = "\n".join([check.output, *errors])
    return {python or node for python, node in _MISSING_MODULE.findall(text)}
