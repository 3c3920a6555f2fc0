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
    """With the pid, this names a process for good. On Linux it counts from boot, so a clock jump leaves it alone."""
    created = psutil.Process(pid).create_time()
    return round(created - psutil.boot_time() if sys.platform == "linux" else created, 2)


def is_alive(pid: int, started: float) -> bool:
    """No permission to look counts as alive: taking a live process for dead would start a second writer."""
    return _looks_alive(pid, lambda process: abs(started_at(pid) - started) < 0.05)


def runs_with(pid: int, argument: str) -> bool:
    """As `is_alive`, for a process that is known by a unique argument."""
    return _looks_alive(pid, lambda process: argument in process.cmdline())


def _looks_alive(pid: int, is_the_one: Callable[[psutil.Process], bool]) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and is_the_one(process)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


async def exited(pid: int, alive: Callable[[], bool]) -> None:
    """Waits for any process, child or not. `alive` guards against a reused pid."""
    # Some Pythons, such as conda-forge's, are built without os.pidfd_open, so the kernel is asked directly.
    if sys.platform == "linux" and (handle := ctypes.CDLL(None).syscall(SYS_PIDFD_OPEN, pid, 0)) >= 0:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        try:
            loop.add_reader(handle, ended.set)
            if alive():
                await ended.wait()
            return
        finally:
            loop.remove_reader(handle)
            os.close(handle)
    while alive():
        await asyncio.sleep(POLL_SECONDS)
