"""Finding the tmux pane that shows an open conversation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import psutil

from adapters.channels.tmux import pane_of


class _FoundPane(NamedTuple):
    holder: int
    terminal: int
    socket: str
    id: str


class PaneFinder:
    """Caches its answer: the engine asks between a turn's end and the next whip, and a search starts two processes."""

    def __init__(self, terminals: Callable[[int], Iterable[int]]) -> None:
        """`terminals` gives the processes that may be showing the conversation which a process holds."""
        self._terminals = terminals
        self._found: _FoundPane | None = None

    async def find(self, holder: int | None) -> tuple[str, str] | None:
        """The tmux socket's path and the pane's id."""
        if not self._is_cached(holder):
            self._found = await self._search(holder) if holder else None
        if self._found is None:
            return None
        return self._found.socket, self._found.id

    def _is_cached(self, holder: int | None) -> bool:
        found = self._found
        return found is not None and found.holder == holder and psutil.pid_exists(found.terminal)

    async def _search(self, holder: int) -> _FoundPane | None:
        for terminal in self._terminals(holder):
            pane = await pane_of(terminal)
            if pane and pane.socket:
                return _FoundPane(holder, terminal, pane.socket, pane.target)
        return None
