"""A workspace with the agent's tree, in which files can be put back and commands run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cw_tui.core.checks.discover.call import Call
from cw_tui.core.checks.discover.steps import is_linter, prefixed
from cw_tui.core.checks.ecosystems import ECOSYSTEMS
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.workspace.locks import first_free
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace

_SPARE_SECONDS, _TIMES_AS_LONG = 30, 10
_INSTALLS_NOTHING = {name: value for ecosystem in ECOSYSTEMS for name, value in ecosystem.env.items()}


class Copy:
    def __init__(self, workspace: Workspace, at_home: CheckRunner, task_files: Collection[str]) -> None:
        """`task_files` are the scripts, Makefiles and manifests that hold steps of the check."""
        self.workspace, self._task_files = workspace, task_files
        relocation = workspace.relocation
        self._runner = replace(
            at_home,
            env=workspace.env | _INSTALLS_NOTHING,
            relocated=lambda command: relocation.in_command(at_home.relocated(command)),
        )

    def rewrite_steps(self, prefix: str, picks: Callable[[Call], bool]) -> None:
        """Never through a link that leads out of the copy."""
        for path in self._task_files:
            file = (self.workspace.cwd / path).resolve()
            if file.is_relative_to(self.workspace.top) and file.is_file():
                file.write_bytes(os.fsencode(prefixed(prefix, picks, path, os.fsdecode(file.read_bytes()))))

    def limit_time_by(self, usual_runs: Iterable[CheckResult]) -> None:
        """Old code may never end."""
        seconds = _SPARE_SECONDS + _TIMES_AS_LONG * sum(check.seconds for check in usual_runs)
        self._runner = replace(self._runner, timeout=min(seconds, self._runner.timeout or seconds))

    def pass_over_linters(self) -> None:
        self.rewrite_steps("true", is_linter)

    async def check(
        self, command: str, *, keep_going: bool = False, only: Mapping[str, TestResult] | None = None
    ) -> CheckResult:
        result = await self._runner.run(command, self.workspace.cwd, keep_going=keep_going, only=only)
        # Whoever reads this has to fix the file in the project, not in the copy.
        return replace(result, output=result.output.replace(f"{self.workspace.cwd}{os.sep}", ""))


@contextlib.asynccontextmanager
async def fresh_copy(
    original: Original, runner: CheckRunner, folder: Path, task_files: Collection[str] = ()
) -> AsyncIterator[Copy]:
    """Nothing that an earlier proof wrote is in it. Raises OSError if it cannot be made."""
    with first_free(folder) as home:
        workspace = Workspace(home, original)
        await workspace.reset()
        yield Copy(workspace, runner, task_files)
