"""Keeps a project's status current. It reloads on the store's bell, on a pause file and when the engine exits."""

from __future__ import annotations

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textual.message import Message

from cw_tui.client.look.status_words import is_supervising
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.rooms import has_seats
from cw_tui.store.runs import latest_run
from cw_tui.store.status import project_status, read_status
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message

if TYPE_CHECKING:
    from adapters.watch import FileWatcher
    from cw_tui.rooms.status import SeatStatus
    from cw_tui.tui.task_feed import TaskFeed, TaskSnapshot

# The bell does not ring when time passes, or when an agent falls silent.
RELOAD_SECONDS = 15


class StatusChanged(Message, bubble=False):
    """Each open screen gets it, after the main screen has drawn the new status."""


class _FileWatch(NamedTuple):
    paths: Sequence[Path]
    cancel: Callable[[], None]


class _EngineWatch(NamedTuple):
    pid: int
    task: asyncio.Task[None]


def _do_nothing() -> None:
    pass


def _read_seats(store: Store) -> list[SeatStatus]:
    if not has_seats(store):
        return []
    from cw_tui.rooms.status import read_statuses  # a megabyte that most panels do not need

    return read_statuses(store)


class StatusFeed:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = Store.existing(project)
        self.status = read_status(self.store) if self.store else project_status(project)
        self.earlier_run: int | None = None
        """The run that the owner has opened in place of the latest."""
        self.backlog: TaskSnapshot | None = None
        self.troubled_workers: list[str] = []
        """Those of a backlog that need the owner for a reason of their own, and not for a task or the run."""
        self.seats: list[SeatStatus] = []
        self.error = ""
        """Why the last reload failed. The last good status stays."""
        self.on_change: Callable[[], None] = _do_nothing
        self._watcher: FileWatcher | None = None
        """There is one only while `follow` runs and the feed is open."""
        self._file_watches: dict[str, _FileWatch] = {}
        self._engine_watch: _EngineWatch | None = None
        self._task_feed: TaskFeed | None = None
        self._read_backlog()

    async def follow(self) -> None:
        from adapters.watch import FileWatcher  # not before the first paint

        try:
            async with FileWatcher() as watcher:
                self._watcher = watcher
                while True:
                    self.reload()
                    await asyncio.sleep(RELOAD_SECONDS)
        finally:
            self._watcher = None
            self._watch_engine(None)

    def close(self) -> None:
        self.on_change = _do_nothing
        self._watcher = None
        if self._task_feed:
            self._task_feed.stop_following()
        if self.store:
            self.store.close()

    def open_run(self, number: int | None) -> None:
        """None follows the latest."""
        self.earlier_run = number
        self.reload()

    def reload(self) -> None:
        try:
            self._reopen_store()
            pause_files = self._read_store()
            self._read_backlog()
        except EXPECTED_ERRORS as error:
            self.error = error_message(error, self.project)
        else:
            self.error = ""
            self.watch("status", [self.project.client_bell, *pause_files], self.reload)
            self.watch("owner's files", self._task_feed.owners_files if self._task_feed else [], self.reload)
            self._watch_engine(self.status["engine"]["pid"] if self._watcher else None)
        self.on_change()

    def watch(self, name: str, paths: Sequence[Path], on_change: Callable[[], None]) -> None:
        """Replaces the earlier watch of that name."""
        earlier = self._file_watches.get(name, _FileWatch([], _do_nothing))
        if not self._watcher or paths == earlier.paths:
            return

        def notify() -> None:
            if self._watcher:
                on_change()

        earlier.cancel()
        self._file_watches[name] = _FileWatch(paths, self._watcher.watch(paths, notify))

    def _reopen_store(self) -> None:
        """The store appears with the first run, and goes if the owner deletes cw's state."""
        if self.store and not self.project.store_path.exists():
            self.store.close()
            self.status = project_status(self.project)
            self.earlier_run = None
            self.store = None
        if not self.store:
            self.store = Store.existing(self.project)

    def _read_store(self) -> list[Path]:
        """Returns the run's pause files."""
        if not self.store:
            self.seats = []
            return []
        run = latest_run(self.store)
        if not run or self.earlier_run == run["id"]:
            self.earlier_run = None
        self.status = read_status(self.store, self.earlier_run)
        self.seats = _read_seats(self.store)
        if not run:
            return []
        return [Path(run["pause_file"]), *(Path(card["pause_file"]) for card in self.status["agents"])]

    def _read_backlog(self) -> None:
        status = self.status
        if not (self.store and status["run"] and status["mode"] == "backlog"):
            self.backlog = None
            self.troubled_workers = []
            return
        from cw_tui.engine.output.inbox_items import agent_items
        from cw_tui.tui.task_feed import TaskFeed

        self._task_feed = self._task_feed or TaskFeed(self.project, self.reload)
        follows_owner = self._watcher is not None and not status["engine"]["alive"]
        self._task_feed.reload(
            self.store, status["run"], is_running=is_supervising(status), follows_owner=follows_owner
        )
        self.backlog = self._task_feed.snapshot
        self.troubled_workers = [item.id for item in agent_items(self.store, status)]

    def _watch_engine(self, pid: int | None) -> None:
        if self._engine_watch and self._engine_watch.pid != pid:
            self._engine_watch.task.cancel()
            self._engine_watch = None
        if pid and not self._engine_watch:
            self._engine_watch = _EngineWatch(pid, asyncio.create_task(self._reload_at_exit(pid)))

    async def _reload_at_exit(self, pid: int) -> None:
        from adapters.process.identity import exited

        with contextlib.suppress(sqlite3.Error):
            await exited(pid, engine_lock(self.project).is_held)
        if self._watcher:
            self.reload()
