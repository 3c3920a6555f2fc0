"""cw's own choice of verify commands: those in the project's files, less what turns out not to work here."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path

from adapters.process.commands import run
from cw_tui.config.sniffing import Sniffed, sniff
from cw_tui.config.suites import Found
from cw_tui.core.units import span

TRIAL_SECONDS = 60.0


async def choose_commands(folder: Path, seconds: float = TRIAL_SECONDS) -> Sniffed:
    """Runs each linter once, and no suite."""
    sniffed = await asyncio.to_thread(sniff, folder)
    if missing := {each.command: "pytest" for each in sniffed.found if await _lacks_pytest(each, folder)}:
        sniffed = await asyncio.to_thread(sniff, folder, missing)
    failures = await asyncio.gather(*(_failure(linter, folder, seconds) for linter in sniffed.linters))
    for linter, failure in zip(sniffed.linters, failures, strict=True):
        if failure:
            sniffed.left_out.append(replace(linter, reason=failure))
        else:
            sniffed.found.append(replace(linter, reason=f"{linter.reason}; it passes now"))
    return replace(sniffed, linters=[])


async def _lacks_pytest(suite: Found, folder: Path) -> bool:
    python, pytest, _ = suite.words.partition(" -m pytest")
    if not pytest or " " in python:  # uv and Poetry see to their own environments
        return False
    probe = "import importlib.util, sys; sys.exit(0 if importlib.util.find_spec('pytest') else 3)"
    try:
        return (await run([python, "-c", probe], cwd=folder / suite.folder, timeout=TRIAL_SECONDS)).exit_code == 3
    except OSError:
        return False


async def _failure(linter: Found, folder: Path, seconds: float) -> str:
    done = await run(linter.command, cwd=folder, timeout=seconds, leave_nothing=True)
    if done.exit_code is None:
        return f"it took over {span(seconds)}"
    return "" if done.ok else f"it fails before any work, with exit {done.exit_code}"
