"""The rows around the board and the pager: header, tabs, messages and key hints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from widgets.canvas import Canvas, clickable, justified, truncated
from widgets.pager import Line

GAP = "  "
# Kept free beside the tabs, so that they do not change shape when the scroll position appears.
POSITION_WIDTH = 9


class KeyHint(NamedTuple):
    key: str
    label: str
    action: str

    def text(self) -> Text:
        return clickable(Text.assemble((self.key, "bold cyan"), " ", self.label), self.action)


class HeaderBar(Canvas):
    """One row if the gauges fit between title and alert; else the gauges get a second row."""

    def __init__(self) -> None:
        super().__init__()
        self._title = Text()
        self._gauge_variants: Sequence[Text] = ()
        self._alert = Text()
        self._note = Text()

    def show(self, title: Text, gauge_variants: Sequence[Text], alert: Text, note: Text | None = None) -> None:
        """The variants give the same facts, from the longest wording to the shortest. The note is never cut off."""
        self._note = note or Text()
        self._title = title
        self._gauge_variants = gauge_variants
        self._alert = alert
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        for gauges in self._gauge_variants or [Text()]:
            right = _side_by_side(gauges, self._note, self._alert)
            if self._fits_beside_title(right, width):
                return [justified(self._title, right, width)]
        right = _side_by_side(self._note, self._alert)
        variants = self._gauge_variants
        if not self._fits_beside_title(right, width):
            right = self._alert
            variants = [_side_by_side(self._note, gauges) for gauges in variants or [Text()]]
        first_row = justified(self._title, right, width)
        if not any(variants):
            return [first_row]
        fitting = (gauges for gauges in variants if gauges.cell_len <= width)
        return [first_row, truncated(next(fitting, variants[-1]), width)]

    def _fits_beside_title(self, right: Text, width: int) -> bool:
        return self._title.cell_len + len(GAP) + right.cell_len <= width


class TabBar(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self._tabs: Sequence[KeyHint] = ()
        self._current = 0
        self._scroll_position = ""

    def show(self, tabs: Sequence[KeyHint], current: int, scroll_position: str) -> None:
        self._tabs = tabs
        self._current = current
        self._scroll_position = scroll_position
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        if not self._tabs:
            return []
        position = Text(f" {self._scroll_position} " if self._scroll_position else "", "dim")
        tabs = self._all_tabs(numbered=True)
        if tabs.cell_len + max(position.cell_len, POSITION_WIDTH) >= width:
            tabs = self._all_tabs(numbered=False)
        position = truncated(position, width - tabs.cell_len - 1)
        return [justified(tabs, position, width, Text("─", "dim"))]

    def _all_tabs(self, *, numbered: bool) -> Text:
        return Text.assemble(*(self._tab(index, numbered=numbered) for index in range(len(self._tabs))))

    def _tab(self, index: int, *, numbered: bool) -> Text:
        tab = self._tabs[index]
        number = f"{tab.key} " if numbered else ""
        if index == self._current:
            return Text(f" {number}{tab.label} ", "bold cyan reverse")
        is_before_current = index == self._current - 1
        is_last = index == len(self._tabs) - 1
        padding = " " if numbered or is_before_current or is_last else ""
        return clickable(Text.assemble(" ", (number, "dim"), tab.label, padding), tab.action)


class KeyBar(Canvas):
    """As many hints as fit, in their order. The last `keep` always show."""

    def __init__(self, hints: Sequence[KeyHint] = (), *, keep: int = 1) -> None:
        super().__init__()
        self._hints = hints
        self._keep = keep

    def show(self, hints: Sequence[KeyHint]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.redraw()

    def paint(self, width: int) -> list[Text]:
        return [_hint_row(self._hints, width, self._keep)]


class Note(Canvas):
    """A few wrapped lines, then the keys that go with them. An empty note takes no room."""

    def __init__(self, *lines: Line, height_share: float = 1, id: str | None = None) -> None:
        """`height_share` is how much of the screen's height the lines may take."""
        super().__init__(id=id)
        self._height_share = height_share
        self._lines: Sequence[Line] = lines
        self._hints: Sequence[KeyHint] = ()

    def show(self, lines: Sequence[Line], hints: Sequence[KeyHint] = ()) -> None:
        self._lines = lines
        self._hints = hints
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        rows = [row for line in self._lines for row in line.wrapped(self.app.console, width)]
        most_rows = max(1, int(self.available_height() * self._height_share))
        if len(rows) > most_rows:
            rows = rows[:most_rows]
            rows[-1].rstrip()
            rows[-1] = truncated(rows[-1] + " …", width)
        if self._hints:
            rows.append(Text(GAP) + _hint_row(self._hints, width - len(GAP), keep=0))
        return rows


def _side_by_side(*parts: Text) -> Text:
    return Text(GAP).join(part for part in parts if part)


def _hint_row(hints: Sequence[KeyHint], width: int, keep: int) -> Text:
    texts = [hint.text() for hint in hints]
    while len(texts) > max(1, keep) and _joined_width(texts) > width:
        del texts[-keep - 1]
    return truncated(Text(GAP).join(texts), width)


def _joined_width(texts: Sequence[Text]) -> int:
    return sum(text.cell_len for text in texts) + len(GAP) * (len(texts) - 1)
