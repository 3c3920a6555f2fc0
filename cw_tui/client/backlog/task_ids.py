"""Which task the owner means."""

from __future__ import annotations

from adapters.errors import Problem
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import shortened


def find_task(backlog: Backlog, typed: str) -> Task | None:
    """Whatever its case, and with or without a `#`."""
    alike = (task for task in backlog if _key(task.id) == _key(typed))
    return backlog.get(typed) or next(alike, None)


def require_task(backlog: Backlog, typed: str) -> Task:
    task = find_task(backlog, typed)
    if task is None:
        raise Problem(f'There is no task "{shortened(typed, 80)}". `cw tasks` lists them.')
    return task


def _key(id: str) -> str:
    return id.strip().removeprefix("#").casefold()
