"""Grading a change: does any check tell it from the code before it?"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from cw_tui.core.checks.ecosystems import SETUP
from cw_tui.core.checks.suites import new_or_changed
from cw_tui.core.checks.tree import within
from cw_tui.core.grades import Grade
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.record import Mark
from cw_tui.engine.proof.states import States


class Graded(NamedTuple):
    grade: Grade | None
    """None while a check fails and nothing is proven."""
    proofs: Sequence[str] = ()
    """The tests and commands that fail without the change."""


async def grade_change(states: States, comparison: Comparison, mark: Mark, *, may_copy: bool) -> Graded:
    """Of work that has changed files since the mark."""
    if proofs := await _turned_green(comparison, mark):
        return Graded(Grade.PROVEN, proofs)
    if not all(check.passed for check in comparison.checks):
        return Graded(None)
    if may_copy:
        own_manifests = frozenset(filter(SETUP.__contains__, comparison.changes if mark.could_not_run else ()))
        with contextlib.suppress(OSError):  # without a copy, nothing is proven
            difference = await states.difference(comparison, own_manifests)
            commands = [f"`{check.command}`" for check in comparison.checks if check.source in difference.commands]
            if proofs := sorted(difference.telling) or commands:
                return Graded(Grade.PROVEN, proofs)
    return Graded(Grade.CHECKED)


async def _turned_green(comparison: Comparison, mark: Mark) -> list[str]:
    """The checks that were red, and that pass with no change of their own."""
    red = set(mark.red_tests)
    tests = {
        id: test
        for id, test in comparison.passing.items()
        if id in red or any(within(test.file, place) for place in mark.not_loaded)
    }
    has_changed_support = comparison.changed_checks - {test.file for test in comparison.passing.values()}
    if tests and not has_changed_support:
        changed = await comparison.compare_suites(lambda old, now: new_or_changed(old, now, tests))
        return sorted(tests.keys() - changed.keys())
    if comparison.changed_checks:
        return []
    were_red = set(mark.red_commands) - set(mark.could_not_run)
    return [f"`{check.command}`" for check in comparison.checks if check.passed and check.source in were_red]
