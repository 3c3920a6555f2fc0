"""Small dialogs at the foot of the screen, which ask for words or for a yes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from textual.widget import Widget

from adapters.waiting import until_set
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog, TextBox
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render.styled import prose, warning
from widgets.bars import Note

LONGEST_KEY_WAIT = 10


class Prompt(TextBox):
    BINDINGS = keys.bindings(keys.PROMPT)

    def __init__(
        self,
        panel: PanelLink,
        title: str,
        send: Callable[[str], str],
        *,
        placeholder: str = "",
        text: str = "",
        subject: str = "",
    ) -> None:
        """`send` runs in a thread, and returns the reply. `subject` tells apart the drafts under one title."""
        self._draft_key = title + subject
        super().__init__(title, keys.PROMPT, panel.drafts.get(self._draft_key) or text, placeholder)
        self._panel = panel
        self._send = send
        self._sent = ""

    async def action_submit(self) -> None:
        if not self.is_busy:
            self._sent = self.editor.text
            self.ask_engine(self._panel.project, partial(self._send, self._sent))
            await until_set(self.work_has_ended, LONGEST_KEY_WAIT)  # the keys that follow are for the next entry

    def action_close(self) -> None:
        if not self.is_busy:
            self.close(None)

    def close(self, reply: str | None) -> None:
        self._panel.drafts[self._draft_key] = self.editor.text.removeprefix(self._sent if reply else "")
        super().close(reply)


class NoBox(Dialog):
    """Stands where a box to type into was expected. What is typed regardless must not act as keys."""

    BINDINGS = keys.bindings([keys.DISMISS])
    DEFAULT_CSS = "NoBox { background: transparent; }"

    def __init__(self, why: str) -> None:
        super().__init__("", [keys.DISMISS])
        self._why = why

    def body(self) -> Iterable[Widget]:
        yield Note(*warning(self._why))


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
