"""Lock files, which give something one user at a time across processes."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import filelock

_RETRY_SECONDS = 0.02


def try_lock(file: Path) -> filelock.BaseFileLock | None:
    """The acquired lock, or None if somebody else holds it."""
    lock = filelock.FileLock(file, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        return None
    return lock


@contextlib.asynccontextmanager
async def holding_lock(file: Path) -> AsyncIterator[None]:
    """Waits until the lock is free. `AsyncFileLock` would do that too, but its import costs the engine a megabyte."""
    while (lock := try_lock(file)) is None:
        await asyncio.sleep(_RETRY_SECONDS)
    try:
        yield
    finally:
        lock.release()
