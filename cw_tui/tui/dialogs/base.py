"""What all dialogs share: a border, a line for messages, and a bar of key hints."""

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
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.keys import Shortcut
from cw_tui.tui.render import styled
from widgets.bars import KeyBar, Note
from widgets.canvas import Canvas
from widgets.inputs import TextEditor
from widgets.pager import Line, Pager


class Dialog(ModalScreen[str], inherit_bindings=False):
    """A subclass sets `BINDINGS` from keys.py and implements `body`. It closes with a reply for the owner, or None."""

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

    def __init__(self, title: str, shown_keys: Sequence[Shortcut], *, large: bool = False) -> None:
        super().__init__(classes="large" if large else None)
        self.frame = Vertical(id="frame")
        self.note = Note(height_share=0.25)
        self.key_bar = KeyBar([shortcut.hint() for shortcut in shown_keys])
        self.is_busy = False
        self.work_has_ended = asyncio.Event()
        self.next_action: str | None = None
        """The main screen runs it once the dialog has closed."""
        self._unsaved_at_warning: object = None
        self.set_title(title)

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def unsaved_input(self) -> object:
        """What the owner has typed, if closing would lose it; else None."""
        return None

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self.note
            yield self.key_bar

    def on_mount(self) -> None:
        # At once, and not through AUTO_FOCUS, since the next key may be waiting already.
        if not self.focused:
            focusable = (widget for widget in self.query(Widget) if widget.can_focus)
            self.set_focus(next(focusable, None))

    async def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        await self.run_action(click.action)

    def action_close(self) -> None:
        unsaved = self.unsaved_input()
        if unsaved is None or unsaved == self._unsaved_at_warning:
            self.close(None)
        else:
            self._unsaved_at_warning = unsaved
            self.note.show(styled.warning("Your changes are not saved. Esc again drops them."))

    def set_title(self, title: str) -> None:
        self.frame.border_title = styled.inline(title)

    def close(self, reply: str | None) -> None:
        if self.is_active:
            self.dismiss(reply)

    def start_work(self, project: Project, progress_text: str, work: Callable[[], Awaitable[str | None]]) -> None:
        """Closes with the work's reply, if it has one. After an error the dialog stays, so nothing typed is lost."""
        if self.is_busy:
            return
        self.is_busy = True
        self.note.show(styled.pending(progress_text))
        self.work_has_ended.clear()
        self.run_worker(self._finish_work(project, work))

    def ask_engine(self, project: Project, call: Callable[[], str]) -> None:
        self.start_work(project, "Waiting for the engine", lambda: asyncio.to_thread(call))

    async def _finish_work(self, project: Project, work: Callable[[], Awaitable[str | None]]) -> None:
        try:
            reply = await work()
        except EXPECTED_ERRORS as error:
            self.note.show(styled.failure(error_message(error, project)))
        else:
            self.note.show([])
            if reply:
                self.close(reply)
        finally:
            self.is_busy = False
            self.work_has_ended.set()


class TextBox(Dialog):
    """A few lines to type into, at the foot of the screen."""

    DEFAULT_CSS = """
    TextBox { background: transparent; }
    TextBox TextEditor { height: auto; min-height: 2; max-height: 40vh; }
    """

    def __init__(self, title: str, shown_keys: Sequence[Shortcut], text: str, placeholder: str) -> None:
        super().__init__(title, shown_keys)
        self.editor = TextEditor(text, placeholder)

    def body(self) -> Iterable[Widget]:
        yield self.editor

    def on_mount(self) -> None:
        self.editor.move_cursor(self.editor.document.end)

    def action_new_line(self) -> None:
        self.editor.insert("\n", maintain_selection_offset=False)


class PagerDialog(Dialog):
    """A large dialog whose text scrolls."""

    def __init__(self, title: str, lines: Sequence[Line], shown_keys: Sequence[Shortcut]) -> None:
        super().__init__(title, shown_keys, large=True)
        self.pager = Pager()
        self.pager.show(lines)

    def body(self) -> Iterable[Widget]:
        yield self.pager

    def on_pager_moved(self) -> None:
        self.frame.border_subtitle = Text(self.pager.position_label)

    def action_rows(self, rows: int) -> None:
        self.pager.move_rows(rows)

    def action_pages(self, pages: int) -> None:
        self.pager.move_pages(pages)


class TextDialog(PagerDialog):
    """Text to read, with nothing to answer."""

    BINDINGS = keys.bindings([*keys.SCROLL, keys.CLOSE_TEXT])

    def __init__(self, title: str, lines: Sequence[Line]) -> None:
        super().__init__(title, lines, [keys.LINE_DOWN, keys.PAGE_DOWN, keys.CLOSE_TEXT])
