"""The base of cw's widgets: rows of text, of which only the changed ones are sent to the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget


class Canvas(Widget):
    """A subclass implements `paint`, and calls `redraw` when its data changes."""

    DEFAULT_CSS = "Canvas { height: auto; }"
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, action: str) -> None:
            super().__init__()
            self.action = action

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._rows: list[Strip] = []
        self._painted_size: Size | None = None

    def paint(self, width: int) -> Sequence[Text]:
        raise NotImplementedError

    def redraw(self) -> None:
        if self._painted_size is None:
            return
        width = self._painted_size.width
        old_rows = self._rows
        self._painted_size = None
        new_rows = self._rows_for(width)
        if len(old_rows) != len(new_rows):
            self.refresh(layout=True)
            return
        changed = _changed_regions(old_rows, new_rows)
        if changed:
            self.refresh(*changed)

    def available_height(self) -> int:
        """`paint` runs again by itself only when this or the width changes."""
        return self.app.size.height

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows_for(width))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        rows = self._rows_for(width)
        row = rows[y] if y < len(rows) else Strip([])
        return row.adjust_cell_length(width, Style()).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        action = event.style.meta.get("action")
        if action:
            self.post_message(self.Clicked(action))

    def _rows_for(self, width: int) -> list[Strip]:
        size = Size(width, self.available_height())
        if size != self._painted_size:
            self._painted_size = size
            console = self.app.console
            self._rows = [Strip(Text.assemble(row).render(console)) for row in self.paint(width)]
        return self._rows


def _changed_regions(old_rows: Sequence[Strip], new_rows: Sequence[Strip]) -> list[Region]:
    regions = []
    for y, (old, new) in enumerate(zip(old_rows, new_rows, strict=True)):
        if old != new:
            regions.append(Region(0, y, max(old.cell_length, new.cell_length), 1))
    return regions


def clickable(text: Text, action: str) -> Text:
    """A click on it makes the canvas post `Clicked(action)`."""
    return Text.assemble(text, meta={"action": action})


def truncated(text: Text, width: int, *, pad: bool = False) -> Text:
    if width <= 0:
        return Text()
    copy = Text.assemble(text)
    copy.truncate(width, overflow="ellipsis", pad=pad)
    return copy


def justified(left: Text, right: Text, width: int, fill: Text | None = None) -> Text:
    """One row with a text at each end. If they do not fit, the left one is cut."""
    fill = fill or Text(" ")
    right = truncated(right, width)
    gap = 1 if right else 0
    left = truncated(left, width - right.cell_len - gap)
    between = fill.plain * (width - left.cell_len - right.cell_len)
    return Text.assemble(left, (between, fill.style), right)


def progress_bar(part: float, whole: float, cells: int, style: str, full: str = "█", empty: str = "░") -> Text:
    """It is empty only at 0 %, and full only at 100 %."""
    if part <= 0:
        filled = 0
    elif part >= whole:
        filled = cells
    else:
        filled = min(cells - 1, max(1, round(cells * part / whole)))
    return Text.assemble((full * filled, style), (empty * (cells - filled), "dim"))
