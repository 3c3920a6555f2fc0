"""The keys that change a run or open a screen. Each opens its dialog, or calls the client and shows the reply.

Dialogs and client calls are imported when their key is pressed, which keeps the first paint fast.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.screen import Screen

from adapters.errors import Problem
from cw_tui.core.judging.doubts import REFUSAL
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.store import ledger
from cw_tui.store.status import Card
from cw_tui.tui.errors import EXPECTED_ERRORS, error_message
from cw_tui.tui.feed import StatusFeed
from cw_tui.tui.main_screen.message_bar import MessageBar
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render import styled
from cw_tui.tui.view_state import ViewState

if TYPE_CHECKING:
    from cw_tui.tui.dialogs.base import Dialog
    from cw_tui.tui.dialogs.whip import QueuedWhip


class RunActions:
    def __init__(
        self,
        screen: Screen[None],
        feed: StatusFeed,
        messages: MessageBar,
        current_view: Callable[[], ViewState],
        select_agent: Callable[[str], None],
    ) -> None:
        self._screen = screen
        self._feed = feed
        self._project = feed.project
        self._messages = messages
        self._current_view = current_view
        self._undelivered_whips: list[str] = []
        self._whip_draft = ""
        self._panel = PanelLink(feed, current_view, select_agent, messages.show_until_next_key)

    @classmethod
    def handles(cls, action: str) -> bool:
        return hasattr(cls, f"action_{action}")

    async def run(self, action: str) -> None:
        """Calls `action_<action>`, and opens the dialog if it returns one."""
        try:
            dialog = getattr(self, f"action_{action}")()
            if dialog:
                await self._open(dialog)
        except EXPECTED_ERRORS as error:
            self._show_error(error)

    def action_inbox(self) -> Dialog:
        from cw_tui.tui.screens.inbox import InboxScreen

        return InboxScreen(self._panel)

    def action_tasks(self) -> Dialog:
        from cw_tui.tui.screens.task_board import TaskBoard

        return TaskBoard(self._panel)

    def action_review(self) -> Dialog:
        from cw_tui.tui.screens.review import ReviewScreen

        return ReviewScreen(self._panel)

    def action_runs(self) -> Dialog:
        from cw_tui.tui.screens.runs import RunList

        return RunList(self._panel)

    def action_add_task(self) -> Dialog:
        from cw_tui.tui.dialogs.task_dialogs import new_task_prompt

        return new_task_prompt(self._panel)

    # Pausing only touches a file. It does not run in a thread, since `p` then `r` must happen in that order.

    def action_pause(self) -> None:
        self._pause(self._selected["name"])

    def action_resume(self) -> None:
        self._resume(self._selected["name"])

    def action_pause_all(self) -> None:
        self._pause(None)

    def action_resume_all(self) -> None:
        self._resume(None)

    def action_whip(self, *, to_all: bool = False) -> Dialog:
        from cw_tui.tui.dialogs.whip import WhipBox

        return WhipBox(self._view, self._whip_draft, self._keep_draft, self._queue_whip, to_all=to_all)

    def action_whip_all(self) -> Dialog:
        return self.action_whip(to_all=True)

    def action_continue_run(self) -> None:
        is_whole_run = self._view.engine_died or (self._view.is_backlog and not self._view.is_running)
        self._continue_run(None if is_whole_run else self._selected["name"])

    def action_accept(self) -> Dialog:
        from cw_tui.tui.dialogs.questions import AcceptQuestion

        if self._view.is_backlog:
            return self.action_inbox()
        return AcceptQuestion(self._view, self._selected)

    def action_refuse(self) -> Dialog:
        """It has no key of its own: the accept dialog leads here."""
        from cw_tui.tui.dialogs.whip import WhipBox

        return WhipBox(self._view, REFUSAL, keep_draft=lambda text: None, queue_whip=self._queue_whip, to_all=False)

    def action_decide(self) -> Dialog:
        from cw_tui.tui.dialogs.questions import JudgeQuestion

        return JudgeQuestion(self._view, self._selected)

    def action_budget(self) -> Dialog:
        from cw_tui.tui.dialogs.budget import BudgetForm

        return BudgetForm(self._view)

    def action_edit_plan(self) -> Dialog:
        from cw_tui.tui.dialogs.plan_editor import plan_editor_for

        return plan_editor_for(self._view)

    def action_new_run(self) -> Dialog:
        from cw_tui.tui.dialogs.start import StartForm

        return StartForm(self._view)

    def action_initialise(self) -> None:
        from cw_tui.client.start.scaffold import initialise

        self._show_reply("\n".join(initialise(self._project.root)))
        self._feed.reload()

    def action_go_to_pane(self) -> None:
        from cw_tui.tui.main_screen.tmux_pane import go_to_pane

        assert self._selected["pane"]  # else the key is unavailable
        socket, pane = self._selected["pane"]
        self._show_reply(go_to_pane(self._screen.app, socket, pane))

    def action_stop(self) -> Dialog:
        from cw_tui.tui.dialogs.questions import StopQuestion

        return StopQuestion(self._view)

    def report_deliveries(self) -> None:
        """Says what has become of the whips that were queued from this panel."""
        store = self._feed.store
        if not store or self._feed.error:
            return
        waiting = []
        blocked = []
        delivered = []
        for dispatch in self._undelivered_whips:
            entry = ledger.get(store, dispatch)
            if not entry:
                continue
            if entry["status"] in ("queued", "pending"):
                waiting.append(dispatch)
            elif entry["status"] == "blocked":
                blocked.append(f"{entry['agent']} ({entry['error']})")
            else:
                delivered.append(entry["agent"])
        self._undelivered_whips = waiting
        if blocked:
            self._messages.show_until_next_key(styled.failure(f"Your whip was not delivered to {listed(blocked, 3)}."))
        elif delivered:
            self._show_reply(f"Your whip was delivered to {listed(delivered, 5, ', ')}.")

    @property
    def _view(self) -> ViewState:
        return self._current_view()

    @property
    def _selected(self) -> Card:
        card = self._view.selected
        assert card  # else the key is unavailable
        return card

    async def _open(self, dialog: Dialog) -> None:
        async def on_close(reply: str | None) -> None:
            if reply:
                self._feed.reload()  # the next key must see the state that the reply describes
                self._show_reply(reply)
            if dialog.next_action and self._view.selected:
                await self.run(dialog.next_action)

        await self._screen.app.push_screen(dialog, on_close)

    def _pause(self, agent: str | None) -> None:
        from cw_tui.client.steer import pausing

        self._show_reply(pausing.pause(self._project, agent))
        self._feed.reload()

    def _resume(self, agent: str | None) -> None:
        from cw_tui.client.steer import pausing

        self._show_reply(pausing.resume(self._project, agent))
        self._feed.reload()

    def _keep_draft(self, text: str) -> None:
        self._whip_draft = text

    def _queue_whip(self, text: str, agent: str | None) -> QueuedWhip:
        from cw_tui.client.steer.control import queue_whip
        from cw_tui.tui.dialogs.budget import spent_limit_of
        from cw_tui.tui.dialogs.whip import QueuedWhip

        view = self._view
        names = [agent] if agent else _agents_with_work_left(view)
        cards = [card for card in view.cards if card["name"] in names]
        if not cards or any(map(view.lacks_a_task, cards)):
            raise Problem("There is no task to whip on now. T, then w, speaks to a parked or landed one.")
        is_out_of_budget = all(spent_limit_of(view, card) for card in cards)
        entries = queue_whip(self._project, text, names)
        self._undelivered_whips += [entry["id"] for entry in entries]

        queued = f"Queued for {listed(names, 5, ', ')}."
        if is_out_of_budget:
            return QueuedWhip(f"{queued} It goes first after you raise the budget with b.", next_action="budget")
        if not view.is_running:
            self._continue_run(agent)
        return QueuedWhip(f"{queued} It goes first {_when_whip_goes_out(view, cards)}.")

    def _continue_run(self, agent: str | None) -> None:
        from cw_tui.client.backlog.next_night import start_next_night
        from cw_tui.client.steer.control import continue_agent

        if self._view.has_tasks_after_done:
            call = partial(start_next_night, self._project)
        else:
            call = partial(continue_agent, self._project, agent)

        async def continue_in_thread() -> None:
            try:
                self._show_reply(await asyncio.to_thread(call))
            except EXPECTED_ERRORS as error:
                self._show_error(error)

        self._messages.show_until_next_key(styled.pending("Continuing"))
        self._screen.run_worker(continue_in_thread())

    def _show_reply(self, reply: str) -> None:
        if reply:
            self._messages.show_briefly(styled.success(reply))

    def _show_error(self, error: Exception) -> None:
        self._messages.show_until_next_key(styled.failure(error_message(error, self._project)))


def _agents_with_work_left(view: ViewState) -> list[str]:
    """All agents, if all are done. In a backlog, only those with a task."""
    if view.is_backlog:
        return [card["name"] for card in view.cards if not view.lacks_a_task(card)]
    not_done = [card for card in view.cards if card["stop_reason"] != Stop.DONE]
    return [card["name"] for card in not_done or view.cards]


def _when_whip_goes_out(view: ViewState, cards: list[Card]) -> str:
    if view.is_running and all(card["state"] == "awaiting-decision" for card in cards):
        return "after you decide with d"
    if any(card["paused"] for card in cards):
        return "after you resume"
    return "at the next stop"
