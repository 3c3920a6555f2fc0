"""Widgets to type into and choose with. Each is one row high unless it takes several lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input, TextArea

from widgets.canvas import Canvas, clickable, truncated

ARROWS_WIDTH = 2


def _with_priority(bindings: Sequence[BindingType]) -> list[BindingType]:
    """Keeps keys in order. An ordinary binding acts after the letters that follow it in the same burst of input."""
    return [replace(binding, priority=True) for binding in Binding.make_bindings(bindings)]


class LineInput(Input):
    BINDINGS = _with_priority(Input.BINDINGS)
    DEFAULT_CSS = """
    LineInput, LineInput:focus { width: 1fr; background: $background; background-tint: transparent; }
    LineInput > .input--placeholder { color: $foreground; text-style: dim; }
    LineInput > .input--selection { color: $foreground; background: $background; text-style: underline; }
    """

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True)
        self.cursor_blink = False

    def on_paste(self, paste: events.Paste) -> None:
        """Runs before Input's own handler, which keeps only the first line."""
        lines = paste.text.expandtabs(1).splitlines()
        paste.text = " ".join(line for line in lines if line)


class TextEditor(TextArea):
    BINDINGS = _with_priority(TextArea.BINDINGS)
    DEFAULT_CSS = """
    TextEditor { padding: 0; background: $background; scrollbar-size-vertical: 1; }
    TextEditor .text-area--placeholder, TextEditor .text-area--gutter { color: $foreground; text-style: dim; }
    """

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholder=placeholder, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.match_cursor_bracket = False

    @property
    def value(self) -> str:
        """The text, under the name that the other inputs use."""
        return self.text


class ChoiceInput(Canvas, can_focus=True):
    """One of a few words, all in view where they fit."""

    BINDINGS = [Binding("right,space", "step(1)", priority=True), Binding("left", "step(-1)", priority=True)]
    DEFAULT_CSS = "ChoiceInput { width: 1fr; }"

    class Changed(Message):
        pass

    def __init__(self, options: Sequence[str], value: str) -> None:
        super().__init__()
        self._options = list(options)
        if value not in options:
            self._options.append(value)
        self._marks: Mapping[str, Text] = {}
        self.value = value

    def set_marks(self, marks: Mapping[str, Text]) -> None:
        """A mark is a glyph that stands before an option."""
        self._marks = marks
        self.redraw()

    def action_step(self, step: int) -> None:
        index = self._options.index(self.value) + step
        self.value = self._options[index % len(self._options)]
        self.redraw()
        self.post_message(self.Changed())

    def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        """The action of a click is its distance from the chosen option."""
        click.stop()
        self.action_step(int(click.action))

    def paint(self, width: int) -> list[Text]:
        chosen = self._options.index(self.value)
        labels = [clickable(self._label(option), str(index - chosen)) for index, option in enumerate(self._options)]
        start, end = _range_in_view(labels, chosen, width - ARROWS_WIDTH)
        left_arrow = Text("‹" if start > 0 else "", "dim")
        right_arrow = Text("›" if end < len(labels) else "", "dim")
        row = Text.assemble(clickable(left_arrow, "-1"), *labels[start:end], clickable(right_arrow, "1"))
        return [truncated(row, width)]

    def _label(self, option: str) -> Text:
        mark = self._marks.get(option, Text())
        if option == self.value:
            return Text(f" {mark.plain}{option} ", "bold cyan reverse")
        return Text.assemble(" ", mark, option, " ")


def _range_in_view(labels: Sequence[Text], chosen: int, width: int) -> tuple[int, int]:
    """Drops labels from the end that is farther from the chosen one, until the rest fit."""
    start = 0
    end = len(labels)
    while end - start > 1 and sum(label.cell_len for label in labels[start:end]) > width:
        if chosen - start >= end - chosen:
            start += 1
        else:
            end -= 1
    return start, end
