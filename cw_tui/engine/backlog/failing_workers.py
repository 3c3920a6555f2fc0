"""Telling a broken worker from a task that breaks its agent, where the agent's program gives no cause."""

from __future__ import annotations

from cw_tui.core.backlog.task import Task


class FailingWorkers:
    def __init__(self) -> None:
        self._have_worked: set[str] = set()
        self._last_failed: dict[str, Task] = {}

    def wronged_tasks(self, worker: str, task: Task, *, has_colleagues: bool) -> list[Task]:
        """Call it as each task ends. Empty unless the worker is broken: then these tasks have had no fair try."""
        earlier = self._last_failed.pop(worker, None)
        if not (task.attempt and task.attempt.has_only_failed):
            self._have_worked.add(worker)
            return []
        if earlier and earlier is not task:
            return [earlier, task]
        if has_colleagues and worker not in self._have_worked:
            return [task]
        self._last_failed[worker] = task
        return []
