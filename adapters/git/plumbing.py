"""Calling git with file names as bytes, and with none of the GIT_* variables that cw inherited."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import psutil

from adapters.errors import Problem
from adapters.process.commands import DETACHED
from adapters.text import one_line

# These say where the user's settings are; every other GIT_* variable points at some repository or changes the output.
_SETTINGS_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


class GitFailed(Problem):
    """Git ran and refused."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Git could not work with the checkpoints ({cause}). Check disk space and permissions.")
        self.cause = cause


async def git(
    *arguments: str, cwd: Path, env: Mapping[str, str] | None = None, stdin: bytes = b"", limit: int | None = None
) -> bytes:
    """Git's output. With `limit`, git is ended once it has printed more than that."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            cwd=cwd,
            env={**environment(), **(env or {})},
            stdin=pipe if stdin else asyncio.subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            **DETACHED,
        )
    except OSError as error:
        if not cwd.is_dir():
            raise Problem(f"The folder {cwd} is gone. Put it back, or start cw somewhere else.") from error
        raise Problem(f"cw needs git for its checkpoints and cannot start it ({error}). Install git.") from error
    try:
        output = b""
        if limit is not None and process.stdout:
            try:
                return await process.stdout.readexactly(limit + 1)
            except asyncio.IncompleteReadError as short:
                output = short.partial
        rest, errors = await process.communicate(stdin or None)
    finally:
        if process.returncode is None:
            with contextlib.suppress(psutil.Error):
                psutil.Process(process.pid).kill()  # `process.kill` may reap it before asyncio does, which warns
            await process.communicate()
    if process.returncode:
        raise GitFailed(one_line(errors.decode(errors="replace")[-400:], 400))
    return output + rest


def environment() -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _SETTINGS_VARIABLES
    }
    return inherited | {"GIT_OPTIONAL_LOCKS": "0"}


def split(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def joined(fields: Iterable[str]) -> bytes:
    """Input for `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def stamp(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns
