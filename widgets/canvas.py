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
    DEFAULT_CSS = "Canvas { height: auto; }"
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, action: str) -> None:
            super().__init__()
            self.action = action

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._rows: list[Strip] = []
        self._painted_for: tuple[int, int] | None = None

    def paint(self, width: int) -> Sequence[Text]:
        raise NotImplementedError

    def redraw(self) -> None:
        """Call it when `paint` may have a new answer."""
        if self._painted_for is None:
            return
        width, before = self._painted_for[0], self._rows
        self._painted_for = None
        after = self._rows_for(width)
        if len(before) != len(after):
            self.refresh(layout=True)
        elif changed := [
            Region(0, y, max(old.cell_length, new.cell_length), 1)
            for y, (old, new) in enumerate(zip(before, after, strict=True))
            if old != new
        ]:
            self.refresh(*changed)

    def height_allowed(self) -> int:
        """The one thing besides the width that makes `paint` run again by itself."""
        return self.app.size.height

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows_for(width))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        rows = self._rows_for(width)
        row = rows[y] if y < len(rows) else Strip([])
        return row.adjust_cell_length(width, Style()).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            self.post_message(self.Clicked(action))

    def _rows_for(self, width: int) -> list[Strip]:
        if self._painted_for != (room := (width, self.height_allowed())):
            self._painted_for, console = room, self.app.console
            self._rows = [Strip(Text.assemble(row).render(console)) for row in self.paint(width)]
        return self._rows


def clickable(text: Text, action: str) -> Text:
    """A click on it makes the canvas post `Clicked(action)`."""
    return Text.assemble(text, meta={"action": action})


def fitted(text: Text, width: int, *, pad: bool = False) -> Text:
    if width <= 0:
        return Text()
    copy = Text.assemble(text)
    copy.truncate(width, overflow="ellipsis", pad=pad)
    return copy


def spread(left: Text, right: Text, width: int, fill: Text | None = None) -> Text:
    """Both ends of one row. The left one gives way."""
    fill = fill or Text(" ")
    right = fitted(right, width)
    left = fitted(left, width - right.cell_len - bool(right))
    return Text.assemble(left, (fill.plain * (width - left.cell_len - right.cell_len), fill.style), right)


def bar(part: float, whole: float, cells: int, style: str, glyphs: str = "█░") -> Text:
    """It is empty only at nothing, and full only at everything."""
    filled = 0 if part <= 0 else cells if part >= whole else min(cells - 1, max(1, round(cells * part / whole)))
    return Text.assemble((glyphs[0] * filled, style), (glyphs[1] * (cells - filled), "dim"))
