"""The table of `cw tasks`."""

from __future__ import annotations

from rich.cells import cell_len, set_cell_size

from adapters.text import one_line
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import FINISHED, OPEN
from cw_tui.core.units import listed, money

_GAP = "  "
_WIDEST = {"ID": 20, "WAITS FOR": 18}
_IDS_NAMED = 3
_GROUPS_NAMED = 20


def task_table(backlog: Backlog, width: int) -> list[str]:
    """A column that no task fills is left out, and the titles get the room that remains."""
    rows = [_row(backlog, task) for task in backlog]
    if not rows:
        return []
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    rows.insert(0, {heading: heading for heading in headings})
    widths = {heading: max(cell_len(row[heading]) for row in rows) for heading in headings}
    widths = {heading: min(cells, _WIDEST.get(heading, cells)) for heading, cells in widths.items()}
    excess = sum(widths.values()) + len(_GAP) * (len(widths) - 1) - width
    if excess > 0 and "TITLE" in widths:
        widths["TITLE"] = max(widths["TITLE"] - excess, len("TITLE"))
    return [_GAP.join(_fitted(row[heading], widths[heading]) for heading in headings).rstrip() for row in rows]


def joined_groups(backlog: Backlog) -> list[str]:
    """A sentence for each."""
    lines = [f"Joined, since tests come first: {listed(ids, 12, ', ')}." for ids in backlog.joined_ids()]
    more = len(lines) - _GROUPS_NAMED
    return [*lines[:_GROUPS_NAMED], f"There are {more} more such groups."] if more > 0 else lines


def _row(backlog: Backlog, task: Task) -> dict[str, str]:
    cost = task.attempt.cost_usd if task.attempt else None
    return {
        "STATE": task.state,
        "ID": one_line(task.id),
        "TITLE": one_line(task.title),
        "WAITS FOR": one_line(_waits_for(backlog, task)),
        "GRADE": task.grade or "",
        "COST": "" if cost is None else money(cost),
    }


def _waits_for(backlog: Backlog, task: Task) -> str:
    if task.awaits_review:
        return "your review"
    if task.state not in OPEN:
        return ""
    if task.joined_to:
        return f"joined to {task.joined_to}"
    if task.question:
        return f"you ({task.question.kind})"
    needed = [backlog.get(id) for id in task.parts or task.after if id not in task.excused]
    ids = [other.id for other in needed if other and other.state not in FINISHED]
    return f"{ids[0]} and {len(ids) - 1} more" if len(ids) > _IDS_NAMED else ", ".join(ids)


def _fitted(text: str, width: int) -> str:
    return set_cell_size(text, width - 1) + "…" if cell_len(text) > width else set_cell_size(text, width)
