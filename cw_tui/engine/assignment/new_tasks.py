"""Noticing a task that was added to the plan of an agent that is done."""

from __future__ import annotations

from pathlib import Path

from adapters.errors import Problem
from cw_tui.config.plan_file import read_plan
from cw_tui.core.plan.plan import parse_plan
from cw_tui.engine.assignment.owners_plan import OwnersPlan, original_plan_path
from cw_tui.engine.worker.post import Post


class NewTasks:
    """It reads the files themselves, since the edit may be older than this engine or newer than the last file event."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self._original = original_plan_path(post)
        self._versions_read: list[tuple[int, int] | None] = []
        post.shared.watcher.watch([self._original], post.shared.changed.set)

    def have_appeared(self) -> bool:
        if not (agents_plan := self._post.card["plan"]):
            return False
        copy = Path(agents_plan)
        versions = [_version(self._original), _version(copy)]
        if versions == self._versions_read:
            return False
        self._versions_read = versions
        if edit := OwnersPlan(self._post, copy).pending_edit():
            return bool(parse_plan(edit.merged).open_tasks)
        try:
            return bool(read_plan(copy)[1].open_tasks)
        except Problem:
            return False  # half-saved or put away; neither adds a task


def _version(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size
