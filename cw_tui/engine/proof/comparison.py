"""Two snapshots of the agent's folder side by side, the later of which has just been verified."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.node import NODE
from cw_tui.core.checks.ecosystems.python import CONFTEST
from cw_tui.core.checks.ecosystems.registry import TESTS, language_of
from cw_tui.core.checks.results.per_test import TestOutcome, TestResult
from cw_tui.core.checks.suites import Suite
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.scratch_copy import ScratchCopy, fresh_copy
from cw_tui.engine.proof.snapshots import LoadedBaseline, TreeSnapshot, evaluate_rule
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.workspace.original import Original

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    base: LoadedBaseline
    """The baseline, which says what role each file has."""
    old: TreeSnapshot
    now: TreeSnapshot
    changes: Mapping[str, str]
    """Each path that differs, with `A`, `M` or `D`."""
    roles: Mapping[str, Role]
    """Of the changed files."""
    checks: Sequence[CheckResult]
    """The results in the agent's own folder."""
    byproducts: Collection[str]
    """The files that the verify commands write."""
    scratch_folder: Path
    runner: CheckRunner

    @property
    def commands(self) -> list[str]:
        return [check.source for check in self.checks]

    @property
    def cache_key(self) -> object:
        """Equal for equal files and commands."""
        return self.old.id, self.old.unversioned, self.now.id, self.now.unversioned, self.commands

    @cached_property
    def changed_checks(self) -> set[str]:
        """The changed files that belong to the check as a whole, except data that the commands write."""
        paths = (path for path, role in self.roles.items() if role is not Role.SOURCE or self._holds_tests(path))
        return {path for path in paths if language_of(path) or path not in self.byproducts}

    @cached_property
    def changed_product(self) -> list[str]:
        return [path for path in self.changes if path not in self.changed_checks and path not in self.byproducts]

    @cached_property
    def passing(self) -> dict[str, TestResult]:
        """The tests that pass now, by id."""
        tests: dict[str, TestResult] = {}
        for check in self.checks:
            if check.results:
                tests |= check.results.having(TestOutcome.PASSED)
        return tests

    @property
    def files_with_passing_tests(self) -> set[str]:
        return {test.file for test in self.passing.values()}

    async def evaluate(self, rule: Callable[[], T]) -> T:
        """Applies a pure rule, and loads the texts that it reads from either snapshot."""
        return await evaluate_rule(rule, self.base.snapshot, self.old, self.now)

    async def compare_suites(self, rule: Callable[[Suite, Suite], T]) -> T:
        """As `evaluate`, for a rule that takes the old tests and the new."""
        changed = {path for path in self.changes if path in CARGO.inline or self._is_test_code(path)}
        unchanged = self.base.tests - self.changes.keys()

        def apply_rule() -> T:
            old = Suite(self.old.tree, changed, unchanged)
            now = Suite(self.now.tree, changed, unchanged)
            return rule(old, now)

        return await self.evaluate(apply_rule)

    @contextlib.asynccontextmanager
    async def copy(self) -> AsyncIterator[ScratchCopy]:
        """A copy of the later snapshot. Raises OSError if it cannot be made."""
        original = Original(
            self.now.checkpoints.root,
            [self.runner.relocated(command) for command in self.commands],
            self.runner.env,
            sources=self.now.tree.ids.keys(),
            built=self.byproducts,
            scripts=self.base.layout.survey.scripts,
        )
        async with fresh_copy(original, self.runner, self.scratch_folder, self._files_with_steps()) as copy:
            yield copy

    @contextlib.asynccontextmanager
    async def copy_undoing(self, paths: Collection[str]) -> AsyncIterator[ScratchCopy]:
        """A copy in which these paths are as in the older snapshot."""
        async with self.copy() as copy:
            await copy.restore(self.old, paths)
            yield copy

    def _files_with_steps(self) -> set[str]:
        check_survey = self.base.layout.survey
        tree = self.base.snapshot.tree
        scripts = {path for path in check_survey.scripts if path.endswith(".sh") or tree.text(path).startswith("#!")}
        makefiles = {path for path, _goal in check_survey.make_goals}
        manifests = {path for path in tree if path in NODE.projects}
        return scripts | makefiles | manifests

    def _is_test_code(self, path: str) -> bool:
        is_test = self.roles[path] is Role.TEST or path in CONFTEST or self._holds_tests(path)
        return is_test and language_of(path) is not None

    def _holds_tests(self, path: str) -> bool:
        if path in TESTS:
            return True
        return any(path in check.results.test_files for check in self.checks if check.results)
