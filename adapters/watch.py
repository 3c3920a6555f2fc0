"""One shared file watch for a whole process."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from adapters.inotify import Inotify

log = logging.getLogger(__name__)

# Changes are gathered for this long. watchfiles also wakes this often, which at 10 ms would cost 0.7 % of a core.
STEP_MS = 25
POLL_MS = 100


class FileWatcher:
    """Implements the contract's `Watcher`; use it as an async context manager.

    It watches folders, since a watch on a file dies at the first atomic save. For a folder that does not exist it
    watches the nearest one above. Whenever the set of folders changes, every listener is called.
    """

    def __init__(self) -> None:
        self._listeners: defaultdict[str, dict[int, Callable[[], None]]] = defaultdict(dict)
        self._keys = itertools.count()
        self._folders_changed = asyncio.Event()
        self._rescan_paths: set[str] = set()
        self._is_polling: bool | None = None
        self._inotify: Inotify | None = None

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *error: object) -> None:
        self._folders_changed.set()
        self._task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self._task
        self._close_inotify()

    def watch(self, paths: Sequence[Path], changed: Callable[[], None]) -> Callable[[], None]:
        key = next(self._keys)
        names = set()
        for path in paths:
            # Some editors replace a link when they save, and others write through it.
            names.add(os.path.join(os.path.realpath(path.parent), path.name))
            names.add(os.path.realpath(path))
        for name in names:
            self._listeners[name][key] = changed
        self._folders_changed.set()

        def unwatch() -> None:
            for name in names & self._listeners.keys():
                self._listeners[name].pop(key, None)
                if not self._listeners[name]:
                    del self._listeners[name]

        return unwatch

    async def _run(self) -> None:
        while True:
            self._folders_changed.clear()
            folders, self._rescan_paths = self._folders()
            if not folders:
                await self._folders_changed.wait()
                continue
            # Runs once the watches are set and this task waits, so no change falls into the gap.
            asyncio.get_running_loop().call_soon(self._report, list(self._listeners))
            follow = self._follow_by_inotify if _has_inotify() and not self._is_polling else self._follow_by_watchfiles
            try:
                await follow(folders)
            except FileNotFoundError:
                await asyncio.sleep(STEP_MS / 1000)
            except Exception as error:  # whatever it is, a watch that ends in silence would stall every agent
                if not self._is_polling:
                    log.warning("Cannot watch files (%s); polling them instead.", error)
                self._is_polling = True
                self._close_inotify()
                await asyncio.sleep(POLL_MS / 1000)

    async def _follow_by_inotify(self, folders: set[str]) -> None:
        from adapters.inotify import Inotify

        self._inotify = self._inotify or Inotify(self._note_changes, STEP_MS / 1000)
        self._inotify.watch_only(folders)
        await self._folders_changed.wait()
        await asyncio.sleep(STEP_MS / 1000)  # a hundred agents that start together share one new look

    def _close_inotify(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None

    async def _follow_by_watchfiles(self, folders: set[str]) -> None:
        from watchfiles import Change, awatch  # three megabytes, which Linux does without

        async for changes in awatch(
            *folders,
            watch_filter=None,
            step=STEP_MS,
            debounce=50,
            recursive=False,
            stop_event=self._folders_changed,
            force_polling=self._is_polling,
            poll_delay_ms=POLL_MS,
            ignore_permission_denied=True,
        ):
            modified = {path for change, path in changes if change == Change.modified}
            came_or_went = {path for change, path in changes if change != Change.modified}
            self._note_changes(modified, came_or_went)

    def _note_changes(self, modified: set[str], came_or_went: set[str]) -> None:
        if came_or_went & self._rescan_paths:
            self._folders_changed.set()
        paths = modified | came_or_went
        self._report([*paths, *map(os.path.dirname, paths)])

    def _folders(self) -> tuple[set[str], set[str]]:
        """The folders to watch, and the paths whose creation or removal changes that set."""
        folders = set()
        missing_folders = set()
        for name in self._listeners:
            folder = name if os.path.isdir(name) else os.path.dirname(name)
            while not os.path.isdir(folder):
                missing_folders.add(folder)
                folder = os.path.dirname(folder)
            folders.add(folder)
        missing_paths = {name for name in self._listeners if not os.path.lexists(name)}
        return folders, folders | missing_folders | missing_paths

    def _report(self, names: list[str]) -> None:
        self._notify(names)
        if self._is_polling:
            # Polling compares times in whole seconds, so it misses another change within this one.
            asyncio.get_running_loop().call_later(1, self._notify, names)

    def _notify(self, names: list[str]) -> None:
        """Calls each listener once, however many of its paths are named."""
        if self._task.done():
            return
        listeners: dict[int, Callable[[], None]] = {}
        for name in names:
            listeners.update(self._listeners.get(name, {}))
        for listener in listeners.values():
            asyncio.get_running_loop().call_soon(listener)


def _has_inotify() -> bool:
    """Under WSL it misses the changes on Windows's disks, and watchfiles polls, as it does on request."""
    if sys.platform != "linux" or "WATCHFILES_FORCE_POLLING" in os.environ:
        return False
    return "microsoft" not in os.uname().release.lower()
