"""A backlog's tasks, each with its state."""

from __future__ import annotations

from rich.text import Text

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Task
from cw_tui.tui.render.styled import QUIET, TASK_STYLES, inline
from widgets.pager import Line

STATE_WIDTH = 9


def task_lines(tasks: Backlog) -> list[Line]:
    id_width = max((len(task.id) for task in tasks), default=0)
    lines = []
    for task in tasks:
        state = Text(task.state.ljust(STATE_WIDTH), TASK_STYLES.get(task.state, QUIET))
        task_id = inline(task.id, "bold")
        task_id.pad_right(id_width + 2 - len(task_id))
        lines.append(Line(Text.assemble(inline(task.title), _note(task)), state + task_id))
    return lines


def _note(task: Task) -> Text:
    if task.question:
        return Text("  ").append(inline(task.question.cause, "yellow"))
    return Text("  awaits your review" if task.awaits_review else "", "yellow")
