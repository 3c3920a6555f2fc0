"""Kiro's and OpenSpec's tasks.md: a numbered outline, which is worked through from the top."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from cw_tui.core.backlog.formats.checklist import BoxTask, Checkbox, Checklist
from cw_tui.core.backlog.formats.entry import Entry, TaskFile
from cw_tui.core.backlog.formats.tests_first import is_tests_first_heading
from cw_tui.core.plan.tasks import join_commands

_KIRO_REQUIREMENTS = re.compile(r"[-*] [_*]Requirements: ")


def tool_of(checklist: Checklist, path: PurePosixPath) -> str | None:
    is_tasks_md = path.name == "tasks.md"
    if is_tasks_md and ".kiro" in path.parts:
        return "Kiro"
    if is_tasks_md and "openspec" in path.parts:
        return "OpenSpec"
    numbered = [box for box in checklist.outermost if box.label[:1].isdigit()]
    boxes = numbered + [child for box in numbered for child in box.children]
    has_kiros_marks = _KIRO_REQUIREMENTS.search(checklist.text) or any(box.has_star for box in boxes)
    if numbered and has_kiros_marks:
        return "Kiro"
    if is_tasks_md and any("." in box.label for box in boxes):
        return "OpenSpec" if all("." in box.label for box in numbered) else "Kiro"
    return None


def read(checklist: Checklist, tool: str) -> TaskFile:
    tasks = list(_tasks_in(checklist, checklist.outermost))
    entries = checklist.entries(tasks)
    _nest(entries, tasks)
    _chain(entries, tasks)
    _sum_up_parents(entries)
    return checklist.task_file(tool, tasks, entries)


def _tasks_in(checklist: Checklist, boxes: list[Checkbox]) -> Iterator[BoxTask]:
    optional = ""
    for box in boxes:
        if box.has_star:
            optional = box.label
        elif not _is_part_of(box.label, optional):
            optional = ""
            yield from _with_parts(checklist, box)


def _with_parts(checklist: Checklist, box: Checkbox) -> Iterator[BoxTask]:
    def is_apart(child: Checkbox) -> bool:
        return child.has_star or _is_part_of(child.label, box.label)

    yield checklist.task(box, is_apart)
    yield from _tasks_in(checklist, [child for child in box.children if is_apart(child)])


def _is_part_of(label: str, whole: str) -> bool:
    return bool(whole) and label.startswith(f"{whole}.")


def _nest(entries: list[Entry], tasks: list[BoxTask]) -> None:
    """A part follows its parent, indented or not, and takes on what the parent says."""
    around: list[int] = []
    for index, entry in enumerate(entries):
        while around and not _is_part_of(entry.label, entries[around[-1]].label):
            around.pop()
        if around:
            parent = entries[around[-1]]
            is_tests_first = parent.is_in_tests_first_section or is_tests_first_heading(parent.title)
            entries[around[-1]] = replace(parent, parts=(*parent.parts, index))
            entries[index] = replace(
                entry,
                text=f"{entry.text}\n\nThis is part of: {_without_number(parent)}",
                references=parent.references + entry.references,
                parents=tuple(around),
                sections=(*parent.sections, tasks[around[-1]].box.block.line),
                is_in_tests_first_section=entry.is_in_tests_first_section or is_tests_first,
            )
        around.append(index)


def _without_number(entry: Entry) -> str:
    """Or a part would read as another task once the owner renumbers."""
    _, line_break, description = entry.text.partition("\n")
    return f"{entry.title}{line_break}{description}"


def _chain(entries: list[Entry], tasks: list[BoxTask]) -> None:
    one_before = range(0)
    for index, entry in enumerate(entries):
        if tasks[index].references is None:
            entries[index] = replace(entry, follows=(one_before,))
        if not entry.parts:
            one_before = range(index, index + 1)
        elif tasks[index].references is not None:
            one_before = range(0)  # the parent has said what its first part waits for


def _sum_up_parents(entries: list[Entry]) -> None:
    """A parent is never handed out, so its last part runs its command, and its parts decide its status."""
    for entry in entries:
        if entry.parts and entry.command:
            last = entries[entry.parts[-1]]
            entries[entry.parts[-1]] = replace(last, command=join_commands([last.command, entry.command]))
    for index in reversed(range(len(entries))):
        parts = entries[index].parts
        if parts:
            has_open_part = any(entries[part].status == "open" for part in parts)
            entries[index] = replace(entries[index], status="open" if has_open_part else "done")
