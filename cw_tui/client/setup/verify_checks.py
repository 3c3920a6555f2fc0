"""Whether the verify commands could start in the owner's folder. None of them is run."""

from __future__ import annotations

import asyncio
import re
import shutil
import sys
from pathlib import Path

from adapters.process.commands import run
from adapters.text import one_line
from cw_tui.client.setup.diagnostics import COMMAND_LIMIT, Assessment, Level
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.verify.shell import find_bash

SHELL_SECONDS = 5
# Only the first program is sure to be looked up in this folder and on this PATH: what it does may change both.
_FIRST_PROGRAM = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,-]*\s+)*([\w./+-]+)(?:[\s;&|]|$)")


async def assess_commands(agent: AgentEntry, cwd: Path, mask: Secrets) -> list[Assessment]:
    if agent.evidence.verify:
        return await asyncio.gather(*(_command(command, cwd, mask) for command in agent.evidence.verify))
    whose = "the agent's" if agent.judge.rule.trust_agent_done else "your"
    detail = f'There is no verify command, so done rests on {whose} word. Set evidence.verify = ["make test"].'
    return [(Level.WARN, detail)]


async def _command(command: str, cwd: Path, mask: Secrets) -> Assessment:
    shown = f"`{one_line(mask(command), COMMAND_LIMIT)}`"
    match = _FIRST_PROGRAM.match(command)
    program = match[1] if match else None
    if sys.platform == "win32":
        return _windows_command(shown, program, cwd)
    shell = find_bash() or "/bin/sh"
    syntax = await run([shell, "-n"], stdin=command, timeout=SHELL_SECONDS)
    if not syntax.ok:
        return Level.FAIL, f"{shown} is not valid for {shell} ({one_line(syntax.stderr)}). Correct evidence.verify."
    trouble = await _program_trouble(program, shell, cwd) if program else None
    if trouble:
        level, detail = trouble
        return level, f"{shown}: {detail}"
    return Level.OK, f"{shown} (not run; `cw judge` runs it)"


def _windows_command(shown: str, program: str | None, cwd: Path) -> Assessment:
    """cmd.exe can be asked nothing without running the command."""
    is_missing = program and not shutil.which(program) and not shutil.which(cwd / program)
    if is_missing:
        return Level.WARN, f"{shown}: no such program on PATH."
    return Level.OK, f"{shown} (not run)"


async def _program_trouble(program: str, shell: str, cwd: Path) -> Assessment | None:
    if "/" not in program:
        lookup = await run([shell, "-c", 'command -v -- "$0"', program], timeout=SHELL_SECONDS)
        if not lookup.ok:
            return Level.FAIL, f"{program} is not on PATH. Install it, or correct evidence.verify."
    elif not (cwd / program).exists():
        return Level.WARN, f"{program} does not exist. Correct it, unless the agent is to write it."
    elif not shutil.which(cwd / program):
        return Level.FAIL, f"{program} is not executable. Run chmod +x on it, or name its interpreter."
    return None
