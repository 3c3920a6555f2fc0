"""What the start form shows beneath a task file: how cw reads it, and what a start would do."""

from __future__ import annotations

from rich.text import Text

from cw_tui.client.start.work_banner import count_tasks, notes_on
from cw_tui.client.start.work_preview import WorkPreview
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import OPEN
from cw_tui.core.units import listed, shortened
from cw_tui.tui.render import styled
from cw_tui.tui.render.styled import QUIET, inline, prose
from widgets.pager import Line

MOST_WARNINGS = 3
TITLE_LIMIT = 80
# The form has a field for each of these flags.
_FIELDS_FOR_FLAGS = {
    "with --fresh": 'under "Its last run"',
    "with --tag": 'under "Tag"',
    "Leave out --tag": 'Empty "Tag"',
}


def reading_lines(preview: WorkPreview, most_tasks: int, *, is_fresh: bool) -> list[Line]:
    tried = preview.tried
    kind = Text(f"read as {tried.task_list.format}")
    lines = [Line(styled.dotted(inline(tried.name, "bold"), kind, Text(count_tasks(tried.tasks))))]
    lines += _what_a_start_does(preview, is_fresh=is_fresh)
    warnings = tried.task_list.warnings
    lines += styled.warnings(map(preview.mask, warnings[:MOST_WARNINGS]))
    lines += _more(len(warnings) - MOST_WARNINGS)
    open_tasks = tried.tasks.in_state(*OPEN)
    shown = open_tasks[:most_tasks]
    id_width = max((len(task.id) for task in shown), default=0)
    lines += [_task_line(preview, task, id_width) for task in shown]
    lines += _more(len(open_tasks) - most_tasks)
    for note in notes_on(tried.tasks, preview.mask):
        lines += prose(note)
    return lines


def in_the_forms_words(refusal: str) -> str:
    for flag, field in _FIELDS_FOR_FLAGS.items():
        refusal = refusal.replace(flag, field)
    return refusal


def _what_a_start_does(preview: WorkPreview, *, is_fresh: bool) -> list[Line]:
    if preview.obstacle:
        return styled.failure(in_the_forms_words(preview.obstacle))
    if not preview.has_unfinished_run:
        return prose(f"A new run, on {preview.branch}.", styled.ACCENT)
    if is_fresh:
        return prose(f"Replaces its unfinished run, on {preview.branch}.", styled.ACCENT)
    return prose(f"Continues its unfinished run, on {preview.branch}.", styled.ACCENT)


def _task_line(preview: WorkPreview, task: Task, id_width: int) -> Line:
    body = inline(shortened(preview.mask(task.title), TITLE_LIMIT))
    if task.state == "parked":
        body.append("  parked", styled.ALERT)
    elif task.after:
        body = Text.assemble(body, "  ", inline(f"after {listed(task.after, 3, ', ')}", QUIET))
    prefix = inline(task.id, QUIET)
    prefix.pad_right(id_width + 1 - len(prefix))
    return Line(body, prefix)


def _more(count: int) -> list[Line]:
    return prose(f"and {count} more", QUIET) if count > 0 else []
