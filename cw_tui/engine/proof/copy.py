"""A workspace with the agent's tree, in which files can be put back and commands run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path

from cw_tui.core.checks.ecosystems import ECOSYSTEMS
from cw_tui.core.evidence import CheckResult
from cw_tui.engine.running.runner import CheckRunner
from cw_tui.engine.workspace.locks import first_free
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace

_INSTALLS_NOTHING = {name: value for ecosystem in ECOSYSTEMS for name, value in ecosystem.env.items()}


class Copy:
    def __init__(self, workspace: Workspace, at_home: CheckRunner) -> None:
        self.workspace = workspace
        relocation = workspace.relocation
        self._runner = replace(
            at_home,
            env=workspace.env | _INSTALLS_NOTHING,
            relocated=lambda command: relocation.in_command(at_home.relocated(command)),
        )

    def rewrite(self, path: str, change: Callable[[str], str]) -> None:
        """Never through a link that leads out of the copy."""
        file = (self.workspace.cwd / path).resolve()
        if file.is_relative_to(self.workspace.top) and file.is_file():
            file.write_bytes(os.fsencode(change(os.fsdecode(file.read_bytes()))))

    async def check(self, command: str) -> CheckResult:
        result = await self._runner.run(command, self.workspace.cwd)
        # Whoever reads this has to fix the file in the project, not in the copy.
        return replace(result, output=result.output.replace(f"{self.workspace.cwd}{os.sep}", ""))


@contextlib.asynccontextmanager
async def fresh_copy(original: Original, runner: CheckRunner, folder: Path) -> AsyncIterator[Copy]:
    """Nothing that an earlier proof wrote is in it. Raises OSError if it cannot be made."""
    with first_free(folder) as home:
        workspace = Workspace(home, original)
        await workspace.reset()
        yield Copy(workspace, runner)
