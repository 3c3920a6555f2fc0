"""Decisions from the panel. Each is refused if its task is no longer the one that the owner had in view."""

from __future__ import annotations

import asyncio

from adapters.errors import Problem
from cw_tui.client.backlog import deciding
from cw_tui.client.backlog.view import require_backlog
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Task
from cw_tui.engine.output.inbox_items import InboxItem, task_items
from cw_tui.store.project import Project


def accept_shown_task(project: Project, shown: InboxItem) -> str:
    if shown not in task_items(_tasks(project)):
        raise _changed(shown.id)
    return deciding.accept_task(project, shown.id).receipt


def answer_shown_task(project: Project, shown: Task, text: str) -> str:
    _require_same(project, shown)
    return deciding.answer_task(project, shown.id, text).receipt


def drop_shown_task(project: Project, shown: Task) -> str:
    _require_same(project, shown)
    return deciding.drop_task(project, shown.id).receipt


def _require_same(project: Project, shown: Task) -> None:
    """Another list may have a task of that id. And once it has landed, an answer or a drop means something else."""
    task = _tasks(project).get(shown.id)
    is_same = task is not None and task.fingerprint == shown.fingerprint and bool(task.commit) == bool(shown.commit)
    if not is_same:
        raise _changed(shown.id)


def _tasks(project: Project) -> Backlog:
    return asyncio.run(require_backlog(project)).tasks


def _changed(id: str) -> Problem:
    return Problem(f"Task {id} has changed since it was shown, so nothing is done. Read it again.")
