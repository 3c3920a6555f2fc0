"""The list of projects, with the selected one's status below it. Enter opens its panel."""

from __future__ import annotations

import asyncio
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList, Static

from adapters.errors import Problem
from adapters.text import one_line, plain
from adapters.watch import FileWatcher
from cw_tui.client import glance, projects
from cw_tui.client.hosts import Host
from cw_tui.client.projects import Entry
from cw_tui.client.status_text import project_text
from cw_tui.store.project import Project, state_home
from cw_tui.tui.looks.words import ACCENT, ALERT, BAD, GOOD, QUIET
from widgets.bars import Hint, KeyBar
from widgets.canvas import Canvas
from widgets.pasting import clean_pastes

# Nothing rings for an engine that dies, or for a pause file.
LOCAL_SECONDS = 3
HOST_SECONDS = 10
# A busy engine rings many times a second, and each look reads every store.
REST_SECONDS = 0.25

STYLES = {glance.NEEDS_YOU: ALERT, projects.UNKNOWN: BAD, glance.RUNNING: ACCENT, glance.DONE: GOOD}
HINTS = (Hint("enter", "open", "open"), Hint("j/k", "select", "move(1)"), Hint("q", "quit", "quit"))

Place = tuple[str | None, str | None]


class Overview(App[Entry]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen { padding: 0 1; }
    #tally, #headings { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    OptionList, OptionList:focus {
        height: auto; max-height: 50%; border: none; padding: 0; background: transparent;
        background-tint: transparent; text-wrap: nowrap; text-overflow: ellipsis; scrollbar-size-vertical: 1;
        & > .option-list--option-highlighted { background: transparent; color: $foreground; text-style: reverse; }
    }
    #details { height: 1fr; border-top: solid ansi_cyan; }
    """
    BINDINGS = [
        Binding("j", "move(1)"),
        Binding("k", "move(-1)"),
        Binding("q,escape,ctrl+c", "quit"),
    ]

    def __init__(self, hosts: Sequence[Host], selected: Place | None = None, trouble: str = "") -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        clean_pastes(plain)
        self._hosts, self._trouble = hosts, trouble
        self._wanted = selected
        """Where the selection goes once that project is listed, unless the owner moves it first."""
        self._machines: dict[str | None, list[Entry]] = {}
        self._entries: list[Entry] = []
        self._rows: list[list[str]] = []
        self._details = ""

    def compose(self) -> ComposeResult:
        yield Static(id="tally")
        yield Static(id="headings")
        yield OptionList()
        yield Static(id="details")
        yield KeyBar(HINTS)

    def on_mount(self) -> None:
        self.run_worker(self._follow_this_machine())
        for host in self._hosts:
            self.run_worker(self._follow(host))
        if self._trouble:
            self.notify(one_line(self._trouble), severity="error", markup=False)

    def action_move(self, step: int) -> None:
        choices = self.query_one(OptionList)
        if choices.highlighted is not None:
            choices.highlighted = max(0, min(choices.highlighted + step, len(self._entries) - 1))

    def action_open(self) -> None:
        if (entry := self._selected()) and entry.status:
            self.exit(entry)
        elif entry:
            self.notify(f"It is {entry.word}, so there is no panel to open.", markup=False)

    def on_key(self) -> None:
        self._wanted = None

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    def on_option_list_option_highlighted(self) -> None:
        self._show_details()

    async def on_canvas_clicked(self, event: Canvas.Clicked) -> None:
        await self.run_action(event.action)

    async def _follow_this_machine(self) -> None:
        rung = asyncio.Event()
        watched: set[Path] = set()
        async with FileWatcher() as watcher:
            while True:
                rung.clear()
                self._show(None, await asyncio.to_thread(projects.local_entries))
                if new := {state_home() / "projects", *(each.client_bell for each in Project.known())} - watched:
                    watcher.watch(list(new), rung.set)
                    watched |= new
                await asyncio.sleep(REST_SECONDS)
                alarm = asyncio.get_running_loop().call_later(LOCAL_SECONDS, rung.set)
                await rung.wait()
                alarm.cancel()

    async def _follow(self, host: Host) -> None:
        while True:
            self._show(host.name, await host.entries())
            await asyncio.sleep(HOST_SECONDS)

    def _selected(self) -> Entry | None:
        index = self.query_one(OptionList).highlighted
        return None if index is None else self._entries[index]

    def _show(self, machine: str | None, entries: list[Entry]) -> None:
        if not self.is_running:  # an answer that came while the screen was being taken down
            return
        is_new, selected = machine not in self._machines, self._selected()
        if not is_new and _needy(entries) - _needy(self._machines[machine]):
            self.bell()
        self._machines[machine] = entries
        self._entries = projects.by_urgency(entry for found in self._machines.values() for entry in found)
        rows = projects.table(self._entries, with_host=bool(self._hosts))
        if is_new or rows != self._rows:
            self._rows = rows
            self._draw(rows)
        places = [_place(entry) for entry in self._entries]
        kept = [places.index(place) for place in (self._wanted, selected and _place(selected)) if place in places]
        self.query_one(OptionList).highlighted = kept[0] if kept else 0 if places else None
        if self._wanted in places:
            self._wanted = None
        self._show_details()

    def _draw(self, rows: list[list[str]]) -> None:
        awaited = [host.name for host in self._hosts if host.name not in self._machines]
        asking = f"   asking {', '.join(awaited)}…" if awaited else ""
        self.query_one("#tally", Static).update(
            Text.assemble(("cw", "bold"), f" · {projects.tally(self._entries)}", (asking, QUIET))
        )
        self.query_one("#headings", Static).update(Text("".join(rows[0]) if self._entries else "", QUIET))
        self.query_one(OptionList).set_options(map(_line, self._entries, rows[1:]))

    def _show_details(self) -> None:
        if entry := self._selected():
            where = one_line(":".join(filter(None, (entry.host, entry.path))))
            details = f"{where}\n{project_text(entry.status) if entry.status else entry.news}"
        else:
            details = "No project has had a run. One appears here as soon as it starts."
        if details != self._details:
            self._details = details
            self.query_one("#details", Static).update(Text(details))


def _place(entry: Entry) -> Place:
    return entry.host, entry.path


def _needy(entries: Sequence[Entry]) -> set[Place]:
    return {_place(entry) for entry in entries if entry.recent and entry.glyph == glance.NEEDS_YOU}


def _line(entry: Entry, cells: list[str]) -> Text:
    state = len(cells) - len(projects.HEADINGS) + projects.HEADINGS.index("STATE")
    style = STYLES.get(entry.glyph, "") if entry.recent else ""
    parts = [(cell, style if column == state else "") for column, cell in enumerate(cells)]
    return Text.assemble(*parts, style="" if entry.recent else QUIET)


def open_overview(hosts: Sequence[Host]) -> None:
    """Leaving a project's panel comes back to the list."""
    selected, trouble = None, ""
    while entry := Overview(hosts, selected, trouble).run():
        selected, trouble = _place(entry), _visit(entry, hosts)


def _visit(entry: Entry, hosts: Sequence[Host]) -> str:
    """Returns what went wrong."""
    assert entry.path
    if host := next((host for host in hosts if host.name == entry.host), None):
        code = subprocess.call(host.panel_command(entry.path))
        return f"The connection to {host.name} ended with exit {code}. Its run goes on." if code else ""
    from cw_tui.tui.app import open_panel

    try:
        open_panel(Project(Path(entry.path)))
    except Problem as problem:
        return str(problem)
    return ""
