"""The panel's app. It is a client of the engine: closing it, or losing its terminal, stops nothing."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import Sequence

from textual import events

from adapters.errors import Problem
from adapters.waiting import until_set
from cw_tui.store.project import Project
from cw_tui.tui.base_app import BaseApp
from cw_tui.tui.feed import StatusChanged, StatusFeed
from cw_tui.tui.main_screen.screen import MainScreen
from cw_tui.tui.render.header import terminal_title
from cw_tui.tui.view_state import ViewState

SAVE_TITLE = "\x1b[22;2t"
RESTORE_TITLE = "\x1b[23;2t"
LONGEST_KEY_WAIT = 5


class Panel(BaseApp[None], inherit_bindings=False):
    CSS = """
    MainScreen { overflow: hidden; }
    MainScreen > HeaderBar, MainScreen > Note, MainScreen > KeyBar { padding: 0 1; }
    """

    def __init__(self, project: Project, notices: Sequence[str] = ()) -> None:
        super().__init__()
        self._feed = StatusFeed(project)
        self._notices = notices
        self._needing_owner: set[str] = set()
        self._engine_died = False
        self._terminal_title = ""

    def get_default_screen(self) -> MainScreen:
        self.main_screen = MainScreen(self._feed, self._notices)
        return self.main_screen

    def on_ready(self) -> None:
        self._write_to_terminal(SAVE_TITLE)
        self._feed.on_change = self._show_new_status
        self.run_worker(self._feed.follow())
        self.run_worker(self.main_screen.live_work.follow())

    def on_unmount(self) -> None:
        self._feed.close()
        self._write_to_terminal(RESTORE_TITLE)

    async def on_event(self, event: events.Event) -> None:
        # Over a slow link keys arrive in bursts. Enter must not overtake the letters typed before it.
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._wait_for_earlier_keys()
        await super().on_event(event)

    async def _wait_for_earlier_keys(self) -> None:
        handled = asyncio.Event()
        if self.focused and self.focused.call_later(handled.set):
            await until_set(handled, LONGEST_KEY_WAIT)

    def _show_new_status(self) -> None:
        if not self.main_screen.is_attached:
            return
        self.main_screen.show_new_status()
        for screen in self.screen_stack:
            screen.post_message(StatusChanged())
        self._ring_for_new_alerts(self.main_screen.view)
        self._set_terminal_title(terminal_title(self.main_screen.view))

    def _ring_for_new_alerts(self, view: ViewState) -> None:
        if view.is_earlier_run:
            return
        needing_owner = {*view.needing_owner, *(f"#{id}" for id in view.tasks_needing_owner)}
        if view.run_needs_owner:
            needing_owner.add("the run")
        engine_just_died = view.engine_died and not self._engine_died
        if needing_owner - self._needing_owner or engine_just_died:
            self.bell()
        self._needing_owner = needing_owner
        self._engine_died = view.engine_died

    def _set_terminal_title(self, title: str) -> None:
        if title != self._terminal_title:
            self._terminal_title = title
            self._write_to_terminal(f"\x1b]2;{title}\x07")

    def _write_to_terminal(self, sequence: str) -> None:
        # Textual has no public call for the terminal's title. A release without `_driver` just loses the title.
        driver = getattr(self, "_driver", None)
        if driver:
            driver.write(sequence)


def open_panel(project: Project, notices: Sequence[str] = ()) -> None:
    """`notices` are start-up warnings, shown until the first key."""
    gc.freeze()  # a collection that walks all imported code would hold up a key for 25 ms
    panel = Panel(project, notices)
    panel.run()
    if panel.return_code:
        raise Problem("The panel failed. The run is not affected, and `cw status --watch` opens the panel again.")
