"""Linux's file events, read by the event loop itself. That takes no thread, and an idle process never wakes."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable

from inotify_simple import INotify, flags

_MODIFIED = flags.MODIFY | flags.ATTRIB
_CAME_OR_WENT = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF

OnChanges = Callable[[set[str], set[str]], None]
"""Takes the paths that were modified, and those that came or went."""


class Inotify:
    def __init__(self, on_changes: OnChanges, batch_seconds: float) -> None:
        self._on_changes = on_changes
        self._batch_seconds = batch_seconds
        self._inotify = INotify(nonblocking=True)
        self._folders: dict[int, str] = {}
        self._loop = asyncio.get_running_loop()
        self._batch: asyncio.TimerHandle | None = None
        self._loop.add_reader(self._inotify, self._start_batch)

    def watch_only(self, folders: Iterable[str]) -> None:
        """Raises `OSError` if one is gone, or no watch is left."""
        wanted = {}
        for folder in folders:
            with contextlib.suppress(PermissionError):
                watch = self._inotify.add_watch(folder, _MODIFIED | _CAME_OR_WENT)
                wanted[watch] = folder
                self._folders[watch] = folder
        for watch in self._folders.keys() - wanted.keys():
            with contextlib.suppress(OSError):  # it went with its folder
                self._inotify.rm_watch(watch)
        self._folders = wanted

    def close(self) -> None:
        if self._batch:
            self._batch.cancel()
        self._loop.remove_reader(self._inotify)
        self._inotify.close()

    def _start_batch(self) -> None:
        self._loop.remove_reader(self._inotify)
        self._batch = self._loop.call_later(self._batch_seconds, self._read_batch)

    def _read_batch(self) -> None:
        self._loop.add_reader(self._inotify, self._start_batch)
        modified: set[str] = set()
        came_or_went: set[str] = set()
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                came_or_went.update(self._folders.values())
            elif folder := self._folders.get(event.wd):
                paths = modified if event.mask & _MODIFIED else came_or_went
                paths.add(os.path.join(folder, event.name) if event.name else folder)
        self._on_changes(modified, came_or_went)
