"""Grading a change: does any check tell it from the code before it?"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cw_tui.core.checks.ecosystems import SETUP
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.suites import new_or_changed
from cw_tui.core.checks.tree import within
from cw_tui.core.judging.grades import Grade
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.record import Mark
from cw_tui.engine.proof.states import States


class Graded(NamedTuple):
    grade: Grade | None
    """None while the change has broken a check."""
    proofs: Sequence[str] = ()
    """The tests and commands that fail without the change."""


async def grade_change(states: States, comparison: Comparison, mark: Mark, *, may_copy: bool) -> Graded:
    """Of work that has changed files since the mark."""
    tests, commands = await _turned_green(comparison, mark)
    if (tests or commands) and (not may_copy or await _are_still_red(comparison, tests, commands)):
        return Graded(Grade.PROVEN, sorted(tests) or _quoted(comparison, commands))
    if not all(check.passed for check in comparison.checks):
        return Graded(None if mark.has_new_failures(comparison.checks) else Grade.CHECKED)
    if may_copy:
        own_manifests = frozenset(filter(SETUP.__contains__, comparison.changes if mark.could_not_run else ()))
        with contextlib.suppress(OSError):  # without a copy, nothing is proven
            difference = await states.difference(comparison, own_manifests)
            if proofs := sorted(difference.telling) or _quoted(comparison, difference.commands):
                return Graded(Grade.PROVEN, proofs)
    return Graded(Grade.CHECKED)


async def _turned_green(comparison: Comparison, mark: Mark) -> tuple[dict[str, TestResult], set[str]]:
    """The tests, or else the commands, that were red, and that pass with no change of their own."""
    red = set(mark.red_tests)
    tests = {
        id: test
        for id, test in comparison.passing.items()
        if id in red or any(within(test.file, place) for place in mark.not_loaded)
    }
    has_changed_support = comparison.changed_checks - {test.file for test in comparison.passing.values()}
    if tests and not has_changed_support:
        changed = await comparison.compare_suites(lambda old, now: new_or_changed(old, now, tests))
        return {id: test for id, test in tests.items() if id not in changed}, set()
    if comparison.changed_checks:
        return {}, set()
    were_red = set(mark.red_commands) - set(mark.could_not_run)
    return {}, {check.source for check in comparison.checks if check.passed} & were_red


async def _are_still_red(comparison: Comparison, tests: Mapping[str, TestResult], commands: Collection[str]) -> bool:
    """Without the change. They may have been red for another reason, such as a package that was not installed."""
    with contextlib.suppress(OSError):
        async with comparison.copy_undoing(comparison.changes) as copy:
            for check in comparison.checks:
                before = await copy.check(check.source, only=tests or None)
                if not before.passed and (tests or check.source in commands):
                    return True
    return False


def _quoted(comparison: Comparison, commands: Collection[str]) -> list[str]:
    return [f"`{check.command}`" for check in comparison.checks if check.source in commands]
