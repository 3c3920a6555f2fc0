"""Which tests a round has fixed, and which it has broken."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from cw_tui.core.checks.results.per_test import Results, TestOutcome


class ChangedTests(NamedTuple):
    fixed: list[str]
    broken: list[str]


def red_tests(results: Results) -> list[str]:
    """With the known failures, and with the files that had a failure outside any test."""
    return [*results.having(TestOutcome.FAILED), *results.errors]


def changed_tests(red_before: Collection[str], results: Results) -> ChangedTests:
    """A test that was deleted or skipped is not fixed."""

    def passes(id: str) -> bool:
        if id in results.tests:
            return results.tests[id].outcome is TestOutcome.PASSED
        return id in results.test_files and id not in results.errors

    was_red = set(red_before)
    return ChangedTests(
        fixed=list(filter(passes, red_before)),
        broken=[id for id in red_tests(results) if id not in was_red],
    )
