"""Agents or projects, as cards while those fit, and else as a list."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.text import Text
from textual import events
from textual.message import Message

from widgets.canvas import Canvas, justified, truncated
from widgets.card import CardContent, draw_card

NARROWEST_CARD = 39
COMFORTABLE_CARD = 50
SHARE_OF_SCREEN = 0.6
NOTE_WIDTH = 16
GAP = "  "
SELECTED_MARK = "▶ "
NO_MARK = "  "


@dataclass(frozen=True)
class Column:
    title: str
    max_width: int
    rank: int
    """When the list is too narrow, the column with the highest rank is dropped first."""


@dataclass(frozen=True)
class BoardItem:
    name: str
    cells: Sequence[Text]
    """Its row in the list, one for each column."""
    note: Text
    """Follows the cells, as far as there is room."""
    card: CardContent | None = None
    """Without one, the item is always a row."""

    @cached_property
    def cell_widths(self) -> list[int]:
        return [cell.cell_len for cell in self.cells]


class Board(Canvas):
    class Selected(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.items_per_row = 1
        self._columns = columns
        self._items: Sequence[BoardItem] = ()
        self._selected = 0
        self._card_height: int | None = None
        """None while the items are shown as a list."""
        self._list_top = 0
        self._list_height = 0

    def show(self, items: Sequence[BoardItem], selected: int) -> None:
        self._items = items
        self._selected = selected
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        if not self._items:
            return []
        screen_height = self.available_height()
        most_rows = max(3, int((screen_height - 3) * SHARE_OF_SCREEN))
        cards = [item.card for item in self._items if item.card]
        card_height = max((card.height for card in cards), default=0)
        per_row = _cards_per_row(len(cards), card_height, width, most_rows)
        if per_row:
            self.items_per_row = per_row
            self._card_height = card_height
            return self._paint_cards(cards, width, card_height)
        self.items_per_row = 1
        self._card_height = None
        half_the_screen = max(2, (screen_height - 5) // 2)
        return self._paint_list(width, min(most_rows - 1, half_the_screen))

    def on_click(self, event: events.Click) -> None:
        if self._card_height:
            first_in_row = event.y // self._card_height * self.items_per_row
            cards_in_row = min(self.items_per_row, len(self._items) - first_in_row)
            self._select(first_in_row + event.x * cards_in_row // self.size.width)
        elif event.y > 0:  # the first row holds the titles
            self._select(self._list_top + event.y - 1)

    def on_mouse_scroll_down(self) -> None:
        self._select(self._selected + 1)

    def on_mouse_scroll_up(self) -> None:
        self._select(self._selected - 1)

    def _select(self, index: int) -> None:
        if 0 <= index < len(self._items):
            self.post_message(self.Selected(self._items[index].name))

    def _paint_cards(self, cards: Sequence[CardContent], width: int, height: int) -> list[Text]:
        rows = []
        for first in range(0, len(cards), self.items_per_row):
            side_by_side = cards[first : first + self.items_per_row]
            widths = _split_evenly(width, len(side_by_side))
            drawn = [
                draw_card(card, widths[offset], height, selected=first + offset == self._selected)
                for offset, card in enumerate(side_by_side)
            ]
            rows += [Text.assemble(*parts) for parts in zip(*drawn, strict=True)]
        return rows

    def _paint_list(self, width: int, height: int) -> list[Text]:
        count = len(self._items)
        visible = self._scroll_to_selected(height)
        widths = self._column_widths(width)

        titles = _list_row(NO_MARK, [Text(column.title) for column in self._columns], Text(), widths, width)
        titles.rstrip()
        extent = f"{visible[0] + 1}-{visible[-1] + 1} of {count} " if len(visible) < count else ""
        rows = [Text.assemble(justified(titles, Text(extent), width), style="dim")]

        for index in visible:
            item = self._items[index]
            is_selected = index == self._selected
            row = _list_row(SELECTED_MARK if is_selected else NO_MARK, item.cells, item.note, widths, width)
            if is_selected:
                first_cell = truncated(item.cells[0], widths[0], pad=True)
                row.stylize("bold cyan reverse", 0, len(SELECTED_MARK) + len(first_cell) + 1)
            rows.append(row)
        return rows

    def _scroll_to_selected(self, height: int) -> range:
        """Returns the indices of the items in view."""
        top = self._list_top
        if height > self._list_height:  # new room goes to the top, where the items that need the owner are
            top = max(0, top - (height - self._list_height))
        if not top <= self._selected < top + height:
            top = self._selected - height // 2  # by half a page, so that most steps repaint only two rows
        top = max(0, min(top, len(self._items) - height))
        self._list_top = top
        self._list_height = height
        return range(top, min(len(self._items), top + height))

    def _column_widths(self, width: int) -> dict[int, int]:
        """By column index. Columns that are empty or do not fit are left out."""
        widths = {}
        by_column = zip(*(item.cell_widths for item in self._items), strict=True)
        for index, (column, cell_widths) in enumerate(zip(self._columns, by_column, strict=True)):
            widest = max(cell_widths)
            if widest:
                widths[index] = min(column.max_width, max(widest, len(column.title)))
        while len(widths) > 2 and _row_width(widths) > width:
            least_important = max(widths, key=lambda index: self._columns[index].rank)
            del widths[least_important]
        return widths


def _cards_per_row(count: int, card_height: int, width: int, most_rows: int) -> int | None:
    """As few as fit into the height. None if the cards do not fit at all."""
    if not count:
        return None
    fewest = max(1, min(count, width // COMFORTABLE_CARD))
    most = width // NARROWEST_CARD
    for per_row in range(fewest, most + 1):
        if math.ceil(count / per_row) * card_height <= most_rows:
            return per_row
    return None


def _split_evenly(width: int, parts: int) -> list[int]:
    size, spare = divmod(width, parts)
    return [size + 1] * spare + [size] * (parts - spare)


def _row_width(column_widths: dict[int, int]) -> int:
    gaps = len(GAP) * len(column_widths)
    return len(NO_MARK) + sum(column_widths.values()) + gaps + NOTE_WIDTH


def _list_row(mark: str, cells: Sequence[Text], note: Text, column_widths: dict[int, int], width: int) -> Text:
    parts = [truncated(cells[index], size, pad=True) for index, size in column_widths.items()]
    return truncated(Text.assemble(mark, Text(GAP).join([*parts, note])), width - 1)
