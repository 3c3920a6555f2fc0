"""The keys that settle a backlog's task, which the inbox, the task board and the review all have."""

from __future__ import annotations

from typing import TypeVar

from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED, OPEN
from cw_tui.engine.output.inbox_items import InboxItem
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.task_dialogs import answer_prompt, drop_confirmation
from cw_tui.tui.screens.list_screen import ListScreen

Entry = TypeVar("Entry")


def can_be_answered(task: Task) -> bool:
    return task.state in ("parked", "dropped", *HAS_LANDED) and not task.is_withdrawn


def can_be_dropped(task: Task) -> bool:
    return task.state in (*OPEN, "landed")


class TaskScreen(ListScreen[Entry]):
    def task_id_of(self, entry: Entry) -> str | None:
        raise NotImplementedError

    @property
    def selected_task(self) -> Task | None:
        """None also where the run is one that takes no decisions any more."""
        backlog = self.panel.view.backlog
        id = self.task_id_of(self.selected) if self.selected else None
        return backlog.tasks.get(id) if backlog and backlog.is_latest_backlog and id else None

    async def answer_task(self, *, is_refusal: bool = False) -> None:
        task = self._task_or_warning()
        if task and can_be_answered(task):
            await self.open(answer_prompt(self.panel, task, is_refusal=is_refusal))
        elif task:
            self.warn(f"Task {task.id} is {task.state}, and has asked nothing.")

    async def action_drop(self) -> None:
        task = self._task_or_warning()
        if task and can_be_dropped(task):
            await self.confirm(drop_confirmation(task), lambda: self._drop(task))
        elif task:
            self.warn(f"Task {task.id} is {task.state}, so it cannot be dropped.")

    def accept_task(self, shown: InboxItem) -> None:
        self.start_job(f"Accepting task {shown.id}", lambda: _accept_as_shown(self.panel.project, shown))

    def _drop(self, task: Task) -> None:
        from cw_tui.client.backlog.deciding import drop_task

        self.start_job(f"Dropping task {task.id}", lambda: drop_task(self.panel.project, task.id).receipt)

    def _task_or_warning(self) -> Task | None:
        if self.is_busy:
            return None
        backlog = self.panel.view.backlog
        if backlog and not backlog.is_latest_backlog:
            self.warn("A later backlog run has taken over. Decide its tasks there.")
        elif self.selected_task is None:
            self.warn("This key is for a task of a backlog.")
        return self.selected_task


def _accept_as_shown(project: Project, shown: InboxItem) -> str:
    from cw_tui.client.backlog.deciding import accept_shown_task

    receipt = accept_shown_task(project, shown).receipt
    return receipt.partition("\n")[0]  # the rest repeats what was on the screen
