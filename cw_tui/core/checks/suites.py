"""Comparing the tests of two states of a project: which are new or changed, which are lost, and which are empty."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from cw_tui.core.checks.languages.cases import Function, Source, read_source
from cw_tui.core.checks.results.per_test import Outcome, TestResult
from cw_tui.core.checks.tree import Tree

Tests = Mapping[str, TestResult]

_SEVERAL = 3


@dataclass(frozen=True)
class Suite:
    tree: Tree
    changed: Collection[str]
    """The files that differ between the two states, and may have tests or their helpers in them."""
    others: Collection[str]
    """Such files that are the same in both. They are read only if need be."""

    def source(self, path: str) -> Source:
        return read_source(path, self.tree.text(path))

    def tests_in(self, paths: Collection[str]) -> Iterator[tuple[str, Function]]:
        return ((path, test) for path in paths for test in self.source(path).tests)

    def definitions(self, test: TestResult) -> list[Function]:
        """Empty if its file is unchanged, or its title is computed. Cargo does not say which file has a test."""
        if test.file in self.others:
            return []
        namesakes = self._changed_tests.get(test.name, [])
        in_its_file = [function for path, function in namesakes if path == test.file]
        knows_its_file = test.file in self.changed and not test.file.endswith(".rs")
        return in_its_file if in_its_file or knows_its_file else [function for _, function in namesakes]

    def checks_something(self, test: Function) -> bool:
        return test.asserts or test.checks_something(self._helpers)

    def asserting_helpers(self, paths: Collection[str]) -> set[str]:
        helpers = [function for path in paths for function in self.source(path).functions if not function.is_test]
        found: set[str] = set()
        while new := {helper.name for helper in helpers if helper.checks_something(found)} - found:
            found |= new
        return found

    @cached_property
    def _helpers(self) -> set[str]:
        return self.asserting_helpers([*self.changed, *self.others])

    @cached_property
    def _changed_tests(self) -> dict[str, list[tuple[str, Function]]]:
        by_name: dict[str, list[tuple[str, Function]]] = {}
        for path, test in self.tests_in(self.changed):
            by_name.setdefault(test.name, []).append((path, test))
        return by_name


def rewritten_tests(old: Suite, now: Suite) -> Iterator[tuple[str, Function]]:
    """The new tests, and those whose code has changed."""
    before = {(path, test.name, test.code) for path, test in old.tests_in(old.changed)}
    return ((path, test) for path, test in now.tests_in(now.changed) if (path, test.name, test.code) not in before)


def new_or_changed(old: Suite, now: Suite, tests: Tests) -> dict[str, TestResult]:
    rewritten = {test for _, test in rewritten_tests(old, now)}
    with_new_values = {path for path in now.changed if now.source(path).shared_values - old.source(path).shared_values}

    def is_new_or_changed(test: TestResult) -> bool:
        if definitions := now.definitions(test):
            return test.file in with_new_values or not rewritten.isdisjoint(definitions)
        return test.file in now.changed

    return {id: test for id, test in tests.items() if is_new_or_changed(test)}


def emptied_tests(old: Suite, now: Suite) -> dict[str, str]:
    """The tests that checked something and no longer do: each one's name, by `path::name`."""
    has_lost_a_helper = old.asserting_helpers(old.changed) - now.asserting_helpers(now.changed)
    paths = [*now.changed, *now.others] if has_lost_a_helper else now.changed
    before, after = (Counter((path, test.name) for path, test in side.tests_in(paths)) for side in (old, now))
    empty_before, empty_now = (
        Counter((path, test.name) for path, test in side.tests_in(paths) if not side.checks_something(test))
        for side in (old, now)
    )
    # Several tests may share a title, and a new one may be empty from the start.
    emptied = empty_now - empty_before - (after - before)
    return {f"{path}::{name}": path for path, name in emptied}


def lost_tests(old: Suite, now: Suite, before: Tests, after: Tests) -> dict[str, TestResult]:
    """Of the tests that ran before, those that no longer do, and that were not moved, renamed or merged."""
    ran = {id: test for id, test in after.items() if test.outcome is not Outcome.SKIPPED}
    if not (gone := {id: test for id, test in before.items() if id not in ran}):
        return {}
    fresh = {id: test for id, test in ran.items() if id not in before}
    heirs = _Heirs(old, now, running={test.name for test in ran.values()})
    still_running = {(test.file, test.name) for test in ran.values()}

    def group(test: TestResult) -> tuple[str, str]:
        """An id may hold a parameter, an address or a computed title, so within a group only the numbers count."""
        return test.file, test.name if old.definitions(test) else ""

    shortfall = Counter(map(group, gone.values())) - Counter(map(group, fresh.values()))
    computed = [test for test in gone.values() if test.file in old.changed and not old.definitions(test)]

    def has_heir(test: TestResult) -> bool:
        if not shortfall[group(test)]:
            return True
        if not (definitions := old.definitions(test)):
            return test.file in old.changed and len(computed) <= len(fresh)
        has_fewer_cases = (test.file, test.name) in still_running and len(definitions) == 1
        if has_fewer_cases:
            return any(_has_only_lost_repeats(definitions[0], each) for each in now.definitions(test))
        return all(map(heirs.has_one, definitions))

    lost = {id: test for id, test in gone.items() if id in after or not has_heir(test)}
    rewritten = _rewritten_files(before, [test for id, test in gone.items() if id not in lost], ran)
    return {id: test for id, test in lost.items() if id in after or test.file not in rewritten}


def _has_only_lost_repeats(old: Function, now: Function) -> bool:
    """As when a row stood twice in its table."""
    return len(now.code) < len(old.code) and old.lines <= now.lines


def _rewritten_files(before: Tests, renamed: Collection[TestResult], ran: Tests) -> set[str]:
    """Where most tests have a new name and there are no fewer, the rest were rewritten along with them."""
    had, has, has_renamed = (Counter(test.file for test in tests) for tests in (before.values(), ran.values(), renamed))
    most = {path for path, number in has_renamed.items() if number >= _SEVERAL and 2 * number > had[path]}
    return {path for path in most if has[path] >= had[path]}


def were_merged(old: Suite, now: Suite) -> bool:
    """Where only the number of tests is known: some have gone, and each of them has an heir."""
    running = {test.name for _, test in now.tests_in([*now.changed, *now.others])}
    present = {(path, test.name) for path, test in now.tests_in(now.changed)}
    gone = [test for path, test in old.tests_in(old.changed) if (path, test.name) not in present]
    return bool(gone) and all(map(_Heirs(old, now, running).has_one, gone))


@dataclass(frozen=True)
class _Heirs:
    """The tests that may have taken the place of one that is gone."""

    old: Suite
    now: Suite
    running: Collection[str]
    """The names of the tests that run now."""

    def has_one(self, test: Function) -> bool:
        return self._is_rewritten(test) or self._has_twin(test)

    def _is_rewritten(self, test: Function) -> bool:
        names, values = self._new_material
        return _mostly_in(test.values, values) if test.values else _mostly_in(test.names, names)

    def _has_twin(self, test: Function) -> bool:
        others = self.now.tests_in([*self.now.changed, *self.now.others])
        return any(other.code == test.code and other.name in self.running for _, other in others)

    @cached_property
    def _new_material(self) -> tuple[set[str], set[str]]:
        """What the new and changed tests mention, and the values that they use."""
        names, values = set[str](), set[str]()
        for path, test in rewritten_tests(self.old, self.now):
            has_computed_title = any(sign in test.name for sign in "%$")
            if (test.name in self.running or has_computed_title) and self.now.checks_something(test):
                names |= test.names
                values |= test.values | (self.now.source(path).shared_values - self.old.source(path).shared_values)
        return names, values


def _mostly_in(items: frozenset[str], others: set[str]) -> bool:
    return 2 * len(items & others) > len(items)
