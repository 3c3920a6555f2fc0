"""What the agents in view are doing now, and how much they have changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cw_tui.core.change_size import ChangeSize
from cw_tui.store.status import Card
from cw_tui.tui.feed import StatusFeed


class Work(NamedTuple):
    action: str = ""
    size: ChangeSize | None = None


class LiveWork:
    def __init__(self, feed: StatusFeed, on_change: Callable[[], None]) -> None:
        self._feed = feed
        self._on_change = on_change

    async def follow(self) -> None:
        pass

    def show(self, cards: Sequence[Card]) -> None:
        pass

    def of(self, card: Card) -> Work:
        return Work()
