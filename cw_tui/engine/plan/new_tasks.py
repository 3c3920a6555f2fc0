"""Noticing a task that was added to the plan of an assignment that is done."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.plan_file import read_plan
from cw_tui.core.plan.plan import parse_plan
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.plan.owners_plan import OwnersPlan


class NewTasks:
    """It reads the files themselves, since the edit may be older than this engine or newer than the last file event."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._owners_plan = OwnersPlan(assignment.store, assignment.run, assignment.key, assignment.settings)
        self.original = self._owners_plan.path
        self._versions_read: list[tuple[int, int] | None] = []

    def have_appeared(self) -> bool:
        if not self._assignment.overview.plan:
            return False
        copy = Path(self._assignment.overview.plan)
        versions = [_version(self.original), _version(copy)]
        if versions == self._versions_read:
            return False
        self._versions_read = versions
        edit = self._owners_plan.pending_edit(copy)
        try:
            plan = parse_plan(edit.merged) if edit else read_plan(copy)[1]
        except Problem:
            return False  # half-saved or put away; neither adds a task
        return bool(plan.open_tasks)


def _version(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size
