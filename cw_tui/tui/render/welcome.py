"""What the panel shows before a project's first run."""

from __future__ import annotations

from rich.text import Text

from cw_tui.tui import keys
from cw_tui.tui.render.styled import BLANK, QUIET, heading, inline
from cw_tui.tui.view_state import ViewState
from widgets.pager import Line


def welcome(view: ViewState) -> list[Line]:
    lines = [
        BLANK,
        heading("cw keeps a coding agent working until the evidence says done."),
        Line(Text.assemble("There has been no run in ", inline(str(view.project.root)), ".", style=QUIET)),
        BLANK,
        _suggestion("new_run", "start one: from a plan, one sentence, a backlog or a poke"),
        _suggestion("edit_plan", "write the plan first"),
    ]
    if keys.MAIN["initialise"].is_available(view):
        lines.append(_suggestion("initialise", "write cw.toml and PLAN.md to fill in"))
    lines.append(_suggestion("help", "see every key"))
    return lines


def _suggestion(action: str, label: str) -> Line:
    return Line(keys.MAIN[action].hint(label).text(), Text("  "))
