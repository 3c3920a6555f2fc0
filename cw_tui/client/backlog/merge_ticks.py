"""Marking the merged tasks in the owner's task files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.task_file import mark_finished, read_task_file
from cw_tui.core.backlog.listed import KnownTask
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import counted


def tick(
    root: Path, known: Sequence[KnownTask], merged: Sequence[Task], tag: str | None
) -> tuple[list[str], list[str]]:
    """Returns what was done, and warnings. Two files may have landed on one branch."""
    done = []
    warnings = []
    for name in dict.fromkeys(task.file for task in merged):
        ids = {task.id for task in merged if task.file == name}
        try:
            count = _tick_file(root / name, name, known, ids, tag)
        except Problem as problem:
            warnings.append(f"No task is ticked in {name}; `cw merge` does that once it can. {problem}")
            continue
        if count:
            done.append(f"Ticked {counted(count, 'task')} in {name}. That change is not committed.")
    return done, warnings


def _tick_file(path: Path, name: str, known: Sequence[KnownTask], ids: set[str], tag: str | None) -> int:
    entries = read_task_file(path, name, tag=tag, known=known).tasks
    open_ids = {entry.id for entry in entries if entry.id in ids and entry.status == "open"}
    mark_finished(path, name, open_ids, tag=tag, known=known)
    return len(open_ids)
