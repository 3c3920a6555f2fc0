"""The rows around the board and the pager: header, tabs, messages and key hints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from widgets.canvas import Canvas, clickable, fitted, spread
from widgets.pager import Line


class Hint(NamedTuple):
    key: str
    label: str
    action: str

    def text(self) -> Text:
        return clickable(Text.assemble((self.key, "bold cyan"), " ", self.label), self.action)


class Header(Canvas):
    """One row if the shortest gauges fit between title and alert; else the gauges get a second."""

    _title = _alert = Text()
    _gauges: Sequence[Text] = ()

    def show(self, title: Text, gauges: Sequence[Text], alert: Text) -> None:
        """`gauges` are the same facts, from the longest wording to the shortest."""
        self._title, self._gauges, self._alert = title, gauges, alert
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        for gauges in self._gauges:
            right = Text("  ").join(part for part in (gauges, self._alert) if part)
            if self._title.cell_len + right.cell_len + 2 <= width:
                return [spread(self._title, right, width)]
        second = [gauges for gauges in self._gauges if gauges.cell_len <= width][:1] or self._gauges[-1:]
        return [spread(self._title, self._alert, width), *(fitted(gauges, width) for gauges in second)]


class TabBar(Canvas):
    _tabs: Sequence[Hint] = ()
    _current = 0
    _aside = ""

    def show(self, tabs: Sequence[Hint], current: int, aside: str) -> None:
        self._tabs, self._current, self._aside = tabs, current, aside
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        aside = Text(f" {self._aside} " if self._aside else "", "dim")
        for numbered in (True, False):
            tabs = Text.assemble(*(self._tab(index, numbered=numbered) for index in range(len(self._tabs))))
            if tabs.cell_len + max(aside.cell_len, 9) < width:
                break
        return [spread(tabs, fitted(aside, width - tabs.cell_len - 1), width, Text("─", "dim"))] if tabs else []

    def _tab(self, index: int, *, numbered: bool) -> Text:
        key, label, action = self._tabs[index]
        number = f"{key} " if numbered else ""
        if index == self._current:
            return Text(f" {number}{label} ", "bold cyan reverse")
        after = " " if numbered or index + 1 in (self._current, len(self._tabs)) else ""
        return clickable(Text.assemble(" ", (number, "dim"), label, after), action)


class KeyBar(Canvas):
    """As many hints as fit, in their order. The last `keep` always show."""

    def __init__(self, hints: Sequence[Hint] = (), *, keep: int = 1) -> None:
        super().__init__()
        self._hints, self._keep = hints, keep

    def show(self, hints: Sequence[Hint]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.redraw()

    def paint(self, width: int) -> list[Text]:
        return [_hint_row(self._hints, width, self._keep)]


class Note(Canvas):
    """A few wrapped lines, then the keys that go with them. With nothing to say it takes no room."""

    def __init__(self, *lines: Line, share: float = 1, id: str | None = None) -> None:
        """`share` is how much of the screen's height the lines may take."""
        super().__init__(id=id)
        self._share = share
        self._lines: Sequence[Line] = lines
        self._hints: Sequence[Hint] = ()

    def show(self, lines: Sequence[Line], hints: Sequence[Hint] = ()) -> None:
        self._lines, self._hints = lines, hints
        self.redraw()

    def paint(self, width: int) -> list[Text]:
        rows = [row for line in self._lines for row in line.wrapped(self.app.console, width)]
        if len(rows) > (limit := max(1, int(self.height_allowed() * self._share))):
            rows[limit - 1].rstrip()
            rows[limit - 1 :] = [fitted(rows[limit - 1] + " …", width)]
        return rows + ([Text("  ") + _hint_row(self._hints, width - 2, 0)] if self._hints else [])


def _hint_row(hints: Sequence[Hint], width: int, keep: int) -> Text:
    texts = [hint.text() for hint in hints]
    while len(texts) > max(1, keep) and sum(text.cell_len + 2 for text in texts) - 2 > width:
        del texts[-keep - 1]
    return fitted(Text("  ").join(texts), width)
