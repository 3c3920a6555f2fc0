"""Locks that show a process to be alive. The system frees them however their holder dies.

Each is an empty SQLite file: that is portable, costs `cw status` no import, and lets any number of processes look
at once without taking the lock from anyone.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from cw_tui.store.project import Project

# Long enough to outwait a process that is only looking.
PATIENCE_SECONDS = 0.3


class Lock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._holder: sqlite3.Connection | None = None

    def acquire(self, patience: float = PATIENCE_SECONDS) -> bool:
        holder = sqlite3.connect(self._path, timeout=patience, isolation_level=None, check_same_thread=False)
        try:
            holder.execute("PRAGMA journal_mode=OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            holder.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return False
        self._holder = holder
        return True

    def release(self) -> None:
        if self._holder:
            self._holder.close()
            self._holder = None

    def is_held(self) -> bool:
        if not self._path.exists():
            return False
        with closing(sqlite3.connect(self._path, timeout=0)) as visitor:
            try:
                visitor.execute("PRAGMA schema_version")
            except sqlite3.OperationalError:
                return True
        return False


def engine_lock(project: Project) -> Lock:
    return Lock(project.state_dir / "engine.lock")


def serving_lock(project: Project, name: str) -> Lock:
    """While any of these is held, the engine stays after the plan has ended."""
    return Lock(project.state_dir / f"serving-{name}.lock")


def is_serving(project: Project) -> bool:
    return any(Lock(path).is_held() for path in project.state_dir.glob("serving-*.lock"))
