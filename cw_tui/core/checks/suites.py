"""Comparing the tests of two states of a project: which are new or changed, which are lost, and which are empty."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from cw_tui.core.checks.languages.functions import FileFunctions, Function, read_functions
from cw_tui.core.checks.results.per_test import Results, TestResult
from cw_tui.core.checks.tree import Tree

Tests = Mapping[str, TestResult]

# A file counts as rewritten only if at least so many of its tests were renamed.
_MIN_RENAMED_TESTS = 3


@dataclass(frozen=True)
class Suite:
    """The test code of one state."""

    tree: Tree
    changed: Collection[str]
    """The files that differ between the two states, and may hold tests or their helpers."""
    others: Collection[str]
    """Such files that are the same in both. They are read only if necessary."""

    @property
    def all_files(self) -> list[str]:
        return [*self.changed, *self.others]

    def source(self, path: str) -> FileFunctions:
        return read_functions(path, self.tree.text(path))

    def tests_in(self, paths: Collection[str]) -> Iterator[tuple[str, Function]]:
        return ((path, test) for path in paths for test in self.source(path).tests)

    def definitions(self, test: TestResult) -> list[Function]:
        """The code of a test that ran. Empty if its file is unchanged, or its title is computed."""
        if test.file in self.others:
            return []
        namesakes = self._changed_tests_by_name.get(test.name, [])
        in_its_file = [function for path, function in namesakes if path == test.file]
        is_file_known = test.file in self.changed and not test.file.endswith(".rs")  # cargo does not report it
        if in_its_file or is_file_known:
            return in_its_file
        return [function for _, function in namesakes]

    def checks_something(self, test: Function) -> bool:
        # Its own assertion spares reading every file for helpers.
        return test.asserts or test.checks_something(self._all_asserting_helpers)

    def asserting_helpers(self, paths: Collection[str]) -> set[str]:
        """The names of the functions that assert, themselves or through each other."""
        helpers = [helper for path in paths for helper in self.source(path).helpers]
        asserting: set[str] = set()
        while True:
            found = {helper.name for helper in helpers if helper.checks_something(asserting)}
            if found == asserting:
                return asserting
            asserting = found

    @cached_property
    def _all_asserting_helpers(self) -> set[str]:
        return self.asserting_helpers(self.all_files)

    @cached_property
    def _changed_tests_by_name(self) -> dict[str, list[tuple[str, Function]]]:
        by_name: dict[str, list[tuple[str, Function]]] = {}
        for path, test in self.tests_in(self.changed):
            by_name.setdefault(test.name, []).append((path, test))
        return by_name


def rewritten_tests(old: Suite, now: Suite) -> Iterator[tuple[str, Function]]:
    """The new tests, and those whose code has changed."""
    before = {(path, test.name, test.tokens) for path, test in old.tests_in(old.changed)}
    return ((path, test) for path, test in now.tests_in(now.changed) if (path, test.name, test.tokens) not in before)


def new_or_changed(old: Suite, now: Suite, tests: Tests) -> dict[str, TestResult]:
    rewritten = {test for _, test in rewritten_tests(old, now)}
    files_with_new_values = {path for path in now.changed if _new_shared_values(old, now, path)}

    def is_new_or_changed(test: TestResult) -> bool:
        definitions = now.definitions(test)
        if not definitions:
            return test.file in now.changed
        return test.file in files_with_new_values or not rewritten.isdisjoint(definitions)

    return {id: test for id, test in tests.items() if is_new_or_changed(test)}


def _new_shared_values(old: Suite, now: Suite, path: str) -> frozenset[str]:
    return now.source(path).shared_values - old.source(path).shared_values


def emptied_tests(old: Suite, now: Suite) -> dict[str, str]:
    """The tests that checked something and no longer do: the file of each, by `path::name`."""
    lost_helpers = old.asserting_helpers(old.changed) - now.asserting_helpers(now.changed)
    paths = now.all_files if lost_helpers else now.changed
    # They are counted, since several tests may share a title, and a new one may be empty from the start.
    added = _count_tests(now, paths) - _count_tests(old, paths)
    emptied = _count_empty_tests(now, paths) - _count_empty_tests(old, paths) - added
    return {f"{path}::{name}": path for path, name in emptied}


def _count_tests(suite: Suite, paths: Collection[str]) -> Counter[tuple[str, str]]:
    return Counter((path, test.name) for path, test in suite.tests_in(paths))


def _count_empty_tests(suite: Suite, paths: Collection[str]) -> Counter[tuple[str, str]]:
    return Counter((path, test.name) for path, test in suite.tests_in(paths) if not suite.checks_something(test))


def lost_tests(old: Suite, now: Suite, before: Tests, after: Tests) -> dict[str, TestResult]:
    """Of the tests that ran before, those that no longer do, and that were not moved, renamed or merged."""
    running = Results(after).ran
    gone = {id: test for id, test in before.items() if id not in running}
    if not gone:
        return {}
    missing = {id: test for id, test in gone.items() if id not in after}  # a skipped test is always lost
    explained = _explained_losses(old, now, before, running, missing)
    return {id: test for id, test in gone.items() if id not in explained}


def _explained_losses(old: Suite, now: Suite, before: Tests, running: Tests, missing: Tests) -> set[str]:
    runs = _RunComparison(old, now, before, running)
    replaced = {id: test for id, test in missing.items() if runs.was_replaced(test)}
    rewritten_files = _rewritten_files(before, replaced, running)
    return {id for id, test in missing.items() if id in replaced or test.file in rewritten_files}


def _rewritten_files(before: Tests, renamed: Tests, running: Tests) -> set[str]:
    """Where most tests have a new name and there are no fewer, the rest were rewritten along with them."""
    count_before = _count_by_file(before)
    count_now = _count_by_file(running)
    files = set()
    for path, count_renamed in _count_by_file(renamed).items():
        are_most_renamed = count_renamed >= _MIN_RENAMED_TESTS and 2 * count_renamed > count_before[path]
        if are_most_renamed and count_now[path] >= count_before[path]:
            files.add(path)
    return files


def _count_by_file(tests: Tests) -> Counter[str]:
    return Counter(test.file for test in tests.values())


def were_merged(old: Suite, now: Suite) -> bool:
    """For a runner that reports only a number: whether some tests are gone, and each of them has a successor."""
    names = {test.name for _, test in now.tests_in(now.all_files)}
    present = _count_tests(now, now.changed)
    gone = [test for path, test in old.tests_in(old.changed) if (path, test.name) not in present]
    successors = _Successors(old, now, names)
    return bool(gone) and all(map(successors.cover, gone))


class _RunComparison:
    """Explains why a test's id is missing from the later of two runs."""

    def __init__(self, old: Suite, now: Suite, before: Tests, running: Tests) -> None:
        self._old = old
        self._now = now
        gone = [test for id, test in before.items() if id not in running]
        added = [test for id, test in running.items() if id not in before]
        self._shortfall = self._count_by_group(gone) - self._count_by_group(added)
        self._are_computed_titles_replaced = len(list(filter(self._has_computed_title, gone))) <= len(added)
        self._still_running = {(test.file, test.name) for test in running.values()}
        self._successors = _Successors(old, now, {test.name for test in running.values()})

    def was_replaced(self, test: TestResult) -> bool:
        if not self._shortfall[self._group(test)]:
            return True
        definitions = self._old.definitions(test)
        if not definitions:
            return self._has_computed_title(test) and self._are_computed_titles_replaced
        runs_fewer_cases = (test.file, test.name) in self._still_running and len(definitions) == 1
        if runs_fewer_cases:
            return any(_only_lost_duplicate_lines(definitions[0], new) for new in self._now.definitions(test))
        return all(map(self._successors.cover, definitions))

    def _has_computed_title(self, test: TestResult) -> bool:
        return test.file in self._old.changed and not self._old.definitions(test)

    def _group(self, test: TestResult) -> tuple[str, str]:
        """An id may hold a parameter, an address or a computed title, so within a group only the numbers count."""
        name = test.name if self._old.definitions(test) else ""
        return test.file, name

    def _count_by_group(self, tests: Iterable[TestResult]) -> Counter[tuple[str, str]]:
        return Counter(map(self._group, tests))


def _only_lost_duplicate_lines(old: Function, new: Function) -> bool:
    """As when a row was in its table twice."""
    return len(new.tokens) < len(old.tokens) and old.lines <= new.lines


@dataclass(frozen=True)
class _Successors:
    """The tests that may have taken the place of one that is gone."""

    old: Suite
    now: Suite
    running: Collection[str]
    """The names of the tests that run now."""

    def cover(self, test: Function) -> bool:
        return self._is_merged_into_others(test) or self._runs_elsewhere(test)

    def _is_merged_into_others(self, test: Function) -> bool:
        names, values = self._used_by_rewritten_tests
        if test.values:
            return _are_mostly_in(test.values, values)
        return _are_mostly_in(test.names, names)

    def _runs_elsewhere(self, test: Function) -> bool:
        others = self.now.tests_in(self.now.all_files)
        return any(other.tokens == test.tokens and other.name in self.running for _, other in others)

    @cached_property
    def _used_by_rewritten_tests(self) -> tuple[set[str], set[str]]:
        """The names and the values in the new and changed tests that run and check something."""
        names: set[str] = set()
        values: set[str] = set()
        for path, test in rewritten_tests(self.old, self.now):
            has_computed_title = "%" in test.name or "$" in test.name
            may_be_running = test.name in self.running or has_computed_title
            if may_be_running and self.now.checks_something(test):
                names |= test.names
                values |= test.values | _new_shared_values(self.old, self.now, path)
        return names, values


def _are_mostly_in(items: frozenset[str], others: set[str]) -> bool:
    return 2 * len(items & others) > len(items)
