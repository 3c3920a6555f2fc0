"""A card for each seat in a Room where the screen has the height, and else one row for each."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from widgets.board import Frame, framed
from widgets.canvas import Canvas, clickable, fitted

MOST_ROWS = 2


class RoomCards(Canvas):
    def __init__(self, action: str) -> None:
        """A click asks for `action`."""
        super().__init__()
        self._action = action
        self._seats: Sequence[tuple[Frame, Text]] = ()
        self._share = 0.0

    def show(self, seats: Sequence[tuple[Frame, Text]], share: float) -> None:
        """Each seat in both forms. `share` is how much of the screen's height the cards may take."""
        self._seats, self._share = seats, share
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        rows = [row for card, _ in self._seats for row in framed(card, width, len(card.rows) + 2, selected=False)]
        if len(rows) > self.height_allowed() * self._share:
            rows = [fitted(Text.assemble(" ", row), width - 1) for _, row in self._seats[:MOST_ROWS]]
        return [clickable(row, self._action) for row in rows]
