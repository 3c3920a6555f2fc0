"""A card for each seat in a Room where the screen has the height, and else one row for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from widgets.canvas import Canvas, clickable, truncated
from widgets.card import CardContent, draw_card

MOST_ROWS = 2


class SeatView(NamedTuple):
    card: CardContent
    row: Text


class RoomCards(Canvas):
    def __init__(self, click_action: str) -> None:
        super().__init__()
        self._click_action = click_action
        self._seats: Sequence[SeatView] = ()
        self._height_share = 0.0

    def show(self, seats: Sequence[SeatView], height_share: float) -> None:
        """`height_share` is how much of the screen's height the cards may take."""
        self._seats = seats
        self._height_share = height_share
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        rows = []
        for seat in self._seats:
            rows += draw_card(seat.card, width, seat.card.height, selected=False)
        if len(rows) > self.available_height() * self._height_share:
            rows = [truncated(Text.assemble(" ", seat.row), width - 1) for seat in self._seats[:MOST_ROWS]]
        return [clickable(row, self._click_action) for row in rows]
