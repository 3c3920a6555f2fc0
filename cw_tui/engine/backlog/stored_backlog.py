"""A run's backlog: its tasks in the store, and the owner's file, which is read all night and never written."""

from __future__ import annotations

import os
import time
from dataclasses import replace

from adapters.errors import Problem
from adapters.git.plumbing import FileStamp, file_stamp
from cw_tui.config.backlog import task_file_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.task_file import read_task_file
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.following import carry_over, follow_list, known_tasks
from cw_tui.core.backlog.listed import TaskList, Terms
from cw_tui.core.masking.mask import Mask, masked
from cw_tui.engine.output.journal import Journal
from cw_tui.engine.round.plan_reading import SAVE_SECONDS
from cw_tui.store import tasks
from cw_tui.store.database import Store

_NEWS_SHOWN = 20


class StoredBacklog:
    def __init__(self, store: Store, run: int, loaded: LoadedSettings, journal: Journal, mask: Mask) -> None:
        self.store = store
        self.run = run
        self.journal = journal
        self.path = task_file_of(store.project.root, loaded)
        self.name = os.path.relpath(self.path, store.project.root).replace(os.sep, "/")
        self.record = tasks.load_record(store, run)
        self.tasks = Backlog(tasks.load(store, run))
        self.terms = Terms()
        self.version = 0
        """It rises with each change of a task."""
        self._tag = loaded.settings.backlog.tag
        self._mask = mask
        self._read_stamp: FileStamp = None
        self._seen_stamp: FileStamp = None
        self._seen_at = 0.0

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
        task_list = self._read()
        follow_list(self.tasks, task_list, self.name)
        return list(task_list.warnings)

    def inherit(self, *, with_dropped: bool) -> None:
        """From the last run of this file, and the last on this branch."""
        earlier = [run for run in tasks.backlog_runs(self.store) if run["id"] != self.run]
        of_file = [run["id"] for run in earlier if run["plan_flag"] == str(self.path)]
        on_branch = [run["id"] for run in earlier if self._branch_of(run["id"]) == self.record.branch]
        for run in dict.fromkeys([*of_file[:1], *on_branch[:1]]):
            old_tasks = tasks.load(self.store, run)
            if run not in on_branch:  # what lies unmerged on another branch is not on this one
                old_tasks = [task for task in old_tasks if task.state != "landed"]
            carry_over(self.tasks, old_tasks, with_dropped=with_dropped)

    def follow_file(self) -> float | None:
        """Returns when to call it again, if an edit is waiting for the editor to finish."""
        stamp = file_stamp(self.path)
        if stamp == self._read_stamp:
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
        try:
            task_list = self._read()
        except Problem as problem:
            self.journal.record(None, "warning", f"{problem} The run goes on with the tasks as they were.")
            return
        for sentence in follow_list(self.tasks, task_list, self.name)[:_NEWS_SHOWN]:
            self.journal.record(None, "task", sentence)

    def _read(self) -> TaskList:
        self._read_stamp = file_stamp(self.path)
        task_list = read_task_file(self.path, self.name, tag=self._tag, known=known_tasks(self.tasks, self.name))
        self.terms = Terms(**masked(vars(task_list.terms), self._mask))
        self.record.title = self.terms.title
        whole = "\n".join(task.text for task in task_list.tasks)
        if self._mask(whole) == whole:  # one pass, in place of one for each of thousands of tasks
            return task_list
        entries = (replace(task, title=self._mask(task.title), text=self._mask(task.text)) for task in task_list.tasks)
        return replace(task_list, tasks=tuple(entries))

    def _branch_of(self, run: int) -> str:
        return tasks.load_record(self.store, run).branch
