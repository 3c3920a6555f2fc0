"""A dialog with labelled fields, and moving between them."""

from __future__ import annotations

from rich.text import Text
from textual import events
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Label

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.render.styled import QUIET, prose
from widgets.inputs import TextEditor


class FormField(Horizontal):
    DEFAULT_CSS = """
    FormField {
        height: auto;
        & > Label { width: 16; max-width: 60%; padding: 0 1; margin-right: 1; text-wrap: nowrap; }
        & > Label.current { text-style: bold reverse; }
        & > TextEditor { height: auto; max-height: 6; }
    }
    """

    def __init__(self, label: str, content: Widget, help_text: str = "") -> None:
        self.label = Label(Text(label))
        super().__init__(self.label, content)
        self.help_text = help_text
        self._content = content

    def on_descendant_focus(self) -> None:
        self.label.add_class("current")

    def on_descendant_blur(self) -> None:
        self.label.remove_class("current")

    def on_click(self) -> None:
        self._content.focus()


class Form(Dialog):
    BINDINGS = keys.bindings(keys.FORM)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        field = event.widget.parent
        if isinstance(field, FormField) and not self.is_busy:
            self.note.show(prose(field.help_text, QUIET) if field.help_text else [])

    def action_field(self, step: int) -> None:
        if step > 0:
            self.focus_next()
        else:
            self.focus_previous()

    def action_line(self, step: int) -> None:
        if isinstance(self.focused, TextEditor) and _has_further_line(self.focused, step):
            self.focused.move_cursor_relative(rows=step)
        else:
            self.action_field(step)


def _has_further_line(editor: TextEditor, step: int) -> bool:
    is_at_edge = editor.cursor_at_last_line if step > 0 else editor.cursor_at_first_line
    return not is_at_edge
