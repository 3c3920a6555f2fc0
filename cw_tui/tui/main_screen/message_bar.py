"""The reply to the last key, above the footer."""

from __future__ import annotations

from collections.abc import Sequence

from textual.timer import Timer

from widgets.bars import Note
from widgets.pager import Line

MESSAGE_SECONDS = 10


class MessageBar(Note):
    def __init__(self) -> None:
        super().__init__(height_share=0.3)
        self._clear_timer: Timer | None = None

    def show_until_next_key(self, lines: Sequence[Line]) -> None:
        if self._clear_timer:
            self._clear_timer.stop()
        self.show(lines)

    def show_briefly(self, lines: Sequence[Line]) -> None:
        self.show_until_next_key(lines)
        self._clear_timer = self.set_timer(MESSAGE_SECONDS, lambda: self.show([]))

    def clear(self) -> None:
        self.show_until_next_key([])
