"""Telling whether a process is still the one that was meant, and waiting for it to end."""

from __future__ import annotations

import asyncio
import ctypes
import os
import sys
from collections.abc import Callable

import psutil

POLL_SECONDS = 0.25
SYS_PIDFD_OPEN = 434


def started_at(pid: int) -> float:
    """With the pid, this identifies a process. On Linux it counts from boot, so a clock jump does not change it."""
    created = psutil.Process(pid).create_time()
    if sys.platform == "linux":
        created -= psutil.boot_time()
    return round(created, 2)


def is_alive(pid: int, started: float) -> bool:
    """A process that cw may not inspect counts as alive: taking it for dead could start a second writer."""
    return _looks_alive(pid, lambda process: abs(started_at(pid) - started) < 0.05)


def runs_with(pid: int, argument: str) -> bool:
    """As `is_alive`, for a process that is known by a unique argument."""
    return _looks_alive(pid, lambda process: argument in process.cmdline())


def _looks_alive(pid: int, is_same_process: Callable[[psutil.Process], bool]) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and is_same_process(process)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


async def exited(pid: int, alive: Callable[[], bool]) -> None:
    """Waits for any process, child or not. `alive` guards against a reused pid."""
    pidfd = _open_pidfd(pid)
    if pidfd is None:
        while alive():
            await asyncio.sleep(POLL_SECONDS)
        return
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()
    try:
        loop.add_reader(pidfd, ended.set)
        if alive():
            await ended.wait()
    finally:
        loop.remove_reader(pidfd)
        os.close(pidfd)


def _open_pidfd(pid: int) -> int | None:
    """A descriptor that becomes readable when the process ends, where the system has those."""
    if sys.platform != "linux":
        return None
    # Some Pythons, such as conda-forge's, are built without os.pidfd_open, so the kernel is asked directly.
    pidfd: int = ctypes.CDLL(None).syscall(SYS_PIDFD_OPEN, pid, 0)
    return pidfd if pidfd >= 0 else None
