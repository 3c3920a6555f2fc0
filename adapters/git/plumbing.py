"""Calling git with file names as bytes, and with none of the GIT_* variables that cw inherited."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import psutil

from adapters.errors import Problem
from adapters.process.commands import DETACHED
from adapters.text import one_line

# These say where the user's settings are; every other GIT_* variable points at some repository or changes the output.
_SETTINGS_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
# How many files are read, or named to git, at once.
_BATCH_SIZE = 100
_LONGEST_CAUSE = 400

FileStamp = tuple[int, int, int] | None


class GitFailed(Problem):
    """Git ran and exited with an error."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Git has failed ({cause}). Check disk space and permissions.")
        self.cause = cause


async def git(
    *arguments: str,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit: int | None = None,
    also_fine: int = 0,
) -> bytes:
    """Git's output. With `limit`, git is killed once it has printed more bytes than that.

    `also_fine` is an exit code that is an answer too, if git has printed one.
    """
    process = await _start(arguments, cwd, env or {}, has_input=bool(stdin))
    try:
        output = b""
        if limit is not None and process.stdout:
            try:
                return await process.stdout.readexactly(limit + 1)
            except asyncio.IncompleteReadError as short_read:
                output = short_read.partial
        rest, errors = await process.communicate(stdin or None)
    finally:
        if process.returncode is None:
            await _kill(process)
    has_answered = process.returncode == also_fine and rest
    if process.returncode and not has_answered:
        cause = errors.decode(errors="replace")[-_LONGEST_CAUSE:]
        raise GitFailed(one_line(cause, _LONGEST_CAUSE))
    return output + rest


async def _start(
    arguments: Sequence[str], cwd: Path, env: Mapping[str, str], *, has_input: bool
) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            cwd=cwd,
            env={**clean_environment(), **env},
            stdin=asyncio.subprocess.PIPE if has_input else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            **DETACHED,
        )
    except OSError as error:
        if not cwd.is_dir():
            raise Problem(f"The folder {cwd} is gone. Restore it, or start cw somewhere else.") from error
        raise Problem(f"cw needs git for its checkpoints and cannot start it ({error}). Install git.") from error


async def _kill(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(psutil.Error):
        psutil.Process(process.pid).kill()  # `process.kill` may reap it before asyncio does, which warns
    await process.communicate()


def clean_environment() -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _SETTINGS_VARIABLES
    }
    return inherited | {"GIT_OPTIONAL_LOCKS": "0"}


def split_nul(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join_nul(fields: Iterable[str]) -> bytes:
    """Input for `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def object_id(output: bytes) -> str:
    """The id that a command such as `write-tree` has printed."""
    return output.decode().strip()


def batches(paths: Sequence[str]) -> list[Sequence[str]]:
    return [paths[start : start + _BATCH_SIZE] for start in range(0, len(paths), _BATCH_SIZE)]


def file_stamp(path: Path) -> FileStamp:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
