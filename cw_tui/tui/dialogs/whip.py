"""The whip box: the owner's own words, for one agent or all."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from adapters.text import plain
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import TextBox
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.render import styled
from cw_tui.tui.view_state import ViewState

SEARCHED_DISPATCHES = 200


class QueuedWhip(NamedTuple):
    reply: str
    next_action: str | None = None
    """What the owner must do before the whip can go out."""


class WhipBox(TextBox):
    BINDINGS = keys.bindings(keys.WHIP_BOX)

    def __init__(
        self,
        view: ViewState,
        draft: str,
        keep_draft: Callable[[str], None],
        queue_whip: Callable[[str, str | None], QueuedWhip],
        *,
        to_all: bool,
    ) -> None:
        """`queue_whip` takes the text and the agent's name, or None for all."""
        shown_keys = [shortcut for shortcut in keys.WHIP_BOX if shortcut.action != "recall(1)"]
        super().__init__("", shown_keys, draft, "What should be done next?")
        assert view.selected
        self._view = view
        self._card = view.selected
        self._keep_draft = keep_draft
        self._queue_whip = queue_whip
        self._to_all = to_all
        self._earlier_whips: list[str] = []
        self._history: list[str] = []
        """The draft, then the earlier whips from the newest, with the owner's edits. Read when first needed."""
        self._history_index = 0
        self._update_title()

    def action_toggle_all(self) -> None:
        self._to_all = not self._to_all
        self._update_title()

    def action_recall(self, step: int) -> None:
        """Moves the cursor up (-1) or down (1), and past the edge of the text goes through the history."""
        editor = self.editor
        if step < 0 and not editor.navigator.is_first_wrapped_line(editor.cursor_location):
            editor.action_cursor_up()
        elif step > 0 and not editor.navigator.is_last_wrapped_line(editor.cursor_location):
            editor.action_cursor_down()
        else:
            self._show_from_history(self._history_index - step)

    def action_submit(self) -> None:
        try:
            queued = self._queue_whip(self.editor.text, None if self._to_all else self._card["name"])
        except EXPECTED_ERRORS as error:
            self.note.show(styled.failure(error_message(error, self._view.project)))
            return
        self._keep_draft(self._history[0] if self._is_in_history else "")
        self.next_action = queued.next_action
        self.close(queued.reply)

    def action_close(self) -> None:
        is_only_recalled = self._is_in_history and self.editor.text in self._earlier_whips
        self._keep_draft(self._history[0] if is_only_recalled else self.editor.text)
        self.close(None)

    @property
    def _is_in_history(self) -> bool:
        return self._history_index > 0

    def _update_title(self) -> None:
        if self._to_all:
            self.set_title("Whip all agents")
        elif self._card["needs_owner"]:
            self.set_title(f"Answer {self._card['name']}")
        else:
            self.set_title(f"Whip {self._card['name']}")

    def _show_from_history(self, index: int) -> None:
        if not self._history:
            self._earlier_whips = _owners_whips(self._view)
            self._history = ["", *self._earlier_whips]
        if 0 <= index < len(self._history):
            self._history[self._history_index] = self.editor.text
            self._history_index = index
            self.editor.load_text(self._history[index])
            self.editor.move_cursor(self.editor.document.end)


def _owners_whips(view: ViewState) -> list[str]:
    """Newest first, and each text once."""
    entries = []
    with Store(view.project) as store:
        for card in view.cards:
            entries += ledger.recent(store, card["name"], SEARCHED_DISPATCHES)
    entries.sort(key=lambda entry: entry["number"], reverse=True)
    texts = [plain(entry["text"]) for entry in entries if entry["kind"] == "owner"]
    return list(dict.fromkeys(texts))
