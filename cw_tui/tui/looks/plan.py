"""A plan as cw reads it."""

from __future__ import annotations

from rich.text import Text

from cw_tui.core.plan.boxes import box_in_line, bullet_of
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.units import counted
from cw_tui.tui.looks.words import ACCENT, GOOD, QUIET, brief, dotted, progress, prose, warning
from widgets.pager import Line


def summary(text: str) -> list[Line]:
    plan = parse_plan(text)
    facts = [
        brief(plan.title or "Untitled", "bold"),
        progress(plan.ticked, len(plan.tasks)) + " tasks" if plan.tasks else Text("no tasks"),
        Text(counted(len(plan.acceptance), "acceptance item")),
        Text(f"{len(plan.forbidden)} forbidden" if plan.forbidden else ""),
    ]
    warnings = [line for message in plan.warnings for line in warning(message)]
    return [Line(dotted(*facts)), *warnings]


def outline(text: str) -> list[Line]:
    """What the judge will hold the agent to."""
    plan, lines = parse_plan(text), []
    parts = {"Objective": plan.goals, "Acceptance": plan.acceptance, "Forbidden": plan.forbidden}
    for title, items in (parts | {"Open tasks": plan.open_tasks}).items():
        if items:
            lines += [Line(Text(title, f"bold {ACCENT}")), *(Line(brief(item), Text("- ", QUIET)) for item in items)]
    return lines


def with_ticks(text: str) -> list[Line]:
    """The plan as it is written. What counts as a task is drawn with a box, and nothing else is."""
    tasks = {task.line: task for task in parse_plan(text).tasks}
    lines = []
    for number, source in enumerate(text.rstrip("\n").split("\n"), 1):
        if task := tasks.get(number):
            box = box_in_line(source)
            words = source[box.end :] if box else source.removeprefix(bullet_of(source))
            mark = Text.assemble("  " * task.depth, ("[✔] ", GOOD) if task.done else ("[ ] ", "bold"))
            lines += prose(words, QUIET if task.done else "", mark)
        else:
            lines += prose(source, f"bold {ACCENT}" if source.startswith("#") else "")
    return lines
