"""What the inbox, the task board and the review share: deciding, and only about what was on the screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from adapters.waiting import in_daemon_thread
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED, OPEN
from cw_tui.store.project import Project
from cw_tui.tui.dialogs.base import Dialog
from cw_tui.tui.dialogs.prompts import Confirmation, NoBox
from cw_tui.tui.dialogs.task_dialogs import answer_prompt, drop_confirmation
from cw_tui.tui.errors import EXPECTED_ERRORS
from cw_tui.tui.render import styled
from cw_tui.tui.screens.list_screen import ListScreen
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.engine.output.inbox_items import InboxItem

Entry = TypeVar("Entry")

CHANGED_MEANWHILE = "The list has changed meanwhile. Read this, and press the key again."


def can_be_answered(task: Task) -> bool:
    return task.state in ("parked", "dropped", *HAS_LANDED) and not task.is_withdrawn


def can_be_dropped(task: Task) -> bool:
    return task.state in (*OPEN, "landed")


class DecidingScreen(ListScreen[Entry]):
    def task_id_of(self, entry: Entry) -> str | None:
        raise NotImplementedError

    @property
    def selected_task(self) -> Task | None:
        """None also for one that takes no decision: of an earlier backlog, or so new that no run knows it."""
        backlog = self.panel.view.backlog
        id = self.task_id_of(self.selected) if self.selected else None
        if backlog and backlog.is_latest_backlog and id and id not in backlog.new_ids:
            return backlog.tasks.get(id)
        return None

    @property
    def why_busy(self) -> str:
        return f"Wait for this to end: {self.panel.job}." if self.panel.job else ""

    @property
    def why_unseen(self) -> str:
        """Why the selected entry cannot be accepted yet. If it came up by itself, that is said once."""
        if self.has_changed_by_itself:
            self.has_changed_by_itself = False
            return CHANGED_MEANWHILE
        return "" if self.is_page_shown else "It is not on the screen yet."

    async def open(self, dialog: Dialog) -> None:
        """Its reply is shown here. What it leaves for the main screen to do closes this one too."""

        async def on_close(reply: str | None) -> None:
            if dialog.next_action:
                self.leave_for(dialog.next_action)
                return
            self.panel.feed.reload()
            await self.reload()  # the next key must find the next entry
            self.note.show(styled.success(reply) if reply else [])

        await self.app.push_screen(dialog, on_close)

    async def refuse_box(self, why: str) -> None:
        await self.app.push_screen(NoBox(why))

    async def confirm(self, question: Confirmation, on_yes: Callable[[], None]) -> None:
        await self.app.push_screen(question, lambda reply: on_yes() if reply else None)

    def start_job(self, progress_text: str, job: Callable[[], str]) -> None:
        """One at a time. If the owner leaves meanwhile, the main screen shows how it ended."""
        if self.why_busy:
            self.warn(self.why_busy)
            return
        self.is_busy = True
        self.panel.job = progress_text
        self.note.show(styled.pending(progress_text))
        self.app.run_worker(self._finish_job(job))

    async def show_outcome(self, lines: list[Line]) -> None:
        self.note.show(lines)

    async def answer_task(self, *, is_refusal: bool = False) -> None:
        task = self.selected_task
        if task is None or self.why_busy:
            await self.refuse_box(self.why_busy or self._why_no_task())
        elif can_be_answered(task):
            await self.open(answer_prompt(self.panel, task, is_refusal=is_refusal))
        else:
            await self.refuse_box(f"Task {task.id} is {task.state}, and has asked nothing.")

    async def action_drop(self) -> None:
        task = self.selected_task
        if task is None or self.why_busy:
            self.warn(self.why_busy or self._why_no_task())
        elif can_be_dropped(task):
            await self.confirm(drop_confirmation(task), lambda: self._start_dropping(task))
        else:
            self.warn(f"Task {task.id} is {task.state}, so it cannot be dropped.")

    def accept_task(self, shown: InboxItem) -> None:
        self.start_job(f"Accepting task {shown.id}", lambda: _accept(self.panel.project, shown))

    def _start_dropping(self, shown: Task) -> None:
        self.start_job(f"Dropping task {shown.id}", lambda: _drop(self.panel.project, shown))

    async def _finish_job(self, job: Callable[[], str]) -> None:
        try:
            lines = styled.success(await in_daemon_thread(job))
        except EXPECTED_ERRORS as error:
            lines = self.failure(error)
        self.panel.feed.reload()
        if self.is_attached:
            await self.reload()
        self.panel.job = ""
        self.is_busy = False
        if self.is_attached:
            await self.show_outcome(lines)
        else:
            self.panel.show_message(lines)

    def _why_no_task(self) -> str:
        backlog = self.panel.view.backlog
        id = self.task_id_of(self.selected) if self.selected else None
        if backlog and not backlog.is_latest_backlog:
            return "A later backlog run has taken over. Decide its tasks there."
        if backlog and id in backlog.new_ids:
            return f"Task {id} is new in {backlog.file.name}, and no run has seen it yet. Edit it there."
        return "This key is for one task of a backlog."


# The client's code for a backlog is imported late, since a diff must not wait for it.


def _accept(project: Project, shown: InboxItem) -> str:
    from cw_tui.client.backlog.as_shown import accept_shown_task

    return accept_shown_task(project, shown).partition("\n")[0]  # the rest repeats what was on the screen


def _drop(project: Project, shown: Task) -> str:
    from cw_tui.client.backlog.as_shown import drop_shown_task

    return drop_shown_task(project, shown)
