"""Taskmaster's tasks.json, with or without tags."""

from __future__ import annotations

from collections.abc import Collection

from cw_tui.core.backlog.formats.entry import Entry, NewTask, Reference, TaskFile
from cw_tui.core.backlog.formats.json_file import Record, described, with_field
from cw_tui.core.backlog.formats.new_record import fields_like, with_record_after
from cw_tui.core.backlog.listed import BadTaskFile, ListedStatus, Terms
from cw_tui.core.units import listed

DEFAULT_TAG = "master"

_STATUSES: dict[str, ListedStatus] = {
    "done": "done",
    "completed": "done",
    "cancelled": "dropped",
    "canceled": "dropped",
    "deferred": "dropped",
}


def recognises(root: Record) -> bool:
    return "tasks" in root.fields or bool(_tags_of(root))


def read(text: str, root: Record, tag: str | None) -> TaskFile:
    tag = tag or DEFAULT_TAG
    records = _tasks_of(root, tag)
    labels = {record.id() for record in records}

    def with_finished(indexes: Collection[int]) -> str:
        tasks = [records[index] for index in indexes if _status_of(records[index]) != "done"]
        subtasks = [subtask for task in tasks for subtask in task.records("subtasks") if _status_of(subtask) == "open"]
        return with_field(text, tasks + subtasks, "status", "done")

    def with_task(task: NewTask) -> str:
        last = records[-1]
        values = {"status": "pending", "priority": "medium" if "priority" in last.fields else None}
        return with_record_after(text, last, fields_like(records, task, values, "dependencies"))

    entries = [_entry(record, labels, tag) for record in records]
    return TaskFile("Taskmaster", Terms(), entries, with_finished, with_task=with_task)


def _tags_of(root: Record) -> dict[str, Record]:
    return {
        name: Record(value, (name,))
        for name, value in root.fields.items()
        if isinstance(value, dict) and "tasks" in value
    }


def _tasks_of(root: Record, tag: str) -> list[Record]:
    tags = _tags_of(root) or {DEFAULT_TAG: root}
    if tag not in tags:
        raise BadTaskFile(f'has no tag "{tag}". Name one with --tag: {listed(list(tags), 20, ", ")}.')
    tasks = tags[tag].records("tasks")
    if tasks:
        return tasks
    others = [name for name in tags if tags[name].fields["tasks"]]
    if others:
        raise BadTaskFile(f'has no tasks under the tag "{tag}". Name another with --tag: {listed(others, 20, ", ")}.')
    raise BadTaskFile('has no tasks. Add some to its "tasks" list.')


def _entry(task: Record, labels: set[str], tag: str) -> Entry:
    sections = {
        "Details": task.text("details"),
        "Test strategy": task.text("testStrategy"),
        "Subtasks": "\n".join(map(_subtask_text, task.records("subtasks"))),
    }
    return Entry(
        label=task.id(),
        title=task.title(),
        text=described(task.title(), task.text("description"), sections),
        status=_status_of(task),
        references=tuple(Reference(label) for label in _dependencies(task, labels)),
        place=(tag,),
    )


def _dependencies(task: Record, labels: set[str]) -> list[str]:
    """One on the subtask 3.2 is one on the task 3."""
    dependencies = []
    for label in task.ids("dependencies"):
        owner = label.partition(".")[0]
        if label in labels or owner not in labels:
            dependencies.append(label)
        elif owner != task.id():
            dependencies.append(owner)
    return dependencies


def _subtask_text(subtask: Record) -> str:
    status = _status_of(subtask)
    box = {"open": "[ ]", "done": "[x]", "dropped": "(dropped)"}[status]
    keys = ["title", "description", "details", "testStrategy"] if status == "open" else ["title"]
    text = "\n".join(filter(None, map(subtask.text, keys)))
    return f"- {box} " + text.replace("\n", "\n  ")


def _status_of(record: Record) -> ListedStatus:
    return _STATUSES.get(record.text("status").casefold(), "open")
