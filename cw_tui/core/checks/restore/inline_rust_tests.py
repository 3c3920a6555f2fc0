"""Restoring the tests inside Rust's product code, which may have moved to another file along with that code."""

from __future__ import annotations

from collections import Counter
from functools import cached_property, partial

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.registry import TESTS
from cw_tui.core.checks.languages.rust import (
    helpers_differ,
    rust_function_names,
    rust_tests,
    with_old_rust_tests,
    with_old_test_modules,
)
from cw_tui.core.checks.restore.changes import AgentWork
from cw_tui.core.checks.tree import folder_of, resolve


class InlineRustTests:
    def __init__(self, work: AgentWork) -> None:
        self._work = work
        self._old = work.old
        self._now = work.now

    def restore(self, path: str, old: str, new: str) -> str:
        """Tests that moved to another file unchanged are left there."""
        merged = with_old_test_modules(old, new, partial(self._has_test_file, path))
        old = self._inherited_texts.get(path, old)
        tests = rust_tests(old)
        if not tests:
            return merged
        if self._has_lost_any(tests):
            return with_old_rust_tests(old, merged)
        are_all_still_here = tests <= rust_tests(merged)
        if are_all_still_here and helpers_differ(old, merged):
            return with_old_rust_tests(old, merged)
        return merged

    def _has_test_file(self, parent: str, module: str) -> bool:
        """Whether the old file of a test module is in the proof's copy."""
        folders = (folder_of(parent), parent.removesuffix(".rs"))
        files = [resolve(folder, name) for folder in folders for name in (f"{module}.rs", f"{module}/mod.rs")]
        return any(self._is_in_copy(file) for file in files if file in self._old)

    def _is_in_copy(self, old_file: str) -> bool:
        """It is still there, or is restored because its tests did not just move."""
        if old_file in self._now:
            return True
        return old_file in TESTS and self._has_lost_any(rust_tests(self._old.text(old_file)))

    def _has_lost_any(self, tests: Counter[str]) -> bool:
        return not self._lost_tests.isdisjoint(tests)

    @cached_property
    def _lost_tests(self) -> set[str]:
        """The tests that are in no file any more. They are counted, since two modules may have identical tests."""
        balance: Counter[str] = Counter()
        for path in CARGO.code.select(self._work.changes):
            balance.update(rust_tests(self._old.text(path)))
            balance.subtract(rust_tests(self._now.text(path)))
        return {test for test, missing in balance.items() if missing > 0}

    @cached_property
    def _inherited_texts(self) -> dict[str, str]:
        """For each file that took over the functions of a deleted one: the deleted text, whose tests it must pass."""
        sources = CARGO.code.select(self._work.changed_code(Role.SOURCE))
        functions_by_file = {path: rust_function_names(self._now.text(path)) for path in sources if path in self._now}
        deleted_texts = [self._old.text(path) for path in sources if path not in self._now]
        inherited = {}
        for text in filter(rust_tests, deleted_texts):
            successor = _file_with_most_of(rust_function_names(text), functions_by_file)
            if successor and not rust_tests(self._old.text(successor)):
                inherited[successor] = text
        return inherited


def _file_with_most_of(functions: set[str], functions_by_file: dict[str, set[str]]) -> str | None:
    shared = {path: len(functions & names) for path, names in functions_by_file.items()}
    if not any(shared.values()):
        return None
    return max(shared, key=lambda path: shared[path])
