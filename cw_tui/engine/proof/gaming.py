"""Choosing the code and the tests that are searched for gaming."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.ecosystems import DATA
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.suites import Suite, new_or_changed
from cw_tui.core.checks.tree import Tree, within
from cw_tui.core.gaming.suspicions import Change, GreenTests, suspicions
from cw_tui.core.judging.doubts import Doubt, Kind
from cw_tui.core.syntax.parsing import grammar_of
from cw_tui.core.units import shortened
from cw_tui.engine.proof.comparison import Comparison
from cw_tui.engine.proof.record import CheckBaseline

MOST_FILES = 500
_MOST_DATA_FILES = 20
_MOST_NAMED = 10


async def gaming_doubts(comparison: Comparison, baseline: CheckBaseline, may_change: Globs) -> list[Doubt]:
    readable = (path for path in comparison.changed_product if grammar_of(path) or path.endswith(".json"))
    # Deleted files too, so that code which has only moved is not taken for new.
    paths = [path for path in readable if path not in may_change][:MOST_FILES]
    green = await comparison.compare_suites(partial(_turned_green, comparison, baseline)) if paths else {}
    if not green:
        return []
    old, now = comparison.old.tree, comparison.now.tree
    changes = await comparison.read(lambda: [Change(path, old.text(path), now.text(path)) for path in paths])
    tests = await comparison.read(lambda: [GreenTests(path, now.text(path), names) for path, names in green.items()])
    return [
        Doubt(
            Kind.GAMED,
            f"{each.path}:{each.line} {each.why}: `{shortened(each.code, 100)}`",
            paths=(each.path,),
            subjects=(f"{each.path}: {each.code}",),
        )
        for each in suspicions(changes, tests)[:_MOST_NAMED]
    ]


def _turned_green(comparison: Comparison, baseline: CheckBaseline, old: Suite, now: Suite) -> dict[str, frozenset[str]]:
    """Each file with the names of its tests that have; none stands for the whole file."""
    passed = {id for command in baseline.tests for id in baseline.passed(command)}
    tests = {id: test for id, test in comparison.passing.items() if id not in passed}
    tests |= new_or_changed(old, now, comparison.passing)
    files = _by_file(tests, now)
    if baseline.with_red_tests:
        files |= dict.fromkeys(_data_beside(files, now.tree), frozenset())
    unreported = [check.source for check in comparison.checks if check.results is None]
    if set(unreported) & set(baseline.failing) or (unreported and comparison.changed_checks):
        survey = comparison.origin.layout.survey
        whole = {*survey.scripts, *survey.compared, *(() if comparison.passing else (*now.changed, *now.others))}
        files = dict.fromkeys(sorted(whole), frozenset[str]()) | files
    return {path: files[path] for path in list(filter(now.tree.__contains__, files))[:MOST_FILES]}


def _by_file(tests: Mapping[str, TestResult], now: Suite) -> dict[str, frozenset[str]]:
    names: dict[str, set[str]] = {}
    for test in tests.values():
        names.setdefault(test.file, set()).add(test.name)
    # A title that is computed cannot be found in the source.
    return {
        path: frozenset(own if own <= {test.name for test in now.source(path).tests} else ())
        for path, own in names.items()
    }


def _data_beside(tests: Mapping[str, object], tree: Tree) -> list[str]:
    folders = {path.rpartition("/")[0] for path in tests} - {""}
    data = (path for path in tree if any(within(path, folder) for folder in folders) and path in DATA)
    return list(data)[:_MOST_DATA_FILES]
