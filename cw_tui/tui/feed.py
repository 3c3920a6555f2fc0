"""Keeps a project's status current, woken by the store's bell, the pause files and the engine's exit."""

from __future__ import annotations

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run
from cw_tui.store.status import project_status, read_status
from cw_tui.tui.faults import FAULTS, explained

if TYPE_CHECKING:
    from adapters.watch import FileWatcher
    from cw_tui.rooms.status import SeatStatus

# Nothing rings for the clock, or for an agent that falls silent.
TICK_SECONDS = 15


class Feed:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = Store.existing(project)
        self.status = read_status(self.store) if self.store else project_status(project)
        self.seats: list[SeatStatus] = []
        self.trouble = ""
        """Why the status could not be read again. The last good one stays on show."""
        self.changed: Callable[[], None] = lambda: None
        self._watcher: FileWatcher | None = None
        self._watches: dict[str, tuple[Sequence[Path], Callable[[], None]]] = {}
        self._engine: tuple[int, asyncio.Task[None]] | None = None

    async def follow(self) -> None:
        from adapters.watch import FileWatcher  # not before the first paint

        try:
            async with FileWatcher() as self._watcher:
                while True:
                    self.reload()
                    await asyncio.sleep(TICK_SECONDS)
        finally:
            self._watcher = None
            self._follow_engine(None)

    def close(self) -> None:
        self.changed, self._watcher = lambda: None, None
        if self.store:
            self.store.close()

    def reload(self) -> None:
        try:
            if self.store and not self.project.store_path.exists():  # the owner has deleted cw's state
                self.store.close()
                self.store, self.status = None, project_status(self.project)
            self.store = self.store or Store.existing(self.project)
            run = latest_run(self.store) if self.store else None
            self.status, self.trouble = read_status(self.store) if self.store else self.status, ""
            self.seats = _seats(self.store) if self.store else []
        except FAULTS as error:
            self.trouble = explained(error, self.project)
        else:
            pause_files = [run["pause_file"], *(card["pause_file"] for card in self.status["agents"])] if run else []
            self.watch("status", [self.project.client_bell, *map(Path, pause_files)], self.reload)
            self._follow_engine(self.status["engine"]["pid"] if self._watcher else None)
        self.changed()

    def watch(self, purpose: str, paths: Sequence[Path], changed: Callable[[], None]) -> None:
        """Replaces the earlier watch of that purpose."""
        before, unwatch = self._watches.get(purpose, ([], lambda: None))
        if self._watcher and paths != before:
            unwatch()
            self._watches[purpose] = paths, self._watcher.watch(paths, lambda: changed() if self._watcher else None)

    def _follow_engine(self, pid: int | None) -> None:
        if self._engine and self._engine[0] != pid:
            self._engine[1].cancel()
            self._engine = None
        if pid and not self._engine:
            self._engine = pid, asyncio.create_task(self._reload_at_exit(pid))

    async def _reload_at_exit(self, pid: int) -> None:
        from adapters.process.identity import exited

        with contextlib.suppress(sqlite3.Error):
            await exited(pid, engine_lock(self.project).is_held)
        if self._watcher:
            self.reload()


def _seats(store: Store) -> list[SeatStatus]:
    from cw_tui.rooms.status import read_statuses  # not before the first paint

    return read_statuses(store)
