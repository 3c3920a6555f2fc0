"""Giving a workspace one user at a time, across processes too."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import filelock


@contextlib.asynccontextmanager
async def locked(home: Path) -> AsyncIterator[None]:
    """Waits for the present user."""
    while (lock := _taken(home)) is None:
        await asyncio.sleep(0.02)
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def first_free(folder: Path) -> Iterator[Path]:
    """A home in `folder` that nobody is using. A check may run for an hour, so nobody waits for another's."""
    for number in itertools.count(1):
        home = folder / str(number)
        if lock := _taken(home):
            try:
                yield home
            finally:
                lock.release()
            return


def _taken(home: Path) -> filelock.BaseFileLock | None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(home / "lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        return None
    return lock
