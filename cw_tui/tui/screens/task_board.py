"""The task board: each task of a backlog or of the selected agent's plan, with what it waits for."""

from __future__ import annotations

from cw_tui.core.states.task import HAS_LANDED
from cw_tui.tui import keys
from cw_tui.tui.dialogs.task_dialogs import new_task_prompt
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render import tasks
from cw_tui.tui.render.styled import QUIET, prose
from cw_tui.tui.screens.deciding_screen import DecidingScreen, can_be_answered, can_be_dropped
from cw_tui.tui.screens.list_screen import Page
from cw_tui.tui.task_rows import TaskRow
from widgets.bars import KeyHint
from widgets.board import BoardItem
from widgets.pager import Line


class TaskBoard(DecidingScreen[TaskRow]):
    BINDINGS = keys.bindings(keys.TASK_BOARD)
    OWN_KEYS = keys.TASK_BOARD
    LIST_SHARE = 0.65

    def __init__(self, panel: PanelLink) -> None:
        super().__init__(panel, "Tasks", tasks.COLUMNS)
        self._plan_details: dict[str, list[Line]] = {}

    def read_entries(self) -> list[TaskRow]:
        view = self.panel.view
        if view.backlog:
            return view.backlog.rows
        from cw_tui.tui.screens.plan_tasks import read_plan_tasks

        rows, self._plan_details = read_plan_tasks(view)
        return rows

    def heading(self) -> str:
        view = self.panel.view
        if view.backlog:
            return "Tasks of {file}: {done}/{total} landed".format(file=view.backlog.file.name, **view.backlog.counts)
        caution = ", as the plan is now" if view.is_earlier_run else ""
        return f"Tasks of {view.selected['name']}{caution}" if view.selected else "Tasks"

    def task_id_of(self, entry: TaskRow) -> str:
        return entry.id

    def item_of(self, entry: TaskRow) -> BoardItem:
        return tasks.board_item(entry)

    def read_page(self, entry: TaskRow) -> Page:
        backlog = self.panel.view.backlog
        task = backlog.tasks.get(entry.id) if backlog else None
        details = tasks.details(backlog.tasks, task) if backlog and task else self._plan_details.get(entry.id, [])
        return Page([*tasks.headline(entry), *details])

    def load_page(self, entry: TaskRow, name: str) -> None:
        self.show_page(entry, self.read_page(entry), name)  # it is quick, and a key then costs one frame

    def empty_page(self) -> list[Line]:
        return prose("There are no tasks. Press + to add one.", QUIET)

    def hints(self) -> list[KeyHint]:
        task = self.selected_task
        hints = []
        if self._has_something_to_open:
            hints.append(self.hint("open", "question" if self._needs_owner else "review"))
        if not self.panel.view.is_earlier_run:
            hints.append(self.hint("add_task"))
        if task and can_be_answered(task):
            hints.append(self.hint("answer", "follow-up" if task.state in HAS_LANDED else None))
        if task and can_be_dropped(task):
            hints.append(self.hint("drop"))
        return [*hints, self.hint("switch_form"), self.hint("filter")]

    # The list is the long part here, so these move in it.

    def action_pages(self, pages: int) -> None:
        self.action_select(pages * len(self.board.in_view))

    def action_top(self) -> None:
        self.select(0)

    def action_bottom(self) -> None:
        self.select(len(self.entries))

    def action_switch_form(self) -> None:
        self.board.switch_form()

    async def action_add_task(self) -> None:
        why_not = keys.MAIN["add_task"].why_unavailable(self.panel.view)
        if why_not:
            await self.refuse_box(why_not)
        else:
            await self.open(new_task_prompt(self.panel))

    async def action_answer(self) -> None:
        await self.answer_task()

    async def action_open(self) -> None:
        from cw_tui.tui.screens.inbox import InboxScreen
        from cw_tui.tui.screens.review import ReviewScreen

        backlog = self.panel.view.backlog
        if not (self.selected and self._has_something_to_open):
            self.warn("This task has no work to review.")
        elif backlog and self._needs_owner:
            await self.open(InboxScreen(self.panel, backlog.question_of[self.selected.id].id))
        else:
            await self.open(ReviewScreen(self.panel, self.selected.id))

    @property
    def _needs_owner(self) -> bool:
        view = self.panel.view
        if self.selected is None or view.backlog is None or view.is_earlier_run:
            return False
        return self.selected.id in view.backlog.question_of

    @property
    def _has_something_to_open(self) -> bool:
        row = self.selected
        backlog = self.panel.view.backlog
        if row is None or backlog is None:
            return row is not None and row.group == "finished"
        task = backlog.tasks.get(row.id)
        return self._needs_owner or (task is not None and task.can_be_reviewed)
