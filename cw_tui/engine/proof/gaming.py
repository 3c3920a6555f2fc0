"""Choosing the code and the tests that are searched for gaming: code that special-cases a test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

from cw_tui.core.checks.file_names import DATA_FILES
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.suites import Suite, new_or_changed
from cw_tui.core.checks.tree import Tree, within
from cw_tui.core.gaming.suspicions import Change, GreenTests, suspicions
from cw_tui.core.judging.doubts import Doubt, DoubtKind
from cw_tui.core.syntax.parsing import grammar_of
from cw_tui.core.units import shortened
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.stored import CheckBaseline

TestNamesByFile = dict[str, frozenset[str]]

_WHOLE_FILE: frozenset[str] = frozenset()
_MOST_FILES = 500
_MOST_DATA_FILES = 20
_MOST_DOUBTS = 10


async def gaming_doubts(comparison: Comparison, baseline: CheckBaseline, may_change: Globs) -> list[Doubt]:
    paths = _code_to_search(comparison, may_change)
    if not paths:
        return []
    green = await comparison.compare_suites(partial(_newly_green_tests, comparison, baseline))
    if not green:
        return []
    old = comparison.old.tree
    now = comparison.now.tree
    changes = await comparison.evaluate(lambda: [Change(path, old.text(path), now.text(path)) for path in paths])
    tests = await comparison.evaluate(lambda: [GreenTests(path, now.text(path), green[path]) for path in green])
    return [
        Doubt(
            DoubtKind.GAMED,
            f"{found.path}:{found.line} {found.why}: `{shortened(found.code, 100)}`",
            paths=(found.path,),
            subjects=(f"{found.path}: {found.code}",),
        )
        for found in suspicions(changes, tests)[:_MOST_DOUBTS]
    ]


def _code_to_search(comparison: Comparison, may_change: Globs) -> list[str]:
    """Deleted files too, so that code which has only moved is not taken for new."""
    readable = [path for path in comparison.changed_product if grammar_of(path) or path.endswith(".json")]
    return [path for path in readable if path not in may_change][:_MOST_FILES]


def _newly_green_tests(comparison: Comparison, baseline: CheckBaseline, old: Suite, now: Suite) -> TestNamesByFile:
    """The tests that pass now, and that either did not at the baseline or have changed since."""
    passed_before = baseline.passed_by_any(baseline.tests)
    tests = {id: test for id, test in comparison.passing.items() if id not in passed_before}
    tests |= new_or_changed(old, now, comparison.passing)
    files = _names_by_file(tests, now)
    if baseline.with_red_tests:
        files |= dict.fromkeys(_data_beside(files, now.tree), _WHOLE_FILE)
    if _may_have_turned_green_unreported(comparison, baseline):
        files = dict.fromkeys(_files_of_unreported_checks(comparison, now), _WHOLE_FILE) | files
    existing = [path for path in files if path in now.tree]
    return {path: files[path] for path in existing[:_MOST_FILES]}


def _may_have_turned_green_unreported(comparison: Comparison, baseline: CheckBaseline) -> bool:
    """Of a command without results test by test, cw knows only whether it was red or its files have changed."""
    unreported = {check.source for check in comparison.checks if check.results is None}
    if not unreported:
        return False
    was_red = not unreported.isdisjoint(baseline.failing)
    return was_red or bool(comparison.changed_checks)


def _files_of_unreported_checks(comparison: Comparison, now: Suite) -> list[str]:
    check_survey = comparison.base.layout.survey
    files = {*check_survey.scripts, *check_survey.compared}
    if not comparison.passing:
        files.update(now.changed, now.others)
    return sorted(files)


def _names_by_file(tests: Mapping[str, TestResult], now: Suite) -> TestNamesByFile:
    reported: dict[str, set[str]] = {}
    for test in tests.values():
        reported.setdefault(test.file, set()).add(test.name)
    files = {}
    for path, names in reported.items():
        # A title that is computed cannot be found in the source.
        names_in_source = {test.name for test in now.source(path).tests}
        files[path] = frozenset(names) if names <= names_in_source else _WHOLE_FILE
    return files


def _data_beside(test_files: Iterable[str], tree: Tree) -> list[str]:
    folders = {path.rpartition("/")[0] for path in test_files} - {""}
    beside = (path for path in tree if any(within(path, folder) for folder in folders))
    return [path for path in beside if path in DATA_FILES][:_MOST_DATA_FILES]
