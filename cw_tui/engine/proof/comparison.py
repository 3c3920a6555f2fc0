"""Two states of the agent's folder side by side, the later of which has just been verified."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from adapters.git.files import File
from cw_tui.core.checks.discover.layout import Role
from cw_tui.core.checks.ecosystems import CARGO, FIXTURES, NODE, TESTS, language_of
from cw_tui.core.checks.results.per_test import Outcome, TestResult
from cw_tui.core.checks.suites import Suite
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.copy import Copy, fresh_copy
from cw_tui.engine.proof.sides import Origin, Side, settled
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.workspace.original import Original

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    origin: Origin
    """The baseline, which says what role each file has."""
    old: Side
    now: Side
    changes: Mapping[str, str]
    roles: Mapping[str, Role]
    """Of the changed files."""
    checks: Sequence[CheckResult]
    """The run in the agent's own tree."""
    byproducts: Collection[str]
    scratch: Path
    runner: CheckRunner

    @property
    def identity(self) -> object:
        return self.old.id, self.old.unversioned, self.now.id, self.now.unversioned

    @cached_property
    def changed_checks(self) -> set[str]:
        """The changed files that are a part of the check as a whole, less what the commands write."""
        paths = (path for path, role in self.roles.items() if role is not Role.SOURCE or self._holds_tests(path))
        return {path for path in paths if language_of(path) or path not in self.byproducts}

    @cached_property
    def changed_product(self) -> list[str]:
        return [path for path in self.changes if path not in self.changed_checks and path not in self.byproducts]

    @cached_property
    def passing(self) -> dict[str, TestResult]:
        reports = (check.results for check in self.checks if check.results)
        return {id: test for report in reports for id, test in report.having(Outcome.PASSED).items()}

    async def read(self, rule: Callable[[], T]) -> T:
        """Applies a pure rule that reads either state."""
        return await settled(rule, self.origin.side, self.old, self.now)

    async def compare_suites(self, rule: Callable[[Suite, Suite], T]) -> T:
        changed = {path for path in self.changes if path in CARGO.inline or self._is_test_code(path)}
        others = self.origin.tests - self.changes.keys()
        return await self.read(
            lambda: rule(Suite(self.old.tree, changed, others), Suite(self.now.tree, changed, others))
        )

    @contextlib.asynccontextmanager
    async def copy(self) -> AsyncIterator[Copy]:
        """Of the later state. Raises OSError if it cannot be made."""
        original = Original(
            self.now.checkpoints.root,
            [self.runner.relocated(check.source) for check in self.checks],
            self.runner.env,
            sources=self.now.tree.ids.keys(),
            built=self.byproducts,
            scripts=self.origin.layout.survey.scripts,
        )
        async with fresh_copy(original, self.runner, self.scratch, self._task_files) as copy:
            yield copy

    @contextlib.asynccontextmanager
    async def copy_undoing(self, paths: Collection[str]) -> AsyncIterator[Copy]:
        async with self.copy() as copy:
            copy.workspace.put(await files_of(self.old, paths))
            yield copy

    @property
    def _task_files(self) -> set[str]:
        survey, old = self.origin.layout.survey, self.origin.side.tree
        shells = (path for path in survey.scripts if path.endswith(".sh") or old.text(path).startswith("#!"))
        return {*shells, *(path for path, _ in survey.make_goals), *filter(NODE.projects.__contains__, old)}

    def _is_test_code(self, path: str) -> bool:
        is_test = self.roles[path] is Role.TEST or path in FIXTURES or self._holds_tests(path)
        return is_test and language_of(path) is not None

    def _holds_tests(self, path: str) -> bool:
        return path in TESTS or any(check.results and path in check.results.test_files for check in self.checks)


async def files_of(side: Side, paths: Iterable[str]) -> dict[str, File | None]:
    """For `Workspace.put`. A file too large to have been kept is left as it is."""
    known = [path for path in paths if path not in side.entries or side.entries[path].stored]
    files = await side.read(known)
    return {path: files.get(path) for path in known}
