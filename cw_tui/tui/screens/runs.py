"""The runs that are kept, each with its report. Enter shows one in the panel."""

from __future__ import annotations

import time

from rich.text import Text

from cw_tui.client.look.run_list import RunEntry, run_entries
from cw_tui.core.stops import Stop
from cw_tui.core.units import money
from cw_tui.engine.output.report import render_report
from cw_tui.store.database import Store
from cw_tui.tui import keys
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render.markdown import markdown
from cw_tui.tui.render.styled import QUIET, inline, prose, state_label
from cw_tui.tui.screens.list_screen import ListScreen, Page
from widgets.bars import KeyHint
from widgets.board import BoardItem, Column
from widgets.pager import Line

COLUMNS = (
    Column("run", 5, rank=0),
    Column("began", 12, rank=1),
    Column("outcome", 18, rank=0),
    Column("rounds", 6, rank=3),
    Column("cost", 9, rank=2),
)


class RunList(ListScreen[RunEntry]):
    BINDINGS = keys.bindings(keys.RUN_LIST)
    OWN_KEYS = keys.RUN_LIST
    LIST_SHARE = 0.45

    def __init__(self, panel: PanelLink) -> None:
        super().__init__(panel, "Runs", COLUMNS, str(panel.view.status["run"]))

    def read_entries(self) -> list[RunEntry]:
        with Store(self.panel.project) as store:
            return run_entries(store)

    def item_of(self, entry: RunEntry) -> BoardItem:
        cells = [
            Text(str(entry["run"]), "bold"),
            Text(time.strftime("%b %d %H:%M", time.localtime(entry["started_at"]))),
            _outcome(entry),
            Text(str(entry["rounds"])),
            Text("" if entry["cost_usd"] is None else money(entry["cost_usd"]), QUIET),
        ]
        return BoardItem(str(entry["run"]), cells, inline(entry["title"]))

    def read_page(self, entry: RunEntry) -> Page:
        if entry["mode"] == "errand":
            return Page(prose("It only carried your whips and Room mentions, so it has no report.", QUIET))
        with Store(self.panel.project) as store:
            return Page(markdown(render_report(store, run=entry["run"])))

    def empty_page(self) -> list[Line]:
        return prose("No run is kept.", QUIET)

    def hints(self) -> list[KeyHint]:
        return [self.hint("open")]

    def action_open(self) -> None:
        if self.selected:
            self.panel.feed.open_run(self.selected["run"])
            self.close(None)


def _outcome(entry: RunEntry) -> Text:
    stop = entry["stop_reason"]
    if entry["running"]:
        return state_label("running")
    if stop == Stop.DONE:
        return state_label("claimed" if entry["claimed"] else "done")
    return state_label("stopped", stop or "unfinished")
