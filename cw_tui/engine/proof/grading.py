"""Grading a change: does any check fail without it?"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.suites import new_or_changed
from cw_tui.core.checks.tree import within
from cw_tui.core.judging.grades import Grade
from cw_tui.engine.proof.comparer import Comparer
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.old_code import manifests_among
from cw_tui.engine.proof.stored import GradeMark


class Graded(NamedTuple):
    grade: Grade | None
    """None while the change has broken a check."""
    proofs: Sequence[str] = ()
    """The tests and commands that fail without the change."""


async def grade_change(comparer: Comparer, comparison: Comparison, mark: GradeMark, *, may_copy: bool) -> Graded:
    """Grades work that has changed files since the mark. Without `may_copy`, nothing is run."""
    proofs = await _checks_turned_green(comparison, mark, may_copy=may_copy)
    if proofs:
        return Graded(Grade.PROVEN, proofs)
    if not all(check.passed for check in comparison.checks):
        return Graded(None if mark.has_new_failures(comparison.checks) else Grade.CHECKED)
    if may_copy:
        proofs = await _new_checks_failing_on_old_code(comparer, comparison, mark)
        if proofs:
            return Graded(Grade.PROVEN, proofs)
    return Graded(Grade.CHECKED)


async def _checks_turned_green(comparison: Comparison, mark: GradeMark, *, may_copy: bool) -> list[str]:
    """The tests, or else the commands, that were red at the mark and pass now, although they have not changed."""
    tests = _passing_tests_that_were_red(comparison, mark)
    has_changed_helpers = bool(comparison.changed_checks - comparison.files_with_passing_tests)
    commands: set[str] = set()
    if tests and not has_changed_helpers:
        tests = await _unchanged(tests, comparison)
    else:
        tests = {}
        commands = _commands_turned_green(comparison, mark)
    if not (tests or commands):
        return []
    if may_copy and not await _fail_without_the_change(comparison, tests, commands):
        return []
    return _describe(comparison, tests, commands)


def _passing_tests_that_were_red(comparison: Comparison, mark: GradeMark) -> dict[str, TestResult]:
    failed = set(mark.red_tests)

    def did_not_load(test: TestResult) -> bool:
        return any(within(test.file, place) for place in mark.not_loaded)

    return {id: test for id, test in comparison.passing.items() if id in failed or did_not_load(test)}


async def _unchanged(tests: Mapping[str, TestResult], comparison: Comparison) -> dict[str, TestResult]:
    changed = await comparison.compare_suites(lambda old, now: new_or_changed(old, now, tests))
    return {id: test for id, test in tests.items() if id not in changed}


def _commands_turned_green(comparison: Comparison, mark: GradeMark) -> set[str]:
    if comparison.changed_checks:
        return set()
    were_red = set(mark.red_commands) - set(mark.could_not_run)
    return were_red & {check.source for check in comparison.checks if check.passed}


async def _fail_without_the_change(
    comparison: Comparison, tests: Mapping[str, TestResult], commands: Collection[str]
) -> bool:
    """They may have been red for another reason, such as a package that was not installed."""
    with contextlib.suppress(OSError):
        async with comparison.copy_undoing(comparison.changes) as copy:
            for command in comparison.commands:
                result = await copy.run(command, only=tests or None)
                is_relevant = bool(tests) or command in commands
                if is_relevant and not result.passed:
                    return True
    return False


async def _new_checks_failing_on_old_code(comparer: Comparer, comparison: Comparison, mark: GradeMark) -> list[str]:
    # Where a command could not run, the agent has had to set the check up, and the old code needs that too.
    own_manifests = manifests_among(comparison.changes if mark.could_not_run else ())
    try:
        failures = await comparer.failures_on_old_code(comparison, own_manifests)
    except OSError:  # without a copy, nothing is proven
        return []
    return _describe(comparison, failures.meaningful_tests, failures.commands)


def _describe(comparison: Comparison, tests: Collection[str], commands: Collection[str]) -> list[str]:
    if tests:
        return sorted(tests)
    return [f"`{check.command}`" for check in comparison.checks if check.source in commands]
