"""A text beside its diff where the screen is wide, and above it where it is not."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from widgets.pager import Line, Pager

NARROWEST_SPLIT = 110


class SplitPager(Horizontal):
    DEFAULT_CSS = """
    SplitPager {
        height: 1fr;
        & > Pager { height: 100%; border-top: solid $primary; border-title-align: right; }
        & > #left { width: 2fr; }
        & > #right { width: 3fr; margin-left: 2; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._left = Pager(id="left")
        self._right = Pager(id="right")
        self._right.display = False
        self._text: Sequence[Line] = ()
        self._diff: Sequence[Line] = ()
        self._topic: object = None
        self._is_on_diff = True

    def compose(self) -> ComposeResult:
        yield self._left
        yield self._right

    @property
    def active(self) -> Pager:
        """The one that the keys scroll."""
        return self._right if self._is_split and self._is_on_diff else self._left

    def show(self, text: Sequence[Line], diff: Sequence[Line], topic: object) -> None:
        self._text = text
        self._diff = diff
        self._topic = topic
        self._arrange()

    def search(self, text: str) -> None:
        self._left.search(text)
        self._right.search(text)

    def switch_side(self) -> None:
        if self._is_split:
            self._is_on_diff = not self._is_on_diff
            self._draw_titles()
        elif self._diff and self._left.top_line == 0:
            self._left.go_to_line(self._diff_start)
        else:
            self._left.go_to_start()

    def go_to_section(self, starts: Sequence[int], direction: int) -> bool:
        """To the next (1) or the previous (-1) of these lines of the diff. Returns False if there is none."""
        self._is_on_diff = True
        self._draw_titles()
        here = self.active.top_line - self._diff_start
        ahead = [start for start in starts[::direction] if (start - here) * direction > 0]
        if ahead:
            self.active.go_to_line(self._diff_start + ahead[0])
        return bool(ahead)

    def on_resize(self) -> None:
        self._arrange()

    def on_pager_moved(self) -> None:
        self._draw_titles()

    @property
    def _is_split(self) -> bool:
        return bool(self._diff) and self.app.size.width >= NARROWEST_SPLIT

    @property
    def _diff_start(self) -> int:
        return 0 if self._is_split else len(self._text) + 1

    def _arrange(self) -> None:
        self._right.display = self._is_split
        if self._is_split:
            self._left.show(self._text, self._topic)
            self._right.show(self._diff, self._topic)
        elif self._diff:
            self._left.show([*self._text, Line(Text()), *self._diff], self._topic)
        else:
            self._left.show(self._text, self._topic)
        self._draw_titles()

    def _draw_titles(self) -> None:
        for pager in (self._left, self._right):
            needs_tab = pager.position_label and pager is not self.active
            label = f"Tab for {pager.position_label}" if needs_tab else pager.position_label
            pager.border_title = Text(f" {label} " if label else "")
