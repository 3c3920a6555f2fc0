"""Giving a workspace one user at a time, across processes too."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from adapters.file_locks import holding_lock, try_lock


def locked(home: Path) -> contextlib.AbstractAsyncContextManager[None]:
    """Waits until nobody else is using the workspace in `home`."""
    return holding_lock(_lock_file(home))


@contextlib.contextmanager
def first_free(folder: Path) -> Iterator[Path]:
    """A home in `folder` that nobody is using. A check may run for an hour, so nobody waits for another's."""
    for number in itertools.count(1):
        home = folder / str(number)
        lock = try_lock(_lock_file(home))
        if lock is None:
            continue
        try:
            yield home
        finally:
            lock.release()
        return


def _lock_file(home: Path) -> Path:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home / "lock"
