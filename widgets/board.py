"""Things to choose from: as cards while all of those fit, and else as a table, unless one form is asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rich.text import Text
from textual import events
from textual.message import Message

from widgets.canvas import Canvas, justified, truncated
from widgets.card import CardContent, draw_card

NARROWEST_CARD = 38
COMFORTABLE_CARD = 50
SHARE_OF_SCREEN = 0.6
# Of the height that cards may take.
TABLE_SHARE = 5 / 6
NOTE_WIDTH = 22
GAP = "  "
SELECTED_MARK = "▶ "
NO_MARK = "  "

Form = Literal["cards", "table"]


@dataclass(frozen=True)
class Column:
    title: str
    max_width: int
    rank: int
    """When the list is too narrow, the column with the highest rank is dropped first. 0 always stays."""
    max_share: float = 1
    """Of the table's width."""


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
    def words(self) -> str:
        """To filter by."""
        return " ".join(text.plain for text in (*self.cells, self.note)).casefold()

    @cached_property
    def cell_widths(self) -> list[int]:
        return [cell.cell_len for cell in self.cells]


class Board(Canvas):
    class Selected(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(self, columns: Sequence[Column], height_share: float = SHARE_OF_SCREEN) -> None:
        super().__init__()
        self.items_per_row = 1
        self.in_view = range(0)
        """The indices of the items that are drawn."""
        self._columns = columns
        self._height_share = height_share
        self._usual_form: Form | None = None
        self._chosen_form: Form | None = None
        self._items: Sequence[BoardItem] = ()
        self._selected = 0
        self._card_height: int | None = None
        """None while the items are shown as a list."""

    def show(self, items: Sequence[BoardItem], selected: int, usual_form: Form | None = None) -> None:
        self._items = items
        self._selected = selected
        self._usual_form = usual_form
        self.redraw()

    def switch_form(self) -> None:
        """Where the other form is the usual one, the board follows the screen's size again."""
        wanted: Form = "table" if self._card_height else "cards"
        self._chosen_form = None
        self.redraw()
        if bool(self._card_height) != (wanted == "cards"):
            self._chosen_form = wanted
            self.redraw()

    def index_after_rows(self, rows: int) -> int:
        """Of the item that many rows below the selected one. Where there is no card, of the neighbour."""
        below = self._selected + rows * self.items_per_row
        return below if 0 <= below < len(self._items) else self._selected + rows

    def paint(self, width: int) -> list[Text]:
        if not self._items:
            self.in_view = range(0)
            return []
        screen_height = self.available_height()
        most_rows = max(3, int((screen_height - 3) * self._height_share))
        form = self._chosen_form or self._usual_form
        cards = [] if form == "table" else [item.card for item in self._items if item.card]
        card_height = max((card.height for card in cards), default=0)
        per_row = _cards_per_row(len(cards), card_height, width, most_rows)
        if cards and not per_row and form == "cards":
            per_row = max(1, width // NARROWEST_CARD)
        if per_row:
            self.items_per_row = per_row
            self._card_height = card_height
            return self._paint_cards(cards, width, card_height, most_rows)
        self.items_per_row = 1
        self._card_height = None
        return self._paint_list(width, max(2, int((screen_height - 5) * self._height_share * TABLE_SHARE)))

    def on_click(self, event: events.Click) -> None:
        if self._card_height:
            first_in_row = self.in_view.start + event.y // self._card_height * self.items_per_row
            cards_in_row = min(self.items_per_row, len(self._items) - first_in_row)
            if first_in_row in self.in_view:
                self._select(first_in_row + event.x * cards_in_row // self.size.width)
        elif event.y > 0:  # the first row holds the titles
            self._select(self.in_view.start + event.y - 1)

    def on_mouse_scroll_down(self) -> None:
        self._select(self._selected + 1)

    def on_mouse_scroll_up(self) -> None:
        self._select(self._selected - 1)

    def _select(self, index: int) -> None:
        if 0 <= index < len(self._items):
            self.post_message(self.Selected(self._items[index].name))

    def _paint_cards(self, cards: Sequence[CardContent], width: int, height: int, most_rows: int) -> list[Text]:
        fit_all = math.ceil(len(cards) / self.items_per_row) * height <= most_rows
        rows_for_cards = most_rows if fit_all else most_rows - 1
        page_size = max(1, rows_for_cards // height) * self.items_per_row
        first_on_page = self._selected // page_size * page_size
        self.in_view = range(first_on_page, min(len(cards), first_on_page + page_size))
        rows = []
        for first in self.in_view[:: self.items_per_row]:
            side_by_side = cards[first : first + self.items_per_row]
            widths = _split_evenly(width, len(side_by_side))
            drawn = [
                draw_card(card, widths[offset], height, selected=first + offset == self._selected)
                for offset, card in enumerate(side_by_side)
            ]
            rows += [Text.assemble(*parts) for parts in zip(*drawn, strict=True)]
        if self._extent:
            rows.append(justified(Text(), Text(self._extent, "dim"), width))
        return rows

    def _paint_list(self, width: int, height: int) -> list[Text]:
        self._scroll_to_selected(height)
        widths = self._column_widths(width)

        titles = _list_row(NO_MARK, [Text(column.title) for column in self._columns], Text(), widths, width)
        titles.rstrip()
        rows = [Text.assemble(justified(titles, Text(self._extent), width), style="dim")]

        for index in self.in_view:
            item = self._items[index]
            is_selected = index == self._selected
            row = _list_row(SELECTED_MARK if is_selected else NO_MARK, item.cells, item.note, widths, width)
            if is_selected:
                first_cell = truncated(item.cells[0], widths[0], pad=True)
                row.stylize("bold cyan reverse", 0, len(SELECTED_MARK) + len(first_cell) + 1)
            rows.append(row)
        return rows

    @property
    def _extent(self) -> str:
        count = len(self._items)
        return f"{self.in_view.start + 1}-{self.in_view.stop} of {count} " if len(self.in_view) < count else ""

    def _scroll_to_selected(self, height: int) -> None:
        top = self.in_view.start
        if height > len(self.in_view):  # new room goes to the top, where the items that need the owner are
            top = max(0, top - (height - len(self.in_view)))
        if not top <= self._selected < top + height:
            top = self._selected - height // 2  # by half a page, so that most steps repaint only two rows
        top = max(0, min(top, len(self._items) - height))
        self.in_view = range(top, min(len(self._items), top + height))

    def _column_widths(self, width: int) -> dict[int, int]:
        """By column index. Columns that are empty or do not fit are left out."""
        widths = {}
        by_column = zip(*(item.cell_widths for item in self._items), strict=True)
        for index, (column, cell_widths) in enumerate(zip(self._columns, by_column, strict=True)):
            widest = max(cell_widths)
            if widest:
                widths[index] = min(column.max_width, int(width * column.max_share), max(widest, len(column.title)))
        optional = [index for index in widths if self._columns[index].rank]
        optional.sort(key=lambda index: self._columns[index].rank)
        while optional and _row_width(widths) > width:
            del widths[optional.pop()]
        return widths


def _cards_per_row(count: int, card_height: int, width: int, most_rows: int) -> int | None:
    """As few as fit into the height, but two where there is room. None if the cards do not fit at all."""
    if not count:
        return None
    most = width // NARROWEST_CARD
    fewest = max(1, min(count, most, max(2, width // COMFORTABLE_CARD)))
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
