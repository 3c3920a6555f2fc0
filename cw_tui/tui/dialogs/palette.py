"""The command palette: every key, found by its words."""

from __future__ import annotations

from collections.abc import Iterable

from rich.text import Text
from textual.widget import Widget

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.keys import Shortcut
from cw_tui.tui.render.styled import ACCENT, QUIET
from cw_tui.tui.view_state import ViewState
from widgets.bars import Note
from widgets.canvas import clickable, truncated
from widgets.inputs import LineInput
from widgets.pager import Line

ROWS = 8
BORDER_AND_PADDING = 4


class Palette(Dialog):
    """Closes with the chosen key's action."""

    BINDINGS = keys.bindings(keys.PALETTE)

    def __init__(self, view: ViewState) -> None:
        super().__init__("Commands", keys.PALETTE)
        self._view = view
        self._input = LineInput(placeholder="Type a few letters")
        self._list = Note()
        self._typed = ""
        self._matches = _matching_shortcuts(view, "")
        self._marked = 0

    def body(self) -> Iterable[Widget]:
        yield self._input
        yield self._list

    def on_input_changed(self) -> None:
        self._update_matches()
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def action_step(self, step: int) -> None:
        self._update_matches()
        if self._matches:
            self._marked = (self._marked + step) % len(self._matches)
        self._draw()

    def action_submit(self) -> None:
        self._update_matches()
        if self._matches:
            self.close(self._matches[self._marked].action)

    def action_choose(self, action: str) -> None:
        self.close(action)

    def _update_matches(self) -> None:
        """The actions call it too, since their key may arrive before the input has reported a change."""
        typed = self._input.value.casefold().strip()
        if typed != self._typed:
            self._typed = typed
            self._matches = _matching_shortcuts(self._view, typed)
            self._marked = 0

    def _draw(self) -> None:
        first = max(0, self._marked - ROWS + 1)
        rows = [self._row(shortcut) for shortcut in self._matches[first : first + ROWS]]
        if not rows:
            rows.append(Text("No command has those words.", QUIET))
        rows += [Text()] * (ROWS - len(rows))
        self._list.show([Line(row) for row in rows])

    def _row(self, shortcut: Shortcut) -> Text:
        if shortcut is self._matches[self._marked]:
            style = f"bold {ACCENT} reverse"
        elif shortcut.is_available(self._view):
            style = ""
        else:
            style = QUIET
        key = Text(f"{shortcut.display_names[0]:>9} ", f"bold {ACCENT}")
        row = Text.assemble(key, Text(f" {shortcut.help} ", style))
        return clickable(truncated(row, self.app.size.width - BORDER_AND_PADDING), f"choose({shortcut.action!r})")


def _matching_shortcuts(view: ViewState, typed: str) -> list[Shortcut]:
    """Those whose own name was typed come first, and then those that apply now."""

    def has_every_word(shortcut: Shortcut) -> bool:
        text = f"{shortcut.label} {shortcut.help}".casefold()
        return all(word in text for word in typed.split())

    def relevance(shortcut: Shortcut) -> tuple[bool, bool]:
        return shortcut.label.casefold().startswith(typed), shortcut.is_available(view)

    shortcuts = [shortcut for shortcut in keys.MAIN.values() if shortcut.action != "palette"]
    return sorted(filter(has_every_word, shortcuts), key=relevance, reverse=True)
