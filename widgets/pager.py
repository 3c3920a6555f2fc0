"""Long text that scrolls and can be searched. Only what is in view is wrapped, so its length costs nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.console import Console
from rich.text import Text
from textual.message import Message

from widgets.canvas import Canvas

WHEEL_ROWS = 3
LANDMARK_LINES = 3


class Line(NamedTuple):
    body: Text
    head: Text = Text()
    """Stands before the body, which wraps in a column of its own."""
    repeat: bool = False
    """The head is a margin, drawn before every row."""

    def wrapped(self, console: Console, width: int) -> list[Text]:
        indent = self.head.cell_len
        if indent > width // 2:
            return Line(Text.assemble(self.head, self.body), Text("  " if width > 4 else "")).wrapped(console, width)
        room = max(2, width - indent)
        fits = self.body.cell_len <= room and "\t" not in self.body.plain
        rows = [self.body] if fits else self.body.wrap(console, room, tab_size=4)
        margin = self.head if self.repeat else " " * indent
        return [Text.assemble(margin if number else self.head, row) for number, row in enumerate(rows)]


class Place(NamedTuple):
    line: int = 0
    row: int = 0


class Pager(Canvas):
    DEFAULT_CSS = "Pager { height: 1fr; padding: 0 1; }"

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._subject: object = None
        self._lines: Sequence[Line] = ()
        self._top = Place()
        self._follows = self._pinned = False
        self._sought: re.Pattern[str] | None = None
        self._found: int | None = None
        self._matches: list[int] = []
        self.position = ""
        """Where the view is, in a few words. Empty if everything is in view."""

    def show(self, lines: Sequence[Line], subject: object = None, *, follow: bool = False) -> None:
        """New lines on the same subject keep the reader's place. `follow` keeps to the end while they are there."""
        if subject != self._subject:
            self._top, self._pinned, self._found = Place(), follow, None
        elif not self._pinned and (self._top != Place() or follow):
            line = _moved(self._lines, lines, self._top.line)
            if self._found is not None:
                self._found += line - self._top.line
            self._top = Place(line, self._top.row)
        self._subject, self._lines, self._follows = subject, lines, follow
        self._search()
        self.redraw()

    def move(self, rows: int) -> None:
        self._go(self._step(self._top, rows))

    def turn(self, pages: int) -> None:
        self.move(pages * max(1, self.size.height - 1))

    def to_start(self) -> None:
        self._go(Place())

    def to_end(self) -> None:
        self._go(self._last_top())

    def find(self, text: str) -> None:
        self._sought, self._found = re.compile(re.escape(text), re.IGNORECASE) if text else None, None
        self._search()
        if not self.to_match(1):
            self.redraw()

    def to_match(self, direction: int) -> bool:
        if not self._matches:
            return False
        assert self._sought
        here = self._top.line - direction if self._found is None else self._found
        ordered = self._matches[::direction]
        self._found = next((line for line in ordered if (line - here) * direction > 0), ordered[0])
        rows = self._wrapped(self._found)
        row = next((number for number, text in enumerate(rows) if self._sought.search(text.plain)), 0)
        self._go(self._step(Place(self._found, row), -(self.size.height // 3)))
        return True

    def height_allowed(self) -> int:
        return self.size.height

    def paint(self, width: int) -> list[Text]:
        height, last = self.size.height, self._last_top()
        self._top = last if self._pinned else min(self._top, last)
        rows = list(islice(self._rows_from(self._top), height))
        if (position := self._position(last)) != self.position:
            self.position = position
            self.post_message(self.Moved())
        return rows + [Text()] * (height - len(rows))

    def on_mouse_scroll_down(self) -> None:
        self.move(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.move(-WHEEL_ROWS)

    def _go(self, place: Place) -> None:
        self._top, self._pinned = place, self._follows and place >= self._last_top()
        self.redraw()

    def _position(self, last: Place) -> str:
        if self._sought:
            if self._found in self._matches:
                return f"match {self._matches.index(self._found) + 1}/{len(self._matches)}"
            return f"match -/{len(self._matches)}" if self._matches else "no match"
        if last == Place():
            return ""
        if self._top == last:
            return "↑ more"
        return "↓ more" if self._top == Place() else f"↕ {100 * self._top.line // (last.line + 1)}%"

    def _search(self) -> None:
        texts = enumerate(line.head.plain + line.body.plain for line in self._lines)
        self._matches = [number for number, text in texts if self._sought.search(text)] if self._sought else []

    def _wrapped(self, number: int) -> list[Text]:
        return self._lines[number].wrapped(self.app.console, self.size.width)

    def _rows_from(self, top: Place) -> Iterator[Text]:
        for number in range(top.line, len(self._lines)):
            for row in self._wrapped(number)[top.row if number == top.line else 0 :]:
                if self._sought:
                    row.highlight_regex(self._sought, "bold yellow reverse" if number == self._found else "reverse")
                yield row

    def _last_top(self) -> Place:
        return self._step(Place(len(self._lines)), -self.size.height)

    def _step(self, place: Place, rows: int) -> Place:
        line, row = place.line, place.row + rows
        while row < 0 and line > 0:
            line -= 1
            row += len(self._wrapped(line))
        while line < len(self._lines) and row >= (height := len(self._wrapped(line))):
            line, row = line + 1, row - height
        return Place(line, max(0, row))


def _moved(old: Sequence[Line], new: Sequence[Line], number: int) -> int:
    """Where a line is now that others were added or dropped before it."""
    landmark = old[number : number + LANDMARK_LINES]
    nearest_first = sorted(range(len(new)), key=lambda candidate: abs(candidate - number))
    return next((n for n in nearest_first if new[n : n + len(landmark)] == landmark), number)
