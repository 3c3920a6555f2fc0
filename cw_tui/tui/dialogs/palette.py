"""The command palette: every key, found by its words."""

from __future__ import annotations

from collections.abc import Iterable

from rich.text import Text
from textual.widget import Widget

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.looks.words import ACCENT, QUIET
from cw_tui.tui.scene import Scene
from widgets.bars import Note
from widgets.canvas import clickable, fitted
from widgets.entries import Entry
from widgets.pager import Line

ROWS = 8


class Palette(Dialog):
    """Closes with the chosen key's action."""

    def __init__(self, scene: Scene) -> None:
        super().__init__("Commands", keys.PALETTE)
        self._scene = scene
        self._entry, self._list = Entry(placeholder="Type a few letters"), Note()
        self._chosen, self._chosen_for = 0, ""

    def body(self) -> Iterable[Widget]:
        yield self._entry
        yield self._list

    def on_input_changed(self) -> None:
        self.action_step(0)

    def on_resize(self) -> None:
        self.action_step(0)

    def action_step(self, step: int) -> None:
        found = self._found()
        self._chosen = (self._chosen + step) % max(1, len(found))
        first = max(0, self._chosen - ROWS + 1)
        rows = [self._row(key, chosen=key is found[self._chosen]) for key in found[first : first + ROWS]]
        rows = rows or [Text("No command has those words.", QUIET)]
        self._list.show([Line(row) for row in rows + [Text()] * (ROWS - len(rows))])

    def action_submit(self) -> None:
        if found := self._found():
            self.finish(found[self._chosen].action)

    def action_choose(self, action: str) -> None:
        self.finish(action)

    def _found(self) -> list[keys.Key]:
        """Those that apply now come first, and of those the ones whose own name was typed."""
        typed = self._entry.value.casefold().strip()
        if typed != self._chosen_for:
            self._chosen, self._chosen_for = 0, typed
        found = [
            key
            for key in keys.MAIN.values()
            if key.action != "palette" and all(word in f"{key.label} {key.help}".casefold() for word in typed.split())
        ]
        return sorted(
            found, key=lambda key: (not key.label.casefold().startswith(typed), bool(key.refusal(self._scene)))
        )

    def _row(self, key: keys.Key, *, chosen: bool) -> Text:
        words = Text(f" {key.help} ", f"bold {ACCENT} reverse" if chosen else QUIET if key.refusal(self._scene) else "")
        row = Text.assemble((f"{key.shown[0]:>9} ", f"bold {ACCENT}"), words)
        return clickable(fitted(row, self.app.size.width - 4), f"choose({key.action!r})")
