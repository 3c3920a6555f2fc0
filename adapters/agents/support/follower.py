"""Waking the engine when a conversation's files change or its process ends."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psutil

from adapters.agents.contract import Watcher
from adapters.process.identity import exited


class Follower:
    """Each call replaces what was followed before."""

    def __init__(self, watcher: Watcher, wake: Callable[[], None]) -> None:
        self._watcher = watcher
        self._wake = wake
        self._paths: Sequence[Path] = ()
        self._unwatch: Callable[[], None] = lambda: None
        self._exits: dict[int, asyncio.Task[None]] = {}

    def follow(self, paths: Sequence[Path], pid: int | None = None) -> None:
        self.files(paths)
        self.processes([pid] if pid else ())

    def stop(self) -> None:
        self.follow(())

    def files(self, paths: Sequence[Path]) -> None:
        if paths != self._paths:
            self._unwatch()
            self._unwatch = self._watcher.watch(paths, self._wake)
            self._paths = paths

    def processes(self, pids: Sequence[int]) -> None:
        """Needed besides the files, since a process that is killed changes none."""
        for pid in self._exits.keys() - pids:
            self._exits.pop(pid).cancel()
        for pid in set(pids) - self._exits.keys():
            self._exits[pid] = asyncio.create_task(self._wake_at_exit(pid))

    async def _wake_at_exit(self, pid: int) -> None:
        await exited(pid, partial(psutil.pid_exists, pid))
        self._wake()
