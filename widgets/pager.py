"""Long text that scrolls and can be searched. Only what is in view is wrapped, so its length costs nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rich.console import Console
from rich.text import Text
from textual.message import Message

from widgets.canvas import Canvas, truncated

WHEEL_ROWS = 3
# How many lines must be equal for a place in the old text to be recognised in the new one.
LANDMARK_LINES = 3


class Line(NamedTuple):
    """A line of text, which wraps into one or more rows."""

    body: Text
    prefix: Text = Text()
    """Stands before the body, which wraps in a column of its own."""
    repeat_prefix: bool = False
    """The prefix stands before every row, not only the first."""
    is_cut: bool = False
    """It keeps to one row, and loses its end."""
    highlighted: Callable[[], Text] | None = None
    """The body in colours that are slow to work out. It is called only once the line is in view."""

    def wrapped(self, console: Console, width: int) -> list[Text]:
        if self.is_cut:
            return [truncated(Text.assemble(self.prefix, self.body), width)]
        indent = self.prefix.cell_len
        if indent > width // 2:  # too little would be left for the body
            small_indent = Text("  " if width > 4 else "")
            return Line(Text.assemble(self.prefix, self.body), small_indent).wrapped(console, width)
        body_width = max(2, width - indent)
        fits = self.body.cell_len <= body_width and "\t" not in self.body.plain
        rows = [self.body] if fits else self.body.wrap(console, body_width, tab_size=4)
        margin = self.prefix if self.repeat_prefix else " " * indent
        return [Text.assemble(self.prefix if number == 0 else margin, row) for number, row in enumerate(rows)]


class ScrollPosition(NamedTuple):
    line: int
    row: int = 0
    """Among the rows into which that line wraps."""


START = ScrollPosition(0)


class Pager(Canvas):
    DEFAULT_CSS = "Pager { height: 1fr; padding: 0 1; }"

    class Moved(Message):
        """`position_label` has changed."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.position_label = ""
        """Where the view is, in a few words. Empty if everything is in view."""
        self._topic: object = None
        self._lines: Sequence[Line] = ()
        self._top = START
        self._follows = False
        self._is_pinned_to_end = False
        self._pattern: re.Pattern[str] | None = None
        self._matching_lines: list[int] = []
        self._current_match: int | None = None
        """The number of its line."""

    def show(self, lines: Sequence[Line], topic: object = None, *, follow: bool = False) -> None:
        """New lines on the same topic keep the reader's place. `follow` keeps to the end while the reader is there."""
        stays_at_start = self._top == START and not follow
        if topic != self._topic:
            self._top = START
            self._is_pinned_to_end = follow
            self._current_match = None
        elif not self._is_pinned_to_end and not stays_at_start:
            self._keep_place_in(lines)
        self._topic = topic
        self._lines = lines
        self._follows = follow
        self._find_matching_lines()
        self.redraw()

    @property
    def top_line(self) -> int:
        return self._top.line

    def move_rows(self, rows: int) -> None:
        self._go_to(self._shifted(self._top, rows))

    def move_pages(self, pages: int) -> None:
        self.move_rows(pages * max(1, self.size.height - 1))

    def go_to_start(self) -> None:
        self._go_to(START)

    def go_to_line(self, line: int) -> None:
        self._go_to(ScrollPosition(line))

    def go_to_end(self) -> None:
        self._go_to(self._top_of_last_page())

    def search(self, text: str) -> None:
        """An empty text ends the search."""
        self._pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._current_match = None
        self._find_matching_lines()
        if not self.go_to_match(1):
            self.redraw()

    def go_to_match(self, direction: int) -> bool:
        """Goes to the next match (1) or the previous one (-1). Returns False if there is none."""
        if not self._matching_lines:
            return False
        assert self._pattern
        line = self._next_matching_line(direction)
        self._current_match = line
        matching_rows = (number for number, row in enumerate(self._wrapped(line)) if self._pattern.search(row.plain))
        match = ScrollPosition(line, next(matching_rows, 0))
        rows_above = self.size.height // 3
        self._go_to(self._shifted(match, -rows_above))
        return True

    def available_height(self) -> int:
        return self.size.height

    def paint(self, width: int) -> list[Text]:
        height = self.size.height
        last_top = self._top_of_last_page()
        self._top = last_top if self._is_pinned_to_end else min(self._top, last_top)
        rows = list(islice(self._rows_from(self._top), height))
        label = self._search_label() if self._pattern else self._scroll_label(last_top)
        if label != self.position_label:
            self.position_label = label
            self.post_message(self.Moved())
        return rows + [Text()] * (height - len(rows))

    def on_mouse_scroll_down(self) -> None:
        self.move_rows(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.move_rows(-WHEEL_ROWS)

    def _go_to(self, position: ScrollPosition) -> None:
        self._top = position
        self._is_pinned_to_end = self._follows and position >= self._top_of_last_page()
        self.redraw()

    def _keep_place_in(self, new_lines: Sequence[Line]) -> None:
        line = _new_line_number(self._lines, new_lines, self._top.line)
        if self._current_match is not None:
            self._current_match += line - self._top.line
        self._top = ScrollPosition(line, self._top.row)

    def _find_matching_lines(self) -> None:
        self._matching_lines = []
        if not self._pattern:
            return
        for number, line in enumerate(self._lines):
            if self._pattern.search(line.prefix.plain + line.body.plain):
                self._matching_lines.append(number)

    def _next_matching_line(self, direction: int) -> int:
        """Past the last match it starts again at the first."""
        here = self._current_match
        if here is None:
            here = self._top.line - direction  # so that a match on the top line counts
        in_order = self._matching_lines[::direction]
        ahead = (line for line in in_order if (line - here) * direction > 0)
        return next(ahead, in_order[0])

    def _search_label(self) -> str:
        matches = self._matching_lines
        if not matches:
            return "no match"
        if self._current_match in matches:
            return f"match {matches.index(self._current_match) + 1}/{len(matches)}"
        return f"match -/{len(matches)}"

    def _scroll_label(self, last_top: ScrollPosition) -> str:
        if last_top == START:
            return ""
        if self._top == last_top:
            return "↑ more"
        if self._top == START:
            return "↓ more"
        percent = 100 * self._top.line // (last_top.line + 1)
        return f"↕ {percent}%"

    def _wrapped(self, line: int) -> list[Text]:
        return self._lines[line].wrapped(self.app.console, self.size.width)

    def _wrapped_in_colour(self, number: int) -> list[Text]:
        line = self._lines[number]
        if line.highlighted:
            line = line._replace(body=line.highlighted())
        return line.wrapped(self.app.console, self.size.width)

    def _rows_from(self, top: ScrollPosition) -> Iterator[Text]:
        for line in range(top.line, len(self._lines)):
            first_row = top.row if line == top.line else 0
            highlight = "bold yellow reverse" if line == self._current_match else "reverse"
            for row in self._wrapped_in_colour(line)[first_row:]:
                if self._pattern:
                    row.highlight_regex(self._pattern, highlight)
                yield row

    def _top_of_last_page(self) -> ScrollPosition:
        return self._shifted(ScrollPosition(len(self._lines)), -self.size.height)

    def _shifted(self, position: ScrollPosition, rows: int) -> ScrollPosition:
        line = position.line
        row = position.row + rows
        while row < 0 and line > 0:
            line -= 1
            row += len(self._wrapped(line))
        while line < len(self._lines):
            height = len(self._wrapped(line))
            if row < height:
                break
            line += 1
            row -= height
        return ScrollPosition(line, max(0, row))


def _new_line_number(old: Sequence[Line], new: Sequence[Line], number: int) -> int:
    """Where a line is now that others were added or dropped before it."""
    landmark = [line.body for line in old[number : number + LANDMARK_LINES]]
    bodies = [line.body for line in new]
    nearest_first = sorted(range(len(new)), key=lambda candidate: abs(candidate - number))
    for candidate in nearest_first:
        if bodies[candidate : candidate + len(landmark)] == landmark:
            return candidate
    return number
