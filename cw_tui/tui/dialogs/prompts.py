"""Two small dialogs at the foot of the screen: one asks for words, the other for a yes."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from textual.widget import Widget

from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render.styled import prose
from widgets.bars import Note
from widgets.inputs import TextEditor


class Prompt(Dialog):
    BINDINGS = keys.bindings(keys.PROMPT)
    DEFAULT_CSS = """
    Prompt { background: transparent; }
    Prompt TextEditor { height: auto; min-height: 2; max-height: 40vh; }
    """

    def __init__(
        self, panel: PanelLink, title: str, send: Callable[[str], str], *, placeholder: str = "", text: str = ""
    ) -> None:
        """`send` runs in a thread, and returns the reply."""
        super().__init__(title, keys.PROMPT)
        self._panel = panel
        self._draft_key = title
        self._send = send
        self._editor = TextEditor(panel.drafts.get(title) or text, placeholder)

    def body(self) -> Iterable[Widget]:
        yield self._editor

    def on_mount(self) -> None:
        self._editor.move_cursor(self._editor.document.end)

    def action_new_line(self) -> None:
        self._editor.insert("\n", maintain_selection_offset=False)

    def action_submit(self) -> None:
        text = self._editor.text
        self.ask_engine(self._panel.project, lambda: self._send(text))

    def action_close(self) -> None:
        if not self.is_busy:
            self.close(None)

    def close(self, reply: str | None) -> None:
        self._panel.drafts[self._draft_key] = "" if reply else self._editor.text
        super().close(reply)


class Confirmation(Dialog):
    """Closes with a reply only for a yes."""

    BINDINGS = keys.bindings([keys.CONFIRM, keys.DECLINE])
    DEFAULT_CSS = "Confirmation { background: transparent; }"

    def __init__(self, question: str, explanation: str, verb: str) -> None:
        super().__init__(question, [])
        self._explanation = explanation
        self.key_bar.show([keys.CONFIRM.hint(verb), keys.DECLINE.hint()])

    def body(self) -> Iterable[Widget]:
        yield Note(*prose(self._explanation))

    def action_confirm(self) -> None:
        self.close("yes")
