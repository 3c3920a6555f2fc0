"""Keeps a backlog's tasks current for the panel. They are read again only as far as they have changed."""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.outcome import counts_of, summary_of
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import IN_HAND
from cw_tui.engine.output.inbox_items import InboxItem, task_items
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.tasks import BacklogRecord
from cw_tui.tui.errors import EXPECTED_ERRORS
from cw_tui.tui.task_rows import TaskRow, backlog_rows


@dataclass(frozen=True, eq=False)
class TaskSnapshot:
    """A new one is made for each change, so what is derived from it is worked out once."""

    run: int
    tasks: Backlog
    record: BacklogRecord
    file: Path
    is_latest_backlog: bool
    """The owner's decisions and a merge apply to that one alone."""

    @cached_property
    def questions(self) -> list[InboxItem]:
        return task_items(self.tasks)

    @cached_property
    def rows(self) -> list[TaskRow]:
        return backlog_rows(self.tasks, self.questions)

    @cached_property
    def counts(self) -> dict[str, int]:
        return counts_of(self.tasks)

    @cached_property
    def summary(self) -> str:
        return summary_of(self.tasks, self.record.branch)

    @cached_property
    def unmerged(self) -> list[Task]:
        return self.tasks.in_state("landed")

    @cached_property
    def has_work_for_an_engine(self) -> bool:
        return bool(self.tasks.in_state("ready", *IN_HAND))


class TaskFeed:
    def __init__(self, project: Project, on_change: Callable[[], None]) -> None:
        self.snapshot: TaskSnapshot | None = None
        self._project = project
        self._on_change = on_change
        self._task_by_record: dict[str, Task] = {}
        self._inputs: object = None
        self._following: asyncio.Task[None] | None = None

    def reload(self, store: Store, run: int, *, follows_owner: bool) -> None:
        """Where no engine does, `follows_owner` brings the tasks in step with the owner's file and commits."""
        records = tasks.records(store, run)
        record = tasks.load_record(store, run)
        file = Path(runs.get_run(store, run)["plan_flag"] or "")
        is_latest = tasks.backlog_runs(store)[0]["id"] == run
        saved_at = file.stat().st_mtime_ns if follows_owner and file.exists() else None
        inputs = (run, records, record, is_latest, follows_owner, saved_at)
        if inputs == self._inputs:
            return
        self._inputs = inputs
        known = self._task_by_record
        self._task_by_record = {text: known.get(text) or Task.from_json(json.loads(text)) for text in records}
        self.snapshot = TaskSnapshot(run, Backlog(self._task_by_record.values()), record, file, is_latest)
        self.stop_following()
        if follows_owner and is_latest:
            self._following = asyncio.create_task(self._follow_owner(self.snapshot))

    def stop_following(self) -> None:
        if self._following:
            self._following.cancel()

    async def _follow_owner(self, stored: TaskSnapshot) -> None:
        with contextlib.suppress(*EXPECTED_ERRORS):  # the tasks then stay as the run last saw them
            current = await asyncio.to_thread(_tasks_as_they_are_now, self._project)
            self.snapshot = TaskSnapshot(stored.run, current, stored.record, stored.file, is_latest_backlog=True)
            self._on_change()


def _tasks_as_they_are_now(project: Project) -> Backlog:
    from cw_tui.client.backlog.task_list import follow_file
    from cw_tui.client.backlog.view import require_backlog

    view = asyncio.run(require_backlog(project))
    follow_file(project, view)
    return view.tasks
