"""A throwaway workspace with the agent's files, in which old files can be restored and commands run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS
from cw_tui.core.checks.results.per_test import TestResult
from cw_tui.core.checks.shell.call import ShellCall
from cw_tui.core.checks.shell.steps import is_linter, prefix_steps
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.engine.proof.snapshots import TreeSnapshot
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.workspace.locks import first_free
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace

_SPARE_SECONDS = 30
_TIMES_AS_LONG = 10
_NO_INSTALL_ENV = {name: value for ecosystem in ECOSYSTEMS for name, value in ecosystem.env.items()}


class ScratchCopy:
    def __init__(self, workspace: Workspace, usual_runner: CheckRunner, files_with_steps: Collection[str]) -> None:
        """`files_with_steps` are the scripts, Makefiles and manifests that hold steps of the check."""
        self.workspace = workspace
        self._files_with_steps = files_with_steps
        relocation = workspace.relocation
        sandbox = usual_runner.sandbox
        self._runner = replace(
            usual_runner,
            env=workspace.env | _NO_INSTALL_ENV,
            relocated=lambda command: relocation.in_command(usual_runner.relocated(command)),
            sandbox=replace(sandbox, area=workspace.area_from(sandbox.area), guards_settings=False)
            if sandbox
            else None,
        )

    async def restore(self, snapshot: TreeSnapshot, paths: Iterable[str]) -> None:
        """Makes these paths as they are in the snapshot."""
        self.workspace.write_files(await snapshot.files_to_restore(paths))

    def remove(self, paths: Iterable[str]) -> None:
        self.workspace.write_files(dict.fromkeys(paths))

    def prefix_steps(self, prefix: str, is_chosen: Callable[[ShellCall], bool]) -> None:
        """Puts a program in front of the chosen steps. It never writes through a link that leads out of the copy."""
        for path in self._files_with_steps:
            file = (self.workspace.cwd / path).resolve()
            if file.is_relative_to(self.workspace.top) and file.is_file():
                text = os.fsdecode(file.read_bytes())
                file.write_bytes(os.fsencode(prefix_steps(prefix, is_chosen, path, text)))

    def skip_linters(self) -> None:
        self.prefix_steps("true", is_linter)

    def limit_time_by(self, usual_runs: Iterable[CheckResult]) -> None:
        """Old code may never end."""
        seconds = _SPARE_SECONDS + _TIMES_AS_LONG * sum(check.seconds for check in usual_runs)
        if self._runner.timeout:
            seconds = min(seconds, self._runner.timeout)
        self._runner = replace(self._runner, timeout=seconds)

    async def run(
        self, command: str, *, keep_going: bool = False, only: Mapping[str, TestResult] | None = None
    ) -> CheckResult:
        result = await self._runner.run(command, self.workspace.cwd, keep_going=keep_going, only=only)
        # Whoever reads this has to fix the file in the project, not in the copy.
        output = result.output.replace(f"{self.workspace.cwd}{os.sep}", "")
        return replace(result, output=output)

    async def passes(self, commands: Iterable[str]) -> bool:
        """Stops at the first command that fails."""
        for command in commands:
            result = await self.run(command)
            if not result.passed:
                return False
        return True


@contextlib.asynccontextmanager
async def fresh_copy(
    original: Original, runner: CheckRunner, folder: Path, files_with_steps: Collection[str]
) -> AsyncIterator[ScratchCopy]:
    """Nothing that an earlier proof wrote is in it. Raises OSError if it cannot be made."""
    if runner.sandbox:
        original = replace(original, is_hidden=runner.sandbox.mounts(runner.env).hides)
    with first_free(folder) as home:
        workspace = Workspace(home, original)
        await workspace.reset()
        yield ScratchCopy(workspace, runner, files_with_steps)
