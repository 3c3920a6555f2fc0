"""A form's rows, and moving between them."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Label

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.keys import Key
from cw_tui.tui.looks.words import QUIET, prose
from widgets.entries import Editor


class Field(Horizontal):
    DEFAULT_CSS = """
    Field {
        height: auto;
        & > Label { width: 16; max-width: 60%; padding: 0 1; margin-right: 1; text-wrap: nowrap; }
        & > Label.current { text-style: bold reverse; }
        & > Editor { height: auto; max-height: 6; }
    }
    """

    def __init__(self, label: str, entry: Widget, about: str = "") -> None:
        self.label = Label(Text(label))
        super().__init__(self.label, entry)
        self.about, self._entry = about, entry

    def on_descendant_focus(self) -> None:
        self.label.add_class("current")

    def on_descendant_blur(self) -> None:
        self.label.remove_class("current")

    def on_click(self) -> None:
        self._entry.focus()


class Form(Dialog):
    def __init__(self, title: str, own_keys: Sequence[Key]) -> None:
        super().__init__(title, [*dict.fromkeys([*own_keys, *keys.FIELDS])], shown=own_keys)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(field := event.widget.parent, Field) and not self.is_busy:
            self.note.show(prose(field.about, QUIET) if field.about else [])

    def action_field(self, step: int) -> None:
        self.focus_next() if step > 0 else self.focus_previous()

    def action_line(self, step: int) -> None:
        editor = self.focused
        if isinstance(editor, Editor) and not (editor.cursor_at_last_line if step > 0 else editor.cursor_at_first_line):
            editor.move_cursor_relative(rows=step)
        else:
            self.action_field(step)
