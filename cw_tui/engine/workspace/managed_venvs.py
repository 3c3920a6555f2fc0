"""Venvs that a tool keeps elsewhere and finds by the project's path, so that it would find none for a copy."""

from __future__ import annotations

import contextlib
from pathlib import Path

from adapters.process.commands import run
from cw_tui.engine.workspace.original import Original

_COMMAND_BY_MARKER = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile": ("pipenv", "--venv")}
_TIMEOUT_SECONDS = 30


async def managed_venv(original: Original) -> str:
    """The venv that Poetry or Pipenv has for the project, or nothing. Both prefer the one that `VIRTUAL_ENV` names."""
    folder = original.folder
    if "VIRTUAL_ENV" in original.whole_env or (folder / ".venv").exists():
        return ""
    for marker, command in _COMMAND_BY_MARKER.items():
        if not (folder / marker).exists():
            continue
        with contextlib.suppress(OSError):
            answer = await run(command, cwd=folder, env=original.env, timeout=_TIMEOUT_SECONDS)
            venv = Path(answer.stdout.strip())
            if answer.ok and (venv / "pyvenv.cfg").is_file():
                return str(venv)
    return ""
