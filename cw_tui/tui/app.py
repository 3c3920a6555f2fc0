"""The panel. It is a client of the engine: closing it, or losing its terminal, stops nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from textual import events

from adapters.errors import Problem
from adapters.waiting import until_set
from cw_tui.store.project import Project
from cw_tui.tui.cockpit import Cockpit
from cw_tui.tui.feed import Feed
from cw_tui.tui.looks.header import terminal_title
from cw_tui.tui.themes import ThemedApp

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Panel(ThemedApp[None], inherit_bindings=False):
    CSS = """
    Cockpit { overflow: hidden; }
    Cockpit > Header, Cockpit > Note, Cockpit > KeyBar { padding: 0 1; }
    """

    def __init__(self, project: Project, notices: Sequence[str] = ()) -> None:
        super().__init__()
        self._feed, self._notices = Feed(project), notices
        self._alerts: set[str] = set()
        self._terminal_title = ""

    def get_default_screen(self) -> Cockpit:
        self.cockpit = Cockpit(self._feed, self._notices)
        return self.cockpit

    def on_ready(self) -> None:
        self._write(SAVE_TITLE)
        self._feed.changed = self._take_news
        self.run_worker(self._feed.follow())

    def on_unmount(self) -> None:
        self._feed.close()
        self._write(RESTORE_TITLE)

    async def on_event(self, event: events.Event) -> None:
        # Over a slow link keys arrive in bursts. Enter must not overtake the letters typed before it.
        if isinstance(event, events.Key) and not event.is_forwarded and self.focused:
            typed = asyncio.Event()
            if self.focused.call_later(typed.set):
                await until_set(typed, 5)
        await super().on_event(event)

    def _take_news(self) -> None:
        if not self.cockpit.is_attached:
            return
        self.cockpit.take_news()
        scene = self.cockpit.scene
        alerts = {*scene.needy, *([""] if scene.engine_died else [])}
        if alerts - self._alerts:
            self.bell()
        self._alerts = alerts
        if (title := terminal_title(scene)) != self._terminal_title:
            self._terminal_title = title
            self._write(f"\x1b]2;{title}\x07")

    def _write(self, sequence: str) -> None:
        """Textual has no call for the terminal's title, and does not promise to keep this attribute."""
        if driver := getattr(self, "_driver", None):
            driver.write(sequence)


def open_panel(project: Project, notices: Sequence[str] = ()) -> None:
    """`notices` are start-up warnings, shown until the first key."""
    panel = Panel(project, notices)
    panel.run()
    if panel.return_code:
        raise Problem("The panel failed. The run is not affected, and `cw status --watch` opens the panel again.")
