"""The review: the evidence and the agent's summary beside the diff, and from there a merge or a pull request."""

from __future__ import annotations

import asyncio
import re
from functools import partial
from typing import TYPE_CHECKING

from adapters.errors import Problem
from cw_tui.client.backlog.merge_outlook import merge_outlook
from cw_tui.client.look.changes import run_change, task_change
from cw_tui.client.look.patches import Change, patch_of
from cw_tui.client.look.rounds import change_of_round
from cw_tui.client.owners_command import run_owners_command
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.core.units import counted, listed
from cw_tui.tui import keys
from cw_tui.tui.dialogs.base import TextDialog
from cw_tui.tui.dialogs.prompts import Confirmation
from cw_tui.tui.errors import EXPECTED_ERRORS
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render import styled, tasks
from cw_tui.tui.render.diff import file_list, read_diff
from cw_tui.tui.render.styled import QUIET, prose
from cw_tui.tui.screens import review_entries
from cw_tui.tui.screens.deciding_screen import DecidingScreen, can_be_answered, can_be_dropped
from cw_tui.tui.screens.list_screen import Page
from cw_tui.tui.screens.review_entries import ReviewEntry
from widgets.bars import KeyHint
from widgets.board import BoardItem
from widgets.pager import Line

if TYPE_CHECKING:
    from cw_tui.tui.task_feed import TaskSnapshot

_PROGRESS_LINE = re.compile(r"\AVerifying the merge .*\n")


class ReviewScreen(DecidingScreen[ReviewEntry]):
    BINDINGS = keys.bindings(keys.REVIEW)
    OWN_KEYS = keys.REVIEW

    def __init__(self, panel: PanelLink, task: str | None = None) -> None:
        view = panel.view
        agent = view.selected["name"] if view.selected else None
        super().__init__(panel, "Review", tasks.COLUMNS, task and f"#{task}" if view.is_backlog else agent)

    def read_entries(self) -> list[ReviewEntry]:
        view = self.panel.view
        return review_entries.backlog_entries(view.backlog) if view.backlog else review_entries.agent_entries(view)

    def heading(self) -> str:
        backlog = self.panel.view.backlog
        return f"Review of {backlog.record.branch}" if backlog else "Review"

    def task_id_of(self, entry: ReviewEntry) -> str | None:
        return entry.task.id if entry.task else None

    def item_of(self, entry: ReviewEntry) -> BoardItem:
        return entry.item

    def read_page(self, entry: ReviewEntry) -> Page:
        about = self._about(entry)
        try:
            diff = read_diff(asyncio.run(self._patch(entry)).decode(errors="replace"))
        except Problem as problem:
            return Page([*about, *styled.failure(str(problem))])
        return Page([*about, *(file_list(diff) if diff.files else prose("No file has changed.", QUIET))], diff)

    def empty_page(self) -> list[Line]:
        return prose("No round has been judged yet.", QUIET)

    def hints(self) -> list[KeyHint]:
        entry = self.selected
        task = self.selected_task
        hints = []
        if task and task.awaits_review:
            hints.append(self.hint("accept"))
        if self._backlog_to_take:
            hints += [self.hint("merge"), self.hint("pull_request")]
        if task and can_be_answered(task):
            hints.append(self.hint("answer", None if task.state in HAS_LANDED else "answer"))
        if task and can_be_dropped(task):
            hints.append(self.hint("drop"))
        if entry and entry.card and not self.panel.view.is_earlier_run:
            hints.append(self.hint("answer"))
        return hints

    async def show_outcome(self, lines: list[Line]) -> None:
        """A refused merge gives its reasons at length."""
        if len(lines) > 1 and self.is_active:
            self.note.show([])
            await self.app.push_screen(TextDialog(self.heading(), lines))
        else:
            self.note.show(lines)

    def action_accept(self) -> None:
        question = self.selected.question if self.selected else None
        task = self.selected_task
        if not (question and task and task.awaits_review):
            self.warn("No change to a check awaits your review here.")
        elif why_unseen := self.why_unseen:
            self.warn(why_unseen)
        else:
            self.accept_task(question)

    async def action_answer(self) -> None:
        entry = self.selected
        if entry is None or entry.card is None:
            await self.answer_task()
        elif self.panel.view.is_earlier_run:
            await self.refuse_box(keys.MAIN["whip"].why_unavailable(self.panel.view))
        else:
            self.panel.select_agent(entry.card["name"])
            self.leave_for("whip")

    async def action_merge(self) -> None:
        backlog = self._backlog_or_warning()
        if backlog is None:
            return
        held = backlog.labels_to_review
        if len(held) == len(backlog.unmerged):
            self.warn(f"Review {listed(held, 5, ', ')} first: y accepts a task, and x drops it.")
            return
        try:
            target = (await merge_outlook(self.panel.project)).target
        except EXPECTED_ERRORS as error:
            self.note.show(self.failure(error))
            return
        explanation = f"cw verifies the result, moves {target}, and ticks the tasks."
        if held:
            explanation += f" It leaves out {listed(held, 5, ', ')}, for your review, and all that needs it."
        what = "the rest" if held else counted(len(backlog.unmerged), "task")
        question = Confirmation(f"Merge {what} from {backlog.record.branch} into {target}?", explanation, "merge")
        command = ["merge", "--ready"] if held else ["merge"]
        await self.confirm(question, partial(self._run, "Verifying and merging", command, backlog, target))

    async def action_pull_request(self) -> None:
        backlog = self._backlog_or_warning()
        if backlog is None:
            return
        explanation = (
            f"cw pushes {backlog.record.branch} to your remote, and opens or updates its pull request. "
            "The text has the tasks and their evidence, and nothing of the conversations."
        )
        question = Confirmation("Open a pull request?", explanation, "push and open it")
        await self.confirm(question, partial(self._run, "Pushing", ["pr"], backlog))

    @property
    def _backlog_to_take(self) -> TaskSnapshot | None:
        backlog = self.panel.view.backlog
        return backlog if backlog and backlog.is_latest_backlog and backlog.unmerged else None

    def _backlog_or_warning(self) -> TaskSnapshot | None:
        backlog = self.panel.view.backlog
        if self.why_busy:
            self.warn(self.why_busy)
            return None
        if backlog is None:
            self.warn("Only a backlog lands on a branch. The report says where this run's work is.")
        elif not backlog.is_latest_backlog:
            self.warn("A later backlog run has taken over. Merge from there.")
        elif not backlog.unmerged:
            self.warn("No landed task is left to merge.")
        return self._backlog_to_take

    def _run(self, progress_text: str, command: list[str], shown: TaskSnapshot, target: str = "") -> None:
        project = self.panel.project
        now = self._backlog_to_take

        def run() -> str:
            is_other_target = target and asyncio.run(merge_outlook(project)).target != target
            if now is None or _commits_to_take(now) != _commits_to_take(shown) or is_other_target:
                raise Problem("The branches have changed since the question, so nothing is done. Look again.")
            printed = run_owners_command(project, *command)
            return _PROGRESS_LINE.sub("", printed)

        self.start_job(progress_text, run)

    def _about(self, entry: ReviewEntry) -> list[Line]:
        view = self.panel.view
        if entry.task:
            return review_entries.about_task(entry.task, entry.question)
        if entry.card and entry.round:
            return review_entries.about_rounds(entry.card, entry.round, is_whole=entry.is_whole)
        if view.backlog is None:
            return []
        try:
            outlook = asyncio.run(merge_outlook(view.project)) if self._backlog_to_take else None
        except Problem as problem:
            return [*styled.warning(str(problem)), *review_entries.about_backlog(view.backlog, None)]
        return review_entries.about_backlog(view.backlog, outlook)

    async def _patch(self, entry: ReviewEntry) -> bytes:
        return await patch_of(await self._change(entry), with_binary_files=False)

    async def _change(self, entry: ReviewEntry) -> Change:
        project = self.panel.project
        run = self.panel.view.status["run"] or 0
        if entry.task:
            return await task_change(project, run, entry.task.id)
        if entry.card and entry.round and not entry.is_whole:
            return change_of_round(project, run, entry.card, entry.round["number"])
        return await run_change(project, run, entry.card["name"] if entry.card else None)


def _commits_to_take(backlog: TaskSnapshot) -> list[tuple[str, str | None]]:
    return [(task.fingerprint, task.commit) for task in backlog.unmerged]
