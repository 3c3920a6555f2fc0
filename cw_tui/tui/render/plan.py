"""A plan as cw reads it."""

from __future__ import annotations

from rich.text import Text

from cw_tui.core.plan.boxes import box_in_line, bullet_of
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.units import counted
from cw_tui.tui.render.styled import ACCENT, GOOD, QUIET, dotted, inline, prose, task_progress, warnings
from widgets.pager import Line


def summary(text: str) -> list[Line]:
    plan = parse_plan(text)
    tasks = task_progress(plan.ticked, len(plan.tasks)) + " tasks" if plan.tasks else Text("no tasks")
    facts = dotted(
        inline(plan.title or "Untitled", "bold"),
        tasks,
        Text(counted(len(plan.acceptance), "acceptance item")),
        Text(f"{len(plan.forbidden)} forbidden" if plan.forbidden else ""),
    )
    return [Line(facts), *warnings(plan.warnings)]


def outline(text: str) -> list[Line]:
    """What the judge will hold the agent to."""
    plan = parse_plan(text)
    sections = {
        "Objective": plan.goals,
        "Acceptance": plan.acceptance,
        "Forbidden": plan.forbidden,
        "Open tasks": plan.open_tasks,
    }
    lines = []
    for title, items in sections.items():
        if items:
            lines.append(Line(Text(title, f"bold {ACCENT}")))
            lines += [Line(inline(item), Text("- ", QUIET)) for item in items]
    return lines


def with_ticks(text: str) -> list[Line]:
    """The plan as it is written. What counts as a task is drawn with a box, and nothing else is."""
    tasks_by_line = {task.line: task for task in parse_plan(text).tasks}
    lines = []
    for number, source in enumerate(text.rstrip("\n").split("\n"), 1):
        task = tasks_by_line.get(number)
        if task:
            lines += _task_lines(source, task.depth, is_done=task.done)
        else:
            lines += prose(source, f"bold {ACCENT}" if source.startswith("#") else "")
    return lines


def _task_lines(source: str, depth: int, *, is_done: bool) -> list[Line]:
    box = box_in_line(source)
    words = source[box.end :] if box else source.removeprefix(bullet_of(source))
    indent = "  " * depth
    if is_done:
        return prose(words, QUIET, Text.assemble(indent, ("[✔] ", GOOD)))
    return prose(words, "", Text.assemble(indent, ("[ ] ", "bold")))
