"""Finding an agent's program and asking it for its version."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from adapters.agents.contract import Availability, ProgramMissing
from adapters.process.commands import Finished, run
from adapters.text import one_line

PROBE_TIMEOUT = 10.0


def _split_command(command: object) -> object:
    return shlex.split(command) if isinstance(command, str) else command


Argv = Annotated[list[str], BeforeValidator(_split_command)]
"""The type of an option that takes a command, as a list or as one string."""


def filled(argv: Sequence[str], *, text: str, session: str, cwd: Path) -> list[str]:
    """The command with `{text}`, `{session}` and `{cwd}` replaced."""
    values = {"text": text, "session": session, "cwd": str(cwd)}
    # In one pass, so that a `{cwd}` inside the whip stays text.
    return [re.sub(r"\{(text|session|cwd)\}", lambda found: values[found[1]], part) for part in argv]


def find_program(name: str, cwd: Path, env: Mapping[str, str], remedy: str) -> str:
    """The absolute path of a program, given by name or relative to `cwd`. Raises `ProgramMissing`."""
    given = os.path.expanduser(name)
    is_path = bool(os.path.dirname(given))
    found = shutil.which(cwd / given if is_path else given, path=env.get("PATH"))
    if found:
        return os.path.abspath(found)
    if is_path and (cwd / given).is_file():
        raise ProgramMissing(f'The program "{name}" is not executable. Run chmod +x on it, or name its interpreter.')
    where = f"from {cwd}" if is_path else "on PATH"
    raise ProgramMissing(f'The program "{name}" was not found {where}. {remedy}')


async def ask_version(argv: Sequence[str], env: Mapping[str, str], channels: tuple[str, ...] = ()) -> Availability:
    """Runs the program, since a wrapper on PATH can exist while what it wraps is broken."""
    try:
        result = await run(argv, env=env, timeout=PROBE_TIMEOUT)
    except OSError as error:
        return Availability(False, detail=f"{argv[0]} does not start ({error.strerror}). Reinstall it.")
    if not result.ok:
        return Availability(False, detail=f"{argv[0]} is broken ({_failure_of(result)}). Reinstall it.")
    version = re.search(r"\d+\.\d+[\w.+-]*", result.stdout + result.stderr)
    return Availability(True, version[0] if version else "", channels)


def _failure_of(result: Finished) -> str:
    if result.exit_code is None:
        return "no answer"
    return one_line(result.stderr or result.stdout, 120) or f"exit {result.exit_code}"
