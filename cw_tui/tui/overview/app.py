"""The list of projects, with the selected one's status below it. Enter opens its panel."""

from __future__ import annotations

import asyncio
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from adapters.errors import Problem
from adapters.waiting import until_set
from adapters.watch import FileWatcher
from cw_tui.client import glance, projects
from cw_tui.client.hosts import Host
from cw_tui.client.projects import Entry
from cw_tui.client.status_text import project_text
from cw_tui.store.project import Project, state_home
from cw_tui.tui import keys
from cw_tui.tui.looks.words import ACCENT, ALERT, BAD, GOOD, QUIET, brief, dotted, failure, prose, warning
from cw_tui.tui.themes import ThemedApp
from widgets.bars import Header, KeyBar, Note
from widgets.board import Board, Column, Tile
from widgets.canvas import Canvas
from widgets.pager import Line, Pager

# Nothing rings for an engine that dies, or for a pause file.
LOCAL_SECONDS = 3
HOST_SECONDS = 10
# A busy engine rings many times a second, and each look reads every store.
REST_SECONDS = 0.25

STYLES = {glance.NEEDS_YOU: ALERT, projects.UNKNOWN: BAD, glance.RUNNING: ACCENT, glance.DONE: GOOD}
RANKS = {"TASKS": 1, "ROUNDS": 2, "COST": 3}
_LABEL = re.compile(r"  \w+ +")

Place = tuple[str | None, str | None]


class Overview(ThemedApp[Entry], inherit_bindings=False):
    CSS = """
    Screen { overflow: hidden; }
    Header, Note, KeyBar { padding: 0 1; }
    Pager { border-top: solid $primary; }
    """
    BINDINGS = [*keys.bindings(keys.OVERVIEW)]

    def __init__(self, hosts: Sequence[Host], selected: Place | None = None, trouble: str = "") -> None:
        super().__init__()
        self._hosts = hosts
        self._wanted = selected
        """Where the selection goes once that project is listed, unless the owner moves it first."""
        self._machines: dict[str | None, list[Entry]] = {}
        self._entries: list[Entry] = []
        self._position = 0
        titles = [title.strip() for title in projects.table([], with_host=bool(hosts))[0][:-1]]
        self._board = Board([Column(title, projects.NAME_LIMIT, RANKS.get(title, 0)) for title in titles])
        self._header, self._details = Header(), Pager()
        self._message = Note(*(failure(trouble) if trouble else ()), share=0.3)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._board, self._details, self._message)
        yield KeyBar([key.hint() for key in keys.OVERVIEW])

    def on_mount(self) -> None:
        self.run_worker(self._follow_this_machine())
        for host in self._hosts:
            self.run_worker(self._follow(host))

    def action_select(self, step: int) -> None:
        self._wanted, self._position = None, max(0, min(self._position + step, len(self._entries) - 1))
        self._message.show([])
        self._draw()

    def action_pages(self, pages: int) -> None:
        self._details.turn(pages)

    def action_open(self) -> None:
        if (entry := self._selected()) and entry.status:
            self.exit(entry)
        elif entry:
            self._message.show(warning(f"It is {entry.word}, so there is no panel to open."))

    def on_board_picked(self, picked: Board.Picked) -> None:
        self.action_select(int(picked.name) - self._position)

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
                await until_set(rung, LOCAL_SECONDS)

    async def _follow(self, host: Host) -> None:
        while True:
            self._show(host.name, await host.entries())
            await asyncio.sleep(HOST_SECONDS)

    def _selected(self) -> Entry | None:
        return self._entries[self._position] if self._entries else None

    def _show(self, machine: str | None, entries: list[Entry]) -> None:
        if not self.is_running:  # an answer that came while the screen was being taken down
            return
        is_new, selected = machine not in self._machines, self._selected()
        if not is_new and _needy(entries) - _needy(self._machines[machine]):
            self.bell()
        self._machines[machine] = entries
        self._entries = projects.by_urgency(entry for found in self._machines.values() for entry in found)
        places = [_place(entry) for entry in self._entries]
        kept = (places.index(place) for place in (self._wanted, selected and _place(selected)) if place in places)
        self._position = next(kept, 0)
        if self._wanted in places:
            self._wanted = None
        self._draw()

    def _draw(self) -> None:
        awaited = [host.name for host in self._hosts if host.name not in self._machines]
        title = dotted(Text("cw", f"bold {ACCENT}"), Text(projects.tally(self._entries)))
        self._header.show(title, [], brief(f"asking {', '.join(awaited)}…" if awaited else "", QUIET))
        _, *rows = projects.table(self._entries, with_host=bool(self._hosts))
        self._board.show([*map(_tile, range(len(rows)), self._entries, rows)], self._position)
        if entry := self._selected():
            self._details.show(_details(entry), _place(entry))
        else:
            self._details.show(prose("No project has had a run. One appears here as soon as it starts.", QUIET))


def _place(entry: Entry) -> Place:
    return entry.host, entry.path


def _needy(entries: Sequence[Entry]) -> set[Place]:
    return {_place(entry) for entry in entries if entry.recent and entry.glyph == glance.NEEDS_YOU}


def _tile(position: int, entry: Entry, row: list[str]) -> Tile:
    *cells, news = (Text(cell.strip(), "" if entry.recent else QUIET) for cell in row)
    if entry.recent:
        cells[len(row) - len(projects.HEADINGS) + projects.HEADINGS.index("STATE")].style = STYLES.get(entry.glyph, "")
    return Tile(str(position), cells, news)


def _details(entry: Entry) -> list[Line]:
    """`cw status` of that project, under its place, with each fact wrapped beside its label."""
    lines = [Line(brief(":".join(filter(None, (entry.host, entry.path))), "bold"))]
    for line in project_text(entry.status).split("\n")[1:] if entry.status else [entry.news]:
        label = found[0] if (found := _LABEL.match(line)) else ""
        lines += prose(line.removeprefix(label), head=Text(label, QUIET))
    return lines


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
