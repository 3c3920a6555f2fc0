"""One shared file watch for a whole process."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from watchfiles import awatch

log = logging.getLogger(__name__)

# watchfiles looks at its queue this often. At 10 ms that alone costs 0.7 % of a core.
STEP_MS = 25
POLL_MS = 100


class FileWatcher:
    """Implements the contract's `Watcher`; use it as an async context manager.

    It watches folders, since a watch on a file dies at the first atomic save. For a folder that does not exist it
    watches the nearest one above. Whenever the set of folders changes, everyone is told to look again.
    """

    def __init__(self, step_ms: int = STEP_MS) -> None:
        self._step_ms = step_ms
        self._listeners: defaultdict[str, dict[int, Callable[[], None]]] = defaultdict(dict)
        self._keys = itertools.count()
        self._outdated = asyncio.Event()
        self._polling: bool | None = None

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *error: object) -> None:
        self._outdated.set()
        self._task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self._task

    def watch(self, paths: Sequence[Path], changed: Callable[[], None]) -> Callable[[], None]:
        key = next(self._keys)
        # A link is saved over by some editors, and written through by others.
        names = {os.path.join(os.path.realpath(p.parent), p.name) for p in paths} | set(map(os.path.realpath, paths))
        for name in names:
            self._listeners[name][key] = changed
        self._outdated.set()

        def unwatch() -> None:
            for name in names & self._listeners.keys():
                self._listeners[name].pop(key, None)
                if not self._listeners[name]:
                    del self._listeners[name]

        return unwatch

    async def _run(self) -> None:
        while True:
            self._outdated.clear()
            folders, landmarks = self._folders()
            if not folders:
                await self._outdated.wait()
                continue
            # Runs once awatch has set its watches and waits, so no change falls into the gap.
            asyncio.get_running_loop().call_soon(self._tell, list(self._listeners))
            try:
                await self._follow(folders, landmarks)
            except FileNotFoundError:
                await asyncio.sleep(self._step_ms / 1000)
            except Exception as error:  # whatever it is, a watch that ends in silence would hold every agent
                if not self._polling:
                    log.warning("Cannot watch files (%s); polling them instead.", error)
                self._polling = True
                await asyncio.sleep(POLL_MS / 1000)

    async def _follow(self, folders: set[str], landmarks: set[str]) -> None:
        async for changes in awatch(
            *folders,
            watch_filter=None,
            step=self._step_ms,
            debounce=50,
            recursive=False,
            stop_event=self._outdated,
            force_polling=self._polling,
            poll_delay_ms=POLL_MS,
            ignore_permission_denied=True,
        ):
            if any(path in landmarks and (change.name != "modified") for change, path in changes):
                self._outdated.set()
            self._tell([name for _, path in changes for name in (path, os.path.dirname(path))])

    def _folders(self) -> tuple[set[str], set[str]]:
        """The folders to watch, and the paths whose coming or going changes that set."""
        folders, landmarks = set(), set()
        for name in self._listeners:
            folder = name if os.path.isdir(name) else os.path.dirname(name)
            while not os.path.isdir(folder):
                landmarks.add(folder)
                folder = os.path.dirname(folder)
            folders.add(folder)
        awaited = {name for name in self._listeners if not os.path.lexists(name)}
        return folders, landmarks | folders | awaited

    def _tell(self, names: list[str]) -> None:
        listeners = {key: call for name in names for key, call in self._listeners.get(name, {}).items()}
        for call in listeners.values():
            asyncio.get_running_loop().call_soon(call)
