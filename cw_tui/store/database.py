"""Opening the store, and its transactions."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from adapters.errors import Problem
from cw_tui.store.project import Project
from cw_tui.store.schema import JSON_WITH_PATHS, MIGRATIONS, PATH_COLUMNS

BUSY_SECONDS = 10


class Store:
    """One connection, for one thread. After each commit it rings the engine and the clients."""

    def __init__(self, project: Project, *, is_engine: bool = False) -> None:
        self.project = project
        self._bells = [project.client_bell] if is_engine else [project.engine_bell, project.client_bell]
        self._durable = True
        project.create_state_dir()
        if not project.store_path.exists():
            project.store_path.touch(mode=0o600)
        self.db = sqlite3.connect(project.store_path, timeout=BUSY_SECONDS, isolation_level=None)
        self.db.row_factory = sqlite3.Row
        try:
            self.db.execute("PRAGMA synchronous=FULL")
            self.db.execute("PRAGMA foreign_keys=ON")
            self._migrate()
            if project.moved_from:
                self._follow_move(project.moved_from)
        except sqlite3.Error as error:
            self.db.close()
            raise store_problem(project.store_path, error) from error

    @classmethod
    def existing(cls, project: Project) -> Self | None:
        """For commands that only look, and should leave no store behind."""
        return cls(project) if project.store_path.exists() else None

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def transaction(self, *, durable: bool = True, ring: bool = True) -> Iterator[sqlite3.Connection]:
        """An inner one joins the outer one. Never await inside it.

        `durable=False` saves the disk flush for what is only on show: a power cut may lose it, a crash does not.
        """
        if self.db.in_transaction:
            yield self.db
            return
        if durable != self._durable:
            self.db.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield self.db
            self.db.commit()
        except BaseException:
            self.db.rollback()
            raise
        if ring:
            self.ring()

    def ring(self) -> None:
        for bell in self._bells:
            with suppress(OSError), bell.open("r+b") as file:
                file.write(b"%20d" % time.time_ns())

    def one(self, query: str, *values: object) -> dict[str, Any] | None:
        rows = self.all(query, *values)
        return rows[0] if rows else None

    def all(self, query: str, *values: object) -> list[dict[str, Any]]:
        return [dict(row) for row in self.db.execute(query, values)]

    def _follow_move(self, old_root: Path) -> None:
        """Turns each stored path in the project to its new place."""
        paths = {"old": f"{old_root}{os.sep}", "new": f"{self.project.root}{os.sep}"}
        whole = {"old": to_json(str(old_root)), "new": to_json(str(self.project.root))}
        starts = {which: to_json(path).removesuffix('"') for which, path in paths.items()}
        with self.transaction() as db:
            for column in PATH_COLUMNS:
                moved = f":new || substr({column}, length(:old) + 1)"
                db.execute(f"UPDATE runs SET {column} = {moved} WHERE instr({column}, :old) = 1", paths)
            for table, column in JSON_WITH_PATHS:
                db.executemany(f"UPDATE {table} SET {column} = replace({column}, :old, :new)", [whole, starts])
        self.project.record_root()

    def _version(self) -> int:
        version: int = self.db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise Problem(
                f"The store {self.project.store_path} was written by a newer cw (format {version}; this one reads up "
                f"to {len(MIGRATIONS)}). It was left as it is. Upgrade cw."
            )
        return version

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        from cw_tui.store.locks import Lock

        self._require_no_older_cw()
        # SQLite does not wait for its turn when two processes switch a new file to WAL.
        turn = Lock(self.project.state_dir / "migration.lock")
        turn.acquire(BUSY_SECONDS)
        try:
            self.db.execute("PRAGMA journal_mode=WAL")
            for version in range(self._version(), len(MIGRATIONS)):
                self.db.executescript(
                    f"BEGIN IMMEDIATE; {MIGRATIONS[version]}; PRAGMA user_version={version + 1}; COMMIT;"
                )
        finally:
            turn.release()

    def _require_no_older_cw(self) -> None:
        """A migration would take its tables away in the middle of the night."""
        from cw_tui.store.locks import engine_lock, is_serving

        # In this order: a process of this version migrates first, and takes its lock afterwards.
        has_listener = is_serving(self.project)
        has_engine = engine_lock(self.project).is_held()
        needs_migration = 0 < self._version() < len(MIGRATIONS)
        if not needs_migration or not (has_listener or has_engine):
            return
        if has_listener:
            remedy = "End its `cw room serve` with Ctrl+C, or stop that service. Then start it again."
        else:
            pid = self._pid_of_older_engine()
            remedy = f"Let it finish, or end it with `kill {pid}`. Then `cw run` continues the run."
        raise Problem(f"An older cw is still running in {self.project.root}, and the store needs an upgrade. {remedy}")

    def _pid_of_older_engine(self) -> int | str:
        latest_first = "id DESC" if self._version() == 1 else "position DESC"
        run = self.one(f"SELECT engine_pid FROM runs ORDER BY {latest_first} LIMIT 1")
        return run["engine_pid"] if run and run["engine_pid"] else "PID"


def store_problem(path: Path | str, error: sqlite3.Error) -> Problem:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return Problem(f"The store {path} is damaged ({error}). It was left as it is. Move it aside to start anew.")
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return Problem(f"The store {path} is locked by another program. Close that program and try again.")
    return Problem(f"Cannot use the store {path} ({error}). Check its permissions and the free disk space.")


def to_json(value: object) -> str:
    # ASCII, because a file name or an agent's output may hold a lone surrogate, which SQLite refuses.
    return json.dumps(value, separators=(",", ":"))
