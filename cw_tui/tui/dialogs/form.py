"""A dialog with labelled fields, and moving between them."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Label

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.keys import Shortcut
from cw_tui.tui.render.styled import QUIET, prose
from widgets.bars import KeyHint, Note
from widgets.inputs import LineInput, TextEditor
from widgets.pager import Line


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


class FormNote(Note):
    """A message, or else the focused field's help. Help replaces a message only after the owner has edited a field."""

    def __init__(self) -> None:
        super().__init__(height_share=0.3)
        self.holds_message = False

    def show(self, lines: Sequence[Line], hints: Sequence[KeyHint] = ()) -> None:
        self.holds_message = bool(lines)
        super().show(lines, hints)

    def show_help(self, text: str) -> None:
        if not self.holds_message:
            super().show(prose(text, QUIET) if text else [])


class Form(Dialog):
    BINDINGS = keys.bindings(keys.FORM)
    note: FormNote

    def __init__(self, title: str, shown_keys: Sequence[Shortcut], *, large: bool = False) -> None:
        super().__init__(title, shown_keys, large=large)
        self.note = FormNote()

    def on_descendant_focus(self) -> None:
        self.show_help()

    def on_input_changed(self, change: LineInput.Changed) -> None:
        if change.input.has_focus:
            self.release_message()

    def on_text_area_changed(self) -> None:
        self.release_message()

    def on_choice_input_changed(self) -> None:
        self.release_message()

    def release_message(self) -> None:
        if not self.is_busy:
            self.note.holds_message = False

    def show_help(self) -> None:
        field = self.focused.parent if self.focused else None
        if isinstance(field, FormField):
            self.note.show_help(field.help_text)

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
