"""Waking the engine when a conversation's files change or its process ends."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psutil

from adapters.agents.contract import Context
from adapters.process.identity import exited


class Following:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._paths: Sequence[Path] = ()
        self._unwatch: Callable[[], None] = lambda: None
        self._process: tuple[int, asyncio.Task[None]] | None = None

    def only(self, paths: Sequence[Path] = (), pid: int | None = None) -> None:
        """Follows these in place of whatever was followed before."""
        if paths != self._paths:
            self._unwatch()
            self._paths, self._unwatch = paths, self._context.watcher.watch(paths, self._context.wake)
        if self._process and self._process[0] != pid:
            self._process[1].cancel()
            self._process = None
        if pid and not self._process:
            self._process = pid, asyncio.create_task(self._wake_at_exit(pid))

    async def _wake_at_exit(self, pid: int) -> None:
        """A process that is killed changes no file."""
        await exited(pid, partial(psutil.pid_exists, pid))
        self._context.wake()
