"""cw's own choice of verify commands: those in the project's files, without those that do not work here."""

from __future__ import annotations

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.process.commands import Finished, run
from cw_tui.config.detection.commands import DetectedCommands, detect_commands
from cw_tui.config.detection.finders import FoundCommand
from cw_tui.core.units import span
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.sandbox.authorship import sandbox_of_agents_work
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.engine.sandbox.checks import CheckSandbox

TRIAL_SECONDS = 60.0
_NO_PYTEST = 3
_PYTEST_PROBE = f"import importlib.util, sys; sys.exit(0 if importlib.util.find_spec('pytest') else {_NO_PYTEST})"


@dataclass(frozen=True)
class _Trial:
    folder: Path
    sandbox: CheckSandbox | None

    async def run(self, command: str | list[str], seconds: float, subfolder: str = ".") -> Finished:
        cwd = self.folder / subfolder
        with self.sandbox.around(command, cwd, {}) if self.sandbox else nullcontext(command) as argv:
            return await run(argv, cwd=cwd, timeout=seconds, leave_nothing=True)


async def choose_commands(folder: Path, seconds: float = TRIAL_SECONDS) -> DetectedCommands:
    """Runs each linter once, and no suite."""
    sniffed = await asyncio.to_thread(detect_commands, folder)
    run_sandbox = await sandbox_of_agents_work(Project.find(folder), folder)
    trial = _Trial(folder, run_sandbox.in_area(Area(folder)) if run_sandbox else None)
    missing_runners = {suite.command: "pytest" for suite in sniffed.found if await _lacks_pytest(suite, trial)}
    if missing_runners:
        sniffed = await asyncio.to_thread(detect_commands, folder, missing_runners)
    failures = await asyncio.gather(*(_try_linter(linter, trial, seconds) for linter in sniffed.linters))
    for linter, failure in zip(sniffed.linters, failures, strict=True):
        if failure:
            sniffed.left_out.append(replace(linter, reason=failure))
        else:
            sniffed.found.append(replace(linter, reason=f"{linter.reason}; it passes now"))
    return replace(sniffed, linters=[])


async def _lacks_pytest(suite: FoundCommand, trial: _Trial) -> bool:
    python, runs_pytest, _ = suite.words.partition(" -m pytest")
    has_managed_environment = " " in python  # `uv run python`, `poetry run python`
    if not runs_pytest or has_managed_environment:
        return False
    try:
        result = await trial.run([python, "-c", _PYTEST_PROBE], TRIAL_SECONDS, suite.folder)
    except OSError:
        return False
    return result.exit_code == _NO_PYTEST


async def _try_linter(linter: FoundCommand, trial: _Trial, seconds: float) -> str | None:
    """Why it failed, or None if it passes."""
    result = await trial.run(linter.command, seconds)
    if result.exit_code is None:
        return f"it took over {span(seconds)}"
    if not result.ok:
        return f"it fails before any work, with exit {result.exit_code}"
    return None
