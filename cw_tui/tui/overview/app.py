"""The list of projects, with the selected one's status below it. Enter opens its panel."""

from __future__ import annotations

import asyncio
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from adapters.errors import Problem
from adapters.waiting import until_set
from adapters.watch import FileWatcher
from cw_tui.client.look import projects, status_words
from cw_tui.client.look.hosts import Host
from cw_tui.client.look.projects import ProjectEntry
from cw_tui.client.look.status_text import project_text
from cw_tui.store.project import Project, state_home
from cw_tui.tui import keys
from cw_tui.tui.base_app import BaseApp
from cw_tui.tui.render.styled import ACCENT, ALERT, BAD, GOOD, QUIET, dotted, failure, inline, prose, warning
from widgets.bars import HeaderBar, KeyBar, Note
from widgets.board import Board, BoardItem, Column
from widgets.canvas import Canvas
from widgets.pager import Line, Pager

# No bell rings for an engine that dies, or for a pause file.
LOCAL_RELOAD_SECONDS = 3
HOST_RELOAD_SECONDS = 10
# A busy engine rings many times a second, and each reload reads every store.
SHORTEST_RELOAD_SECONDS = 0.25

STATE_STYLES = {
    status_words.NEEDS_YOU: ALERT,
    projects.UNKNOWN: BAD,
    status_words.RUNNING: ACCENT,
    status_words.DONE: GOOD,
}
COLUMN_RANKS = {"TASKS": 1, "ROUNDS": 2, "COST": 3}
_STATUS_LABEL = re.compile(r"  \w+ +")


class ProjectLocation(NamedTuple):
    host: str | None
    """None is this machine."""
    path: str | None


class OverviewApp(BaseApp[ProjectEntry], inherit_bindings=False):
    """Exits with the project that the owner opens."""

    CSS = """
    Screen { overflow: hidden; }
    HeaderBar, Note, KeyBar { padding: 0 1; }
    Pager { border-top: solid $primary; }
    """
    BINDINGS = keys.bindings(keys.OVERVIEW)

    def __init__(self, hosts: Sequence[Host], preselected: ProjectLocation | None = None, error: str = "") -> None:
        super().__init__()
        self._hosts = hosts
        self._preselected = preselected
        """Where the selection goes once that project is listed, unless the owner moves it first."""
        self._entries_by_host: dict[str | None, list[ProjectEntry]] = {}
        self._entries: list[ProjectEntry] = []
        self._selected_index = 0
        self._header = HeaderBar()
        self._board = Board(_columns(with_host=bool(hosts)))
        self._details = Pager()
        self._message = Note(height_share=0.3)
        if error:
            self._message.show(failure(error))

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._board
        yield self._details
        yield self._message
        yield KeyBar([shortcut.hint() for shortcut in keys.OVERVIEW])

    def on_mount(self) -> None:
        self.run_worker(self._follow_this_machine())
        for host in self._hosts:
            self.run_worker(self._follow_host(host))

    def action_select(self, step: int) -> None:
        self._preselected = None
        self._selected_index = max(0, min(self._selected_index + step, len(self._entries) - 1))
        self._message.show([])
        self._draw()

    def action_pages(self, pages: int) -> None:
        self._details.move_pages(pages)

    def action_open(self) -> None:
        entry = self._selected
        if not entry:
            return
        if entry.status:
            self.exit(entry)
        else:
            self._message.show(warning(f"It is {entry.word}, so there is no panel to open."))

    def on_board_selected(self, selected: Board.Selected) -> None:
        self.action_select(int(selected.name) - self._selected_index)

    async def on_canvas_clicked(self, click: Canvas.Clicked) -> None:
        await self.run_action(click.action)

    @property
    def _selected(self) -> ProjectEntry | None:
        return self._entries[self._selected_index] if self._entries else None

    async def _follow_this_machine(self) -> None:
        changed = asyncio.Event()
        watched: set[Path] = set()
        async with FileWatcher() as watcher:
            while True:
                changed.clear()
                self._show_entries(None, await asyncio.to_thread(projects.local_entries))
                paths = {state_home() / "projects", *(project.client_bell for project in Project.known())}
                new_paths = paths - watched
                if new_paths:
                    watcher.watch(list(new_paths), changed.set)
                    watched |= new_paths
                await asyncio.sleep(SHORTEST_RELOAD_SECONDS)
                await until_set(changed, LOCAL_RELOAD_SECONDS)

    async def _follow_host(self, host: Host) -> None:
        while True:
            self._show_entries(host.name, await host.entries())
            await asyncio.sleep(HOST_RELOAD_SECONDS)

    def _show_entries(self, host: str | None, entries: list[ProjectEntry]) -> None:
        if not self.is_running:  # an answer that came while the app was closing
            return
        earlier = self._entries_by_host.get(host)
        if earlier is not None and _needing_owner(entries) - _needing_owner(earlier):
            self.bell()
        selected = self._selected
        self._entries_by_host[host] = entries
        self._entries = projects.by_urgency(entry for of_host in self._entries_by_host.values() for entry in of_host)
        self._restore_selection(selected)
        self._draw()

    def _restore_selection(self, selected: ProjectEntry | None) -> None:
        locations = [_location(entry) for entry in self._entries]
        if self._preselected in locations:
            self._selected_index = locations.index(self._preselected)
            self._preselected = None
        elif selected and _location(selected) in locations:
            self._selected_index = locations.index(_location(selected))
        else:
            self._selected_index = 0

    def _draw(self) -> None:
        title = dotted(Text("cw", f"bold {ACCENT}"), Text(projects.tally(self._entries)))
        unanswered = [host.name for host in self._hosts if host.name not in self._entries_by_host]
        asking = f"asking {', '.join(unanswered)}…" if unanswered else ""
        self._header.show(title, [], inline(asking, QUIET))

        rows = projects.table(self._entries, with_host=bool(self._hosts))[1:]
        items = [_board_item(index, entry, rows[index]) for index, entry in enumerate(self._entries)]
        self._board.show(items, self._selected_index)

        if self._selected:
            self._details.show(_detail_lines(self._selected), _location(self._selected))
        else:
            self._details.show(prose("No project has had a run. One appears here as soon as it starts.", QUIET))


def _location(entry: ProjectEntry) -> ProjectLocation:
    return ProjectLocation(entry.host, entry.path)


def _needing_owner(entries: Sequence[ProjectEntry]) -> set[ProjectLocation]:
    return {_location(entry) for entry in entries if entry.recent and entry.glyph == status_words.NEEDS_YOU}


def _columns(*, with_host: bool) -> list[Column]:
    """The table's last column is the board's note."""
    headings = projects.table([], with_host=with_host)[0]
    titles = [heading.strip() for heading in headings[:-1]]
    return [Column(title, projects.NAME_LIMIT, COLUMN_RANKS.get(title, 0)) for title in titles]


def _board_item(index: int, entry: ProjectEntry, row: list[str]) -> BoardItem:
    style = "" if entry.recent else QUIET
    *cells, note = (Text(cell.strip(), style) for cell in row)
    if entry.recent:
        host_columns = len(row) - len(projects.HEADINGS)
        state_cell = cells[host_columns + projects.HEADINGS.index("STATE")]
        state_cell.style = STATE_STYLES.get(entry.glyph, "")
    return BoardItem(str(index), cells, note)


def _detail_lines(entry: ProjectEntry) -> list[Line]:
    """`cw status` of that project, under its location, with each fact wrapped beside its label."""
    location = ":".join(part for part in _location(entry) if part)
    lines = [Line(inline(location, "bold"))]
    facts = project_text(entry.status).split("\n")[1:] if entry.status else [entry.headline]
    for fact in facts:
        match = _STATUS_LABEL.match(fact)
        label = match[0] if match else ""
        lines += prose(fact.removeprefix(label), prefix=Text(label, QUIET))
    return lines


def open_overview(hosts: Sequence[Host]) -> None:
    """Leaving a project's panel comes back to the list."""
    last_opened = None
    error = ""
    while entry := OverviewApp(hosts, last_opened, error).run():
        last_opened = _location(entry)
        error = _open_panel_of(entry, hosts)


def _open_panel_of(entry: ProjectEntry, hosts: Sequence[Host]) -> str:
    """Returns what went wrong, if anything."""
    assert entry.path
    for host in hosts:
        if host.name == entry.host:
            return _open_remote_panel(host, entry.path)
    return _open_local_panel(entry.path)


def _open_remote_panel(host: Host, path: str) -> str:
    exit_code = subprocess.call(host.panel_command(path))
    if exit_code:
        return f"The connection to {host.name} ended with exit {exit_code}. Its run keeps going."
    return ""


def _open_local_panel(path: str) -> str:
    from cw_tui.tui.app import open_panel

    try:
        open_panel(Project(Path(path)))
    except Problem as problem:
        return str(problem)
    return ""
