"""A run's backlog: its tasks in the store, and the owner's file, which is read all night and never written."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from adapters.errors import Problem
from adapters.git.commits import Commit
from adapters.git.plumbing import FileStamp, file_stamp
from cw_tui.config.backlog import task_file_name, task_file_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.task_file import task_file_text, tasks_in
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.following import (
    carry_over,
    follow_list,
    known_from_earlier_run,
    known_tasks,
    with_unread_edits,
)
from cw_tui.core.backlog.listed import KnownTask, TaskList, Terms
from cw_tui.core.backlog.reading import is_cut_short
from cw_tui.core.backlog.task import Task
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.core.states.task import IN_HAND
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.history import follow_git
from cw_tui.engine.output.journal import Journal
from cw_tui.engine.round.plan_reading import SAVE_SECONDS
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import SETTINGS_FILES
from cw_tui.store.tasks import BacklogRecord

_NEWS_SHOWN = 20


class StoredBacklog:
    def __init__(self, store: Store, run: int, loaded: LoadedSettings, journal: Journal, mask: Mask) -> None:
        self.store = store
        self.run = run
        self.journal = journal
        self.path = task_file_of(store.project.root, loaded)
        self.name = task_file_name(store.project.root, self.path)
        self.record = tasks.load_record(store, run)
        self.tasks = Backlog(tasks.load(store, run))
        self.version = 0
        """It rises with each change of a task."""
        self._tag = loaded.settings.backlog.tag
        self._mask = mask
        self._read_stamp: FileStamp = None
        self._seen_stamp: FileStamp = None
        self._seen_at = 0.0
        self._text = ""
        self._listed = TaskList("", Terms(), ())
        self._with_unread_edits: list[Task] = []

    @property
    def terms(self) -> Terms:
        return self._listed.terms

    @cached_property
    def settings_files(self) -> list[Path]:
        """Those that a later run could read."""
        source = runs.get_run(self.store, self.run)["source"]
        return [(self.store.project.root / name).resolve() for name in (*SETTINGS_FILES, source) if name]

    def save(self) -> None:
        if not self.tasks.changed:
            return
        self.tasks.settle()
        tasks.save(self.store, self.run, self.tasks.changed)
        self.tasks.changed.clear()
        self.version += 1

    def save_record(self) -> None:
        tasks.save_record(self.store, self.run, self.record)

    def open_file(self) -> list[str]:
        """Returns its warnings. Raises `Problem` if it cannot be read."""
        self._follow(self._read())
        return list(self._listed.warnings)

    def inherit(self, *, with_dropped: bool) -> None:
        """From the last run of this file and the last on this branch, if they have come after this one."""
        others = [run for run in self._other_runs() if run.record.opened_at > self.record.opened_at]
        of_file = [run for run in others if run.file == self.path][:1]
        on_branch = [run for run in others if run.record.branch == self.record.branch][:1]
        for run in reversed(others):
            if run in on_branch:
                carry_over(self.tasks, tasks.load(self.store, run.id), with_dropped=with_dropped)
            elif run in of_file:  # what lies unmerged on another branch is not on this one
                not_landed = [task for task in tasks.load(self.store, run.id) if task.state != "landed"]
                carry_over(self.tasks, not_landed, with_dropped=with_dropped)
        self.record.opened_at = max([time.time(), *(run.record.opened_at + 1 for run in others)])

    async def follow_git(self, branch: Branch) -> list[str]:
        """Returns the warnings. Call it while the branch cannot move."""
        lost = await follow_git(self.tasks, branch, self.record.owners_branch)
        if self._listed.tasks:  # it may have closed a lost task, or have other groups for the open ones
            follow_list(self.tasks, self._listed, self.name)
        lost = [task for task in lost if not task.is_withdrawn]
        return [f"Task {task.id} had landed, but no branch has its work now, so it is open again." for task in lost]

    async def follow_branch(self, branch: Branch, tip: Commit) -> None:
        """In mid-run, in case the owner has moved it."""
        if tip.id != branch.followed_tip and await branch.exists():
            for warning in await self.follow_git(branch):
                self.journal.record(None, "warning", warning)
            self.save()

    def follow_file(self) -> float | None:
        """Returns when to call it again, if an edit is waiting for the editor to finish."""
        stamp = file_stamp(self.path)
        if stamp == self._read_stamp:
            if any(task.state not in IN_HAND for task in self._with_unread_edits):
                self._reread()
            return None
        if stamp != self._seen_stamp or not self._seen_at:
            self._seen_stamp = stamp
            self._seen_at = time.monotonic()
        seconds_left = self._seen_at + SAVE_SECONDS - time.monotonic()
        if seconds_left > 0:
            return seconds_left
        self._seen_at = 0
        self._reread()
        return None

    def _reread(self) -> None:
        self._with_unread_edits = []
        try:
            task_list = self._read()
        except Problem as problem:
            self.journal.record(None, "warning", f"{problem} The run goes on with the tasks as they were.")
            return
        for sentence in self._follow(task_list)[:_NEWS_SHOWN]:
            self.journal.record(None, "task", sentence)

    def _follow(self, task_list: TaskList) -> list[str]:
        self._listed = task_list
        self.record.title = self.terms.title
        news = follow_list(self.tasks, task_list, self.name)
        self._with_unread_edits = with_unread_edits(self.tasks, task_list)
        return news

    def _read(self) -> TaskList:
        self._read_stamp = file_stamp(self.path)
        text = task_file_text(self.path, self.name)
        if is_cut_short(self._text, text):
            raise Problem(f"{self.name} breaks off in the middle of a line, as if half-saved. Save it again.")
        known = known_tasks(self.tasks) or self._known_from_last_run()
        task_list = tasks_in(text, self.name, tag=self._tag, known=known)
        self._text = text
        return _masked(task_list, self._mask)

    def _known_from_last_run(self) -> list[KnownTask]:
        last = next((run for run in self._other_runs() if run.file == self.path), None)
        return known_from_earlier_run(tasks.load(self.store, last.id)) if last else []

    def _other_runs(self) -> list[_OtherRun]:
        """The latest first."""
        files = {run["id"]: Path(run["plan_flag"] or "") for run in tasks.backlog_runs(self.store)}
        return [_OtherRun(id, file, tasks.load_record(self.store, id)) for id, file in files.items() if id != self.run]


class _OtherRun(NamedTuple):
    id: int
    file: Path
    record: BacklogRecord


def _masked(task_list: TaskList, mask: Mask) -> TaskList:
    task_list = replace(task_list, terms=Terms(**masked(vars(task_list.terms), mask)))
    whole = "\n".join(text for task in task_list.tasks for text in (task.text, *task.place))
    if mask(whole) == whole:  # one pass, in place of one for each of thousands of tasks
        return task_list
    entries = (
        replace(task, title=mask(task.title), text=mask(task.text), place=masked(task.place, mask))
        for task in task_list.tasks
    )
    return replace(task_list, tasks=tuple(entries))
