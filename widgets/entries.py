"""Widgets to type into and choose with, each one row high unless it takes several lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input, TextArea

from widgets.canvas import Canvas, clickable, fitted


def _in_order(bindings: Sequence[BindingType]) -> list[BindingType]:
    """An ordinary binding acts after the letters that follow it in the same burst of input."""
    return [replace(binding, priority=True) for binding in Binding.make_bindings(bindings)]


class Entry(Input):
    BINDINGS = _in_order(Input.BINDINGS)
    DEFAULT_CSS = """
    Entry, Entry:focus { width: 1fr; background: $background; background-tint: transparent; }
    Entry > .input--placeholder { color: $foreground; text-style: dim; }
    Entry > .input--selection { color: $foreground; background: $background; text-style: underline; }
    """

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True)
        self.cursor_blink = False

    def on_paste(self, paste: events.Paste) -> None:
        """Runs before Input's own handler, which keeps only the first line."""
        paste.text = " ".join(filter(None, paste.text.expandtabs(1).splitlines()))


class Editor(TextArea):
    BINDINGS = _in_order(TextArea.BINDINGS)
    DEFAULT_CSS = """
    Editor { padding: 0; background: $background; scrollbar-size-vertical: 1; }
    Editor .text-area--placeholder, Editor .text-area--gutter { color: $foreground; text-style: dim; }
    """

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholder=placeholder, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.match_cursor_bracket = False

    @property
    def value(self) -> str:
        return self.text


class Choice(Canvas, can_focus=True):
    """One of a few words, all in view where they fit."""

    BINDINGS = [Binding("right,space", "step(1)", priority=True), Binding("left", "step(-1)", priority=True)]
    DEFAULT_CSS = "Choice { width: 1fr; }"

    class Changed(Message):
        def __init__(self, choice: Choice) -> None:
            super().__init__()
            self.choice = choice

    def __init__(self, options: Sequence[str], value: str) -> None:
        super().__init__()
        self._options = list(options) if value in options else [*options, value]
        self._marks: Mapping[str, Text] = {}
        self.value = value

    def mark(self, marks: Mapping[str, Text]) -> None:
        """A glyph to stand before some of the words."""
        self._marks = marks
        self.redraw()

    def action_step(self, step: int) -> None:
        self.value = self._options[(self._options.index(self.value) + step) % len(self._options)]
        self.redraw()
        self.post_message(self.Changed(self))

    def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        click.stop()
        self.action_step(int(click.action))

    def paint(self, width: int) -> list[Text]:
        chosen = self._options.index(self.value)
        words = [clickable(self._word(option), str(index - chosen)) for index, option in enumerate(self._options)]
        first, end = 0, len(words)
        while end - first > 1 and sum(word.cell_len for word in words[first:end]) + 2 > width:
            first, end = (first + 1, end) if chosen - first >= end - chosen else (first, end - 1)
        before, after = Text("‹" * (first > 0), "dim"), Text("›" * (end < len(words)), "dim")
        return [fitted(Text.assemble(clickable(before, "-1"), *words[first:end], clickable(after, "1")), width)]

    def _word(self, option: str) -> Text:
        mark = self._marks.get(option, Text())
        if option == self.value:
            return Text(f" {mark.plain}{option} ", "bold cyan reverse")
        return Text.assemble(" ", mark, option, " ")
