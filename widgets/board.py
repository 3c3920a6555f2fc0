"""Agents or projects, as cards while those fit, and else as a list."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.text import Text
from textual import events
from textual.message import Message

from widgets.canvas import Canvas, fitted, spread

CARD_WIDTH = 39
ROOMY_CARD_WIDTH = 50
SHARE_OF_SCREEN = 0.6
NOTE_WIDTH = 16
GAP = "  "


@dataclass(frozen=True)
class Column:
    title: str
    limit: int
    rank: int
    """When the list is narrow, the highest goes first."""


@dataclass(frozen=True)
class Frame:
    """What a card shows."""

    title: Text
    badge: Text
    rows: Sequence[tuple[Text, Text]]
    """The two ends of each row of the card."""
    foot: tuple[Text, Text]
    border: str


@dataclass(frozen=True)
class Tile:
    name: str
    cells: Sequence[Text]
    """Its row in the list, one for each column."""
    note: Text
    """What follows them, as far as there is room."""
    frame: Frame | None = None
    """Without one, it is always a row."""

    @cached_property
    def widths(self) -> list[int]:
        return [cell.cell_len for cell in self.cells]


class Board(Canvas):
    class Picked(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self._columns = columns
        self._tiles: Sequence[Tile] = ()
        self._selected = 0
        self._first = self._list_height = 0
        self._card_height: int | None = None
        self.across = 1
        """How many tiles stand side by side."""

    def show(self, tiles: Sequence[Tile], selected: int) -> None:
        self._tiles, self._selected = tiles, selected
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        if not self._tiles:
            return []
        allowed = max(3, int((self.height_allowed() - 3) * SHARE_OF_SCREEN))
        frames = [tile.frame for tile in self._tiles if tile.frame]
        count, height = len(frames), 2 + max((len(frame.rows) for frame in frames), default=0)
        for across in range(max(1, min(count, width // ROOMY_CARD_WIDTH)), width // CARD_WIDTH + 1):
            if frames and math.ceil(count / across) * height <= allowed:
                self.across, self._card_height = across, height
                return self._cards(frames, width, height)
        self.across, self._card_height = 1, None
        return self._list(width, min(allowed - 1, max(2, (self.height_allowed() - 5) // 2)))

    def on_click(self, event: events.Click) -> None:
        if self._card_height:
            first = event.y // self._card_height * self.across
            self._pick(first + event.x * min(self.across, len(self._tiles) - first) // self.size.width)
        elif event.y > 0:
            self._pick(self._first + event.y - 1)

    def on_mouse_scroll_down(self) -> None:
        self._pick(self._selected + 1)

    def on_mouse_scroll_up(self) -> None:
        self._pick(self._selected - 1)

    def _pick(self, index: int) -> None:
        if 0 <= index < len(self._tiles):
            self.post_message(self.Picked(self._tiles[index].name))

    def _cards(self, frames: Sequence[Frame], width: int, height: int) -> list[Text]:
        rows = []
        for first in range(0, len(frames), self.across):
            shelf = frames[first : first + self.across]
            each, spare = divmod(width, len(shelf))
            cards = [
                framed(frame, each + (place < spare), height, selected=first + place == self._selected)
                for place, frame in enumerate(shelf)
            ]
            rows += [Text.assemble(*parts) for parts in zip(*cards, strict=True)]
        return rows

    def _list(self, width: int, height: int) -> list[Text]:
        count = len(self._tiles)
        if height > self._list_height:  # new room goes to the top, where those that need the owner stand
            self._first = max(0, self._first - (height - self._list_height))
        self._list_height = height
        if not self._first <= self._selected < self._first + height:
            self._first = self._selected - height // 2  # by half a page, so that most steps repaint two rows
        self._first = max(0, min(self._first, count - height))
        shown = range(self._first, min(count, self._first + height))
        widths = self._column_widths(width)

        def row(mark: str, cells: Sequence[Text], note: Text) -> Text:
            parts = [fitted(cells[column], size, pad=True) for column, size in widths.items()]
            return fitted(Text.assemble(mark, Text(GAP).join([*parts, note])), width - 1)

        titles = row("  ", [Text(column.title) for column in self._columns], Text())
        titles.rstrip()
        extent = Text(f"{shown[0] + 1}-{shown[-1] + 1} of {count} " if len(shown) < count else "")
        rows = [Text.assemble(spread(titles, extent, width), style="dim")]
        for index in shown:
            tile, selected = self._tiles[index], index == self._selected
            rows.append(row("▶ " if selected else "  ", tile.cells, tile.note))
            if selected:
                rows[-1].stylize("bold cyan reverse", 0, 3 + len(fitted(tile.cells[0], widths[0], pad=True)))
        return rows

    def _column_widths(self, width: int) -> dict[int, int]:
        widest = map(max, zip(*(tile.widths for tile in self._tiles), strict=True))
        widths = {
            index: min(column.limit, max(size, len(column.title)))
            for index, (column, size) in enumerate(zip(self._columns, widest, strict=True))
            if size
        }
        while len(widths) > 2 and sum(widths.values()) + len(GAP) * (len(widths) + 1) + NOTE_WIDTH > width:
            del widths[max(widths, key=lambda index: self._columns[index].rank)]
        return widths


def framed(frame: Frame, width: int, height: int, *, selected: bool) -> list[Text]:
    top_left, top_right, bottom_left, bottom_right, across, down = "┏┓┗┛━┃" if selected else "╭╮╰╯─│"
    style = (frame.border or "cyan") if selected else (frame.border or "dim")

    def edge(start: str, ends: tuple[Text, Text], end: str) -> Text:
        left, right = (Text.assemble(" ", text, " ") if text else text for text in ends)
        return Text.assemble((start, style), spread(left, right, width - 2, Text(across, style)), (end, style))

    rows = [*frame.rows, *[(Text(), Text())] * (height - 2 - len(frame.rows))]
    return [
        edge(top_left, (frame.title, frame.badge), top_right),
        *(Text.assemble((down, style), " ", spread(*row, width - 4), " ", (down, style)) for row in rows),
        edge(bottom_left, frame.foot, bottom_right),
    ]
