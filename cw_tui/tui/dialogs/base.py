"""What all dialogs share: a frame, a line for what went wrong, and the keys."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from cw_tui.store.project import Project
from cw_tui.tui import keys
from cw_tui.tui.faults import FAULTS, explained
from cw_tui.tui.keys import Key
from cw_tui.tui.looks import words
from widgets.bars import KeyBar, Note
from widgets.canvas import Canvas
from widgets.pager import Line, Pager


class Dialog(ModalScreen[str], inherit_bindings=False):
    """It closes with a sentence for the owner, or with nothing."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Dialog {
        align: center bottom;
        overflow: hidden;
        #frame {
            height: auto;
            max-height: 100%;
            padding: 0 1;
            border: round $primary;
            border-title-style: bold;
            background: $background;
        }
        Pager { padding: 0; }
        &.large { align: center middle; }
        &.large #frame { height: 100%; max-width: 140; }
    }
    """

    def __init__(self, title: str, own_keys: Sequence[Key], *, shown: Sequence[Key] | None = None) -> None:
        super().__init__()
        self._frame = Vertical(id="frame")
        self.note = Note(share=0.25)
        self.key_bar = KeyBar([key.hint() for key in shown or own_keys])
        self.is_busy = False
        self.leads_to: str | None = None
        """The action that follows once it has closed."""
        self._warned_about: object = None
        self.retitle(title)
        for binding in keys.bindings(own_keys):
            self._bindings.bind(binding.key, binding.action, priority=True)

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self._frame:
            yield from self.body()
            yield self.note
            yield self.key_bar

    def on_mount(self) -> None:
        if not self.focused:  # at once, since the next key may be waiting already
            self.set_focus(next((widget for widget in self.query(Widget) if widget.can_focus), None))

    def retitle(self, title: str) -> None:
        self._frame.border_title = words.brief(title)

    async def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        await self.run_action(click.action)

    def on_pager_moved(self) -> None:
        self._frame.border_subtitle = Text(self.query_one(Pager).position)

    def unsaved(self) -> object:
        """What the owner has typed, if closing would lose it; else None."""
        return None

    def action_close(self) -> None:
        if (unsaved := self.unsaved()) in (None, self._warned_about):
            self.finish(None)
        else:
            self._warned_about = unsaved
            self.note.show(words.warning("Your changes are not saved. Esc again drops them."))

    def action_rows(self, rows: int) -> None:
        self.query_one(Pager).move(rows)

    def action_pages(self, pages: int) -> None:
        self.query_one(Pager).turn(pages)

    def finish(self, reply: str | None) -> None:
        if self.is_active:
            self.dismiss(reply)

    def attempt(self, project: Project, doing: str, work: Callable[[], Awaitable[str | None]]) -> None:
        """Closes with the reply, if there is one. After a fault it stays open, so nothing typed is lost."""

        async def run() -> None:
            try:
                reply = await work()
            except FAULTS as fault:
                self.note.show(words.failure(explained(fault, project)))
            else:
                self.note.show([])
                if reply:
                    self.finish(reply)
            finally:
                self.is_busy = False

        if not self.is_busy:
            self.is_busy = True
            self.note.show(words.pending(doing))
            self.run_worker(run())

    def ask_engine(self, project: Project, call: Callable[[], str]) -> None:
        self.attempt(project, "Waiting for the engine", lambda: asyncio.to_thread(call))


class Reading(Dialog):
    """Text that scrolls, and perhaps keys that answer it."""

    def __init__(self, title: str, lines: Sequence[Line], answers: Sequence[Key] = ()) -> None:
        own = [*answers, keys.SCROLL[0], keys.SCROLL[2], keys.DECLINE if answers else keys.LEAVE_TEXT]
        super().__init__(title, [*own, keys.SCROLL[1], keys.SCROLL[3]], shown=own)
        self.add_class("large")
        self._pager = Pager()
        self._pager.show(lines)

    def body(self) -> Iterable[Widget]:
        yield self._pager
