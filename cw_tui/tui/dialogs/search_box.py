"""One line to type into, for the filter and the search. It takes effect with each letter."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from textual.widget import Widget

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from widgets.inputs import LineInput


class SearchBox(Dialog):
    BINDINGS = keys.bindings(keys.SEARCH_BOX)
    DEFAULT_CSS = "SearchBox { background: transparent; }"

    def __init__(self, title: str, text: str, apply: Callable[[str], None]) -> None:
        super().__init__(title, keys.SEARCH_BOX)
        self._input = LineInput(text)
        self._apply = apply

    def body(self) -> Iterable[Widget]:
        yield self._input

    def on_input_changed(self) -> None:
        if self.is_active:
            self._apply(self._input.value)

    def action_submit(self) -> None:
        self._apply(self._input.value)
        self.close(None)

    def action_close(self) -> None:
        self._apply("")
        self.close(None)
