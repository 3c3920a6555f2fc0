"""Running a command to its end, within a time limit and a cap on its output."""

from __future__ import annotations

import asyncio
import contextlib
import os
import subprocess
import sys
import time
import uuid
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from adapters.process.ending import end_family
from adapters.waiting import until_set

OUTPUT_LIMIT = 1 << 20
# How long to keep reading after a command has exited, in case a background process still holds its pipes.
PIPE_GRACE_SECONDS = 0.2

_STDIN = 0
_STDOUT = 1
_STDERR = 2

# No controlling terminal: the child neither gets the owner's Ctrl+C nor can prompt at /dev/tty.
DETACHED: dict[str, Any]
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    DETACHED = {"start_new_session": True}


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None if it timed out."""
    stdout: str
    stderr: str
    seconds: float

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


def python_module(module: str, *arguments: str) -> list[str]:
    """The argv for one of cw's own modules. `-P` keeps a project's own `adapters/` off the import path."""
    return [sys.executable, "-P", "-m", module, *arguments]


def await_children_without_threads() -> None:
    """Applies to the main thread's next loop. Python 3.11's thread for each child costs a tenth of a round."""
    if sys.version_info < (3, 12) and sys.platform == "linux":
        with contextlib.suppress(AttributeError, OSError):  # a Python or a kernel without pidfd
            os.close(os.pidfd_open(os.getpid()))
            asyncio.set_child_watcher(asyncio.PidfdChildWatcher())


async def run(
    command: str | Sequence[str],
    *,
    timeout: float | None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str | None = None,
    merge_output: bool = False,
    limit: int = OUTPUT_LIMIT,
    leave_nothing: bool = False,
) -> Finished:
    """A string goes through the platform's shell; a list does not. `env` is added to this process's environment.

    Keeps the last `limit` bytes of each stream. A timeout or a cancellation ends the command with its descendants,
    and with `leave_nothing` so does its exit. Raises OSError if the program cannot be started.
    """
    began = time.monotonic()
    command_id = uuid.uuid4().hex
    # Many commands may run at once, and a set would take twenty times the memory for each.
    pids_at_start = array("I", psutil.pids() if leave_nothing else ())
    transport, child = await _start(
        command,
        limit,
        cwd=cwd,
        env=_environment(cwd, env or {}, command_id),
        stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
        stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
        **DETACHED,
    )
    try:
        exit_code = await _communicate(transport, child, stdin, timeout)
    finally:
        with contextlib.closing(transport):
            older_pids = set(pids_at_start)
            has_new_processes = leave_nothing and not older_pids.issuperset(psutil.pids())
            if has_new_processes or not child.drained.is_set():
                pid = None if child.exited.is_set() else transport.get_pid()
                await asyncio.to_thread(end_family, pid, f"CW_COMMAND={command_id}", older_pids)
                await child.exited.wait()
    return Finished(exit_code, child.text(_STDOUT), child.text(_STDERR), time.monotonic() - began)


def _environment(cwd: Path | None, extra: Mapping[str, str], command_id: str) -> dict[str, str]:
    env = dict(os.environ)
    if cwd:
        env["PWD"] = str(cwd)
    env.update(extra)
    env["CW_COMMAND"] = command_id
    return env


async def _start(
    command: str | Sequence[str], limit: int, **options: Any
) -> tuple[asyncio.SubprocessTransport, _OutputCollector]:
    loop = asyncio.get_running_loop()
    if isinstance(command, str):
        return await loop.subprocess_shell(lambda: _OutputCollector(limit), command, **options)
    return await loop.subprocess_exec(lambda: _OutputCollector(limit), *command, **options)


async def _communicate(
    transport: asyncio.SubprocessTransport, child: _OutputCollector, stdin: str | None, timeout: float | None
) -> int | None:
    """Writes the input and waits for the exit code. None after a timeout."""
    pipe = transport.get_pipe_transport(_STDIN)
    if stdin is not None and isinstance(pipe, asyncio.WriteTransport):
        pipe.write(stdin.encode())
        pipe.write_eof()
    try:
        async with asyncio.timeout(timeout or None):
            await child.exited.wait()
    except TimeoutError:
        return None
    await until_set(child.drained, PIPE_GRACE_SECONDS)
    return transport.get_returncode()


class _OutputCollector(asyncio.SubprocessProtocol):
    """Tells the exit from the end of the pipes. `Process.wait` waits for both, and a daemon may hold the pipes."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._output = {_STDOUT: bytearray(), _STDERR: bytearray()}
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def text(self, fd: int) -> str:
        return self._output[fd][-self._limit :].decode(errors="replace")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        kept = self._output[fd]
        kept += data
        if len(kept) > 2 * self._limit:
            del kept[: -self._limit]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()
