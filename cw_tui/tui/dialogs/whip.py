"""The whip box: the owner's own words, for one agent or all."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from textual.widget import Widget

from adapters.text import plain
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.faults import FAULTS, explained
from cw_tui.tui.looks import words
from cw_tui.tui.scene import Scene
from widgets.entries import Editor

SEARCHED_DISPATCHES = 200


class WhipBox(Dialog):
    DEFAULT_CSS = """
    WhipBox { background: transparent; }
    WhipBox Editor { height: auto; min-height: 2; max-height: 40vh; }
    """

    def __init__(
        self,
        scene: Scene,
        draft: str,
        keep_draft: Callable[[str], None],
        send: Callable[[str, str | None], tuple[str, str | None]],
        *,
        to_all: bool,
    ) -> None:
        """`send` takes the text and the agent's name, or None for all. It returns the reply and `leads_to`."""
        shown = [key for key in keys.WHIP_BOX if key.action != "recall(1)"]
        super().__init__("", keys.WHIP_BOX, shown=shown)
        assert scene.card
        self._scene, self._card, self._keep_draft, self._send = scene, scene.card, keep_draft, send
        self._editor = Editor(draft, "What should be done next?")
        self._texts: list[str] = []
        """The draft, then the earlier whips from the newest."""
        self._sent: list[str] = []
        self._recalled = 0
        self._to_all = not to_all
        self.action_switch()

    def body(self) -> Iterable[Widget]:
        yield self._editor

    def on_mount(self) -> None:
        self._editor.move_cursor(self._editor.document.end)

    def action_switch(self) -> None:
        self._to_all = not self._to_all
        one = f"{'Answer' if self._card['needs_owner'] else 'Whip'} {self._card['name']}"
        self.retitle("Whip all agents" if self._to_all else one)

    def action_new_line(self) -> None:
        self._editor.insert("\n", maintain_selection_offset=False)

    def action_recall(self, step: int) -> None:
        editor = self._editor
        if step < 0 and not editor.navigator.is_first_wrapped_line(editor.cursor_location):
            editor.action_cursor_up()
        elif step > 0 and not editor.navigator.is_last_wrapped_line(editor.cursor_location):
            editor.action_cursor_down()
        else:
            if not self._texts:
                self._sent = self._history()
                self._texts = ["", *self._sent]
            if 0 <= self._recalled - step < len(self._texts):
                self._texts[self._recalled] = editor.text
                self._recalled -= step
                editor.load_text(self._texts[self._recalled])
                editor.move_cursor(editor.document.end)

    def action_submit(self) -> None:
        try:
            reply, self.leads_to = self._send(self._editor.text, None if self._to_all else self._card["name"])
        except FAULTS as fault:
            self.note.show(words.failure(explained(fault, self._scene.project)))
        else:
            self._keep_draft(self._texts[0] if self._recalled else "")
            self.finish(reply)

    def action_close(self) -> None:
        is_only_recalled = self._recalled and self._editor.text in self._sent
        self._keep_draft(self._texts[0] if is_only_recalled else self._editor.text)
        self.finish(None)

    def _history(self) -> list[str]:
        with Store(self._scene.project) as store:
            entries = [e for card in self._scene.cards for e in ledger.recent(store, card["name"], SEARCHED_DISPATCHES)]
        own = sorted((entry for entry in entries if entry["kind"] == "owner"), key=lambda entry: -entry["number"])
        return list(dict.fromkeys(plain(entry["text"]) for entry in own))
