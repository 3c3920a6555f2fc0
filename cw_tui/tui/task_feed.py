"""Keeps a backlog's tasks current for the panel. They are read again only as far as they have changed."""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from adapters.git.plumbing import file_stamp
from adapters.git.repository import ask_git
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

    tasks: Backlog
    record: BacklogRecord
    file: Path
    is_latest_backlog: bool
    """The owner's decisions and a merge apply to that one alone."""
    is_running: bool
    new_ids: frozenset[str] = frozenset()
    """Of the tasks that the owner has added to the file, and that no run has seen yet."""

    @cached_property
    def questions(self) -> list[InboxItem]:
        return task_items(self.tasks)

    @cached_property
    def question_of(self) -> dict[str, InboxItem]:
        """By task. The tasks of a joined group share one."""
        return {id: item for item in self.questions for id in item.tasks}

    @cached_property
    def rows(self) -> list[TaskRow]:
        return backlog_rows(self.tasks, self.question_of, is_running=self.is_running)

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
    def labels_to_review(self) -> list[str]:
        return [f"#{task.id}" for task in self.unmerged if task.awaits_review]

    @cached_property
    def has_work_for_an_engine(self) -> bool:
        return bool(self.tasks.in_state("ready", *IN_HAND))


class TaskFeed:
    def __init__(self, project: Project, on_change: Callable[[], None]) -> None:
        self.snapshot: TaskSnapshot | None = None
        self.owners_files: list[Path] = []
        """The task file, and one of git's that changes with each commit, merge and switch."""
        self._project = project
        self._on_change = on_change
        self._task_by_record: dict[str, Task] = {}
        self._stored_inputs: object = None
        self._followed_stamps: object = None
        self._following: asyncio.Task[None] | None = None

    def reload(self, store: Store, run: int, *, is_running: bool, follows_owner: bool) -> None:
        """Where no engine does, `follows_owner` brings the tasks in step with the owner's file and commits."""
        records = tasks.records(store, run)
        record = tasks.load_record(store, run)
        is_latest = tasks.backlog_runs(store)[0]["id"] == run
        inputs = (run, records, record, is_latest, is_running)
        if inputs != self._stored_inputs:
            self.stop_following()
            self._stored_inputs = inputs
            self._followed_stamps = None
            file = Path(runs.get_run(store, run)["plan_flag"] or "")
            self.snapshot = TaskSnapshot(self._backlog_of(records), record, file, is_latest, is_running)
        if not (follows_owner and is_latest):
            return
        stamps = [file_stamp(path) for path in self.owners_files]
        if stamps != self._followed_stamps:
            self.stop_following()
            self._followed_stamps = stamps
            self._following = asyncio.create_task(self._follow_owner())

    def stop_following(self) -> None:
        if self._following:
            self._following.cancel()

    def _backlog_of(self, records: list[str]) -> Backlog:
        known = self._task_by_record
        self._task_by_record = {text: known.get(text) or Task.from_json(json.loads(text)) for text in records}
        return Backlog(self._task_by_record.values())

    async def _follow_owner(self) -> None:
        with contextlib.suppress(*EXPECTED_ERRORS):  # the tasks then stay as the run last saw them
            current, self.owners_files = await asyncio.to_thread(_as_they_are_now, self._project)
            stored_ids = {task.id for task in self._task_by_record.values()}
            new_ids = frozenset(task.id for task in current if task.id not in stored_ids)
            assert self.snapshot
            self.snapshot = replace(self.snapshot, tasks=current, new_ids=new_ids)
            self._on_change()


def _as_they_are_now(project: Project) -> tuple[Backlog, list[Path]]:
    """The tasks, and the owner's files."""
    from cw_tui.client.backlog.task_list import follow_file
    from cw_tui.client.backlog.view import require_backlog

    view = asyncio.run(require_backlog(project))
    follow_file(project, view)
    top = view.branch.top
    log_of_head = top / asyncio.run(ask_git(top, "rev-parse", "--git-path", "logs/HEAD"))
    return view.tasks, [view.task_file, log_of_head]
