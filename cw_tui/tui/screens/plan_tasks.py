"""A plan's tasks for the task board."""

from __future__ import annotations

from rich.text import Text

from cw_tui.config.plan_file import read_plan_text
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.plan.tasks import Task
from cw_tui.store import assignments
from cw_tui.store.database import Store
from cw_tui.tui.render.styled import QUIET, inline
from cw_tui.tui.task_rows import TaskRow, plan_rows
from cw_tui.tui.view_state import ViewState, plan_path_of
from widgets.pager import Line


def read_plan_tasks(view: ViewState) -> tuple[list[TaskRow], dict[str, list[Line]]]:
    """The selected agent's, and by their ids what else the plan says about each."""
    card = view.selected
    path = plan_path_of(card) if card else None
    if not (card and path):
        return [], {}
    plan = parse_plan(read_plan_text(path))
    with Store(view.project) as store:
        grades = assignments.task_grades(store, view.status["run"] or 0, card["assignment"])
    is_at_work = view.is_running and not card["stop_reason"]
    rows = plan_rows(plan, grades, card["name"] if is_at_work else "")
    return rows, {row.id: _details(task) for row, task in zip(rows, plan.tasks, strict=True)}


def _details(task: Task) -> list[Line]:
    command = [Line(inline(task.command), Text("Verify  ", QUIET))] if task.command else []
    return [*command, *(Line(inline(note), Text("- ", QUIET)) for note in task.notes)]
