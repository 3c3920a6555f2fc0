"""Running a command to its end, within a time limit and a cap on its output."""

from __future__ import annotations

import asyncio
import contextlib
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from adapters.process.ending import end_family
from adapters.waiting import until_set

OUTPUT_LIMIT = 1 << 20
# How long a finished command's pipes stay open for what its background processes hold.
PIPE_GRACE_SECONDS = 0.2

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
    """For the main thread's next loop. Python 3.11 starts a thread for each child, which is a tenth of a round."""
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

    Keeps the last `limit` bytes of each stream. A timeout or a cancellation ends the command's whole family, and
    with `leave_nothing` so does its exit. Raises OSError if the program cannot be started.
    """
    loop, began, mark = asyncio.get_running_loop(), time.monotonic(), uuid.uuid4().hex
    older = set(psutil.pids() if leave_nothing else ())
    settings: dict[str, Any] = DETACHED | {
        "cwd": cwd,
        "env": {**os.environ, **({"PWD": str(cwd)} if cwd else {}), **(env or {}), "CW_COMMAND": mark},
        "stdin": subprocess.DEVNULL if stdin is None else subprocess.PIPE,
        "stderr": subprocess.STDOUT if merge_output else subprocess.PIPE,
    }
    if isinstance(command, str):
        transport, child = await loop.subprocess_shell(lambda: _Collector(limit), command, **settings)
    else:
        transport, child = await loop.subprocess_exec(lambda: _Collector(limit), *command, **settings)
    timed_out = False
    try:
        if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport) and stdin is not None:
            pipe.write(stdin.encode())
            pipe.write_eof()
        async with asyncio.timeout(timeout or None):
            await child.exited.wait()
        await until_set(child.drained, PIPE_GRACE_SECONDS)
    except TimeoutError:
        timed_out = True
    finally:
        try:
            if not child.drained.is_set() or (leave_nothing and not older.issuperset(psutil.pids())):
                pid = None if child.exited.is_set() else transport.get_pid()
                await asyncio.to_thread(end_family, pid, f"CW_COMMAND={mark}", older)
                await child.exited.wait()
        finally:
            transport.close()
    stdout, stderr = (bytes(child.output[fd][-limit:]).decode(errors="replace") for fd in (1, 2))
    return Finished(None if timed_out else transport.get_returncode(), stdout, stderr, time.monotonic() - began)


class _Collector(asyncio.SubprocessProtocol):
    """`Process.wait` also waits for the pipes, which a background process may hold for ever; this tells them apart."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.output = {1: bytearray(), 2: bytearray()}
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        kept = self.output[fd]
        kept += data
        if len(kept) > 2 * self.limit:
            del kept[: -self.limit]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()
