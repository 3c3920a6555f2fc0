"""One line to type into, for the filter and the search. It takes effect with each letter."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from textual.widget import Widget

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from widgets.entries import Entry


class Prompt(Dialog):
    DEFAULT_CSS = "Prompt { background: transparent; }"

    def __init__(self, title: str, value: str, apply: Callable[[str], None]) -> None:
        super().__init__(title, keys.PROMPT)
        self._entry, self._apply = Entry(value), apply

    def body(self) -> Iterable[Widget]:
        yield self._entry

    def on_input_changed(self) -> None:
        if self.is_active:
            self._apply(self._entry.value)

    def action_submit(self) -> None:
        self._apply(self._entry.value)
        self.finish(None)

    def action_close(self) -> None:
        self._apply("")
        self.finish(None)
