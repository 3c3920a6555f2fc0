"""The inbox: all that waits for the owner, each question beside its diff, and the keys that settle it."""

from __future__ import annotations

import asyncio
from functools import partial

from rich.text import Text

from cw_tui.client.backlog.changes import change_of_task
from cw_tui.client.backlog.inbox import read_inbox
from cw_tui.client.backlog.view import require_backlog
from cw_tui.client.look.patches import patch_of
from cw_tui.client.steer import control
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.judging.doubts import REFUSAL
from cw_tui.engine.output.inbox_items import WATCH, Action, InboxItem
from cw_tui.store.status import Card
from cw_tui.tui import keys
from cw_tui.tui.dialogs.budget import spent_limit_of
from cw_tui.tui.dialogs.prompts import Prompt
from cw_tui.tui.panel_link import PanelLink
from cw_tui.tui.render import brief, styled
from cw_tui.tui.render.diff import read_diff
from cw_tui.tui.render.key_words import with_keys
from cw_tui.tui.render.styled import ALERT, BLANK, QUIET, inline, prose
from cw_tui.tui.screens.deciding_screen import DecidingScreen
from cw_tui.tui.screens.list_screen import Page
from cw_tui.tui.screens.review import ReviewScreen
from cw_tui.tui.task_rows import need_of
from widgets.bars import KeyHint
from widgets.board import BoardItem, Column
from widgets.pager import Line

COLUMNS = (Column("who", 22, rank=0), Column("task", 60, rank=1, max_share=0.3), Column("state", 9, rank=0))
ACTIONS_BY_COMMAND = {
    "accept": "accept",
    "answer": "answer",
    "drop": "drop",
    "run": "continue_run",
    "poke": "continue_run",
}


class InboxScreen(DecidingScreen[InboxItem]):
    BINDINGS = keys.bindings(keys.INBOX)
    OWN_KEYS = keys.INBOX

    def __init__(self, panel: PanelLink, task: str | None = None) -> None:
        super().__init__(panel, "Inbox", COLUMNS, task and f"#{task}")

    def read_entries(self) -> list[InboxItem]:
        return asyncio.run(read_inbox(self.panel.project)).items

    def heading(self) -> str:
        return f"Inbox: {len(self.entries)} waiting" if self.entries else "Inbox"

    def task_id_of(self, entry: InboxItem) -> str | None:
        return entry.id if entry.tasks and _is_settled_here(entry) else None

    def item_of(self, entry: InboxItem) -> BoardItem:
        name = f"#{entry.id}" if entry.tasks else entry.id
        cells = [Text.assemble(("▲ ", ALERT), inline(name, "bold")), inline(entry.title), Text(need_of(entry), ALERT)]
        unique_name = name if _is_settled_here(entry) else f"{name} {entry.title}"
        return BoardItem(unique_name, cells, inline(brief.news(entry.gist)))

    def read_page(self, entry: InboxItem) -> Page:
        title = f"{entry.subject}: {entry.title}" if entry.title else entry.subject
        choices = Line(styled.dotted(*map(self._choice, entry.actions)))
        cause = with_keys(entry.cause, self.panel.view).replace("[a]", "[y]")  # here that key accepts
        question = entry.question.replace(entry.cause, cause, 1)
        text = [styled.heading(title), *prose(question), BLANK, choices]
        return Page(text, read_diff(entry.diff or self._kept_work(entry)))

    def empty_page(self) -> list[Line]:
        view = self.panel.view
        summary = prose(view.backlog.summary, QUIET) if view.backlog else []
        if view.engine_died:
            return [*styled.warning("No question waits, but the engine is not running."), *summary]
        if view.backlog and view.run_needs_owner and view.backlog.record.cause:
            return [*styled.warning(f"No question waits, but the run has ended. {view.backlog.record.cause}"), *summary]
        return [*styled.success("Nothing waits for you."), *summary]

    def hints(self) -> list[KeyHint]:
        item = self.selected
        offered = _offered_actions(item) if item else set()
        if item and item.changes and "answer" in offered:
            offered.add("refuse")
        if self._run_can_continue:
            offered.add("continue_run")
        hints = [key.hint() for key in keys.INBOX if key.action in offered]
        if item is None:
            return [*hints, self.hint("open", "review")] if self.panel.view.is_judged else hints
        return [*hints, self.hint("open", "review" if item.tasks else f"go to {inline(item.id).plain}")]

    async def action_answer(self) -> None:
        await self._answer(is_refusal=False)

    async def action_refuse(self) -> None:
        if self.selected and not self.selected.changes:
            await self.refuse_box("There is no change to refuse here. w answers.")
        else:
            await self._answer(is_refusal=True)

    def action_accept(self) -> None:
        item = self.selected
        why_not = self._why_not("accept") or self.why_unseen
        if item is None or why_not:
            self.warn(why_not)
        elif item.tasks:
            self.accept_task(item)
        else:
            accept = partial(control.accept_as_shown, self.panel.project, item.id, list(item.changes), item.diff)
            self.start_job("Accepting", accept)

    def action_continue_run(self) -> None:
        card = self._selected_card
        if card and card["stop_reason"] in BUDGET_STOPS:
            self._go_to_agent(card, "budget")
        elif card and card["stop_reason"]:
            self.start_job("Continuing", partial(control.continue_agent, self.panel.project, card["name"]))
        elif self._run_can_continue:
            self.leave_for("budget" if self.panel.view.status["stop_reason"] in BUDGET_STOPS else "continue_run")
        else:
            self.warn("There is nothing to continue.")

    async def action_open(self) -> None:
        card = self._selected_card
        if card:
            self._go_to_agent(card, "decide" if card["state"] == "awaiting-decision" else None)
        elif self.panel.view.is_judged:
            task = self.selected_task
            await self.open(ReviewScreen(self.panel, task.id if task else None))

    @property
    def _selected_card(self) -> Card | None:
        item = self.selected
        if item is None or item.tasks:
            return None
        return next((card for card in self.panel.view.cards if card["name"] == item.id), None)

    @property
    def _run_can_continue(self) -> bool:
        view = self.panel.view
        if view.backlog is None or view.is_running:
            return view.engine_died
        return view.engine_died or view.backlog.has_work_for_an_engine or bool(view.backlog.record.cause)

    def _go_to_agent(self, card: Card, action: str | None) -> None:
        self.panel.select_agent(card["name"])
        self.leave_for(action)

    def _why_not(self, action: str) -> str:
        if self.selected is None or action not in _offered_actions(self.selected):
            return f"There is nothing to {action} here."
        return self.why_busy

    async def _answer(self, *, is_refusal: bool) -> None:
        item = self.selected
        card = self._selected_card
        why_not = self._why_not("answer")
        if item is None or why_not:
            await self.refuse_box(why_not)
        elif card:
            send = partial(self._answer_agent, card)
            title = f"Refuse the change of {item.id}" if is_refusal else f"Answer {item.id}"
            await self.open(Prompt(self.panel, title, send, text=REFUSAL if is_refusal else ""))
        else:
            await self.answer_task(is_refusal=is_refusal)

    def _answer_agent(self, card: Card, text: str) -> str:
        name = card["name"]
        view = self.panel.view
        control.queue_whip(view.project, text, [name])
        if spent_limit_of(view, card):
            return f"Your answer is queued for {name}. It goes first after you raise the budget with b."
        if not view.is_running:
            control.continue_agent(view.project, name)
        return f"Your answer is queued for {name}, and goes before any other whip."

    def _kept_work(self, item: InboxItem) -> str:
        """Accepting a parked task lands this."""
        backlog = self.panel.view.backlog
        task = backlog.tasks.get(item.id) if backlog and self.task_id_of(item) else None
        if task is None or not task.has_work:
            return ""

        async def read() -> bytes:
            change = await change_of_task(await require_backlog(self.panel.project), item.id)
            return await patch_of(change, with_binary_files=False)

        return asyncio.run(read()).decode(errors="replace")

    def _choice(self, action: Action) -> Text:
        key_action = _key_action(action)
        if action == WATCH:
            return self.hint("open", "goes to the agent").text()
        if key_action is None:
            return inline(f"`{action.command}` {action.effect}")
        return self.hint(key_action, action.effect.partition(" (`cw")[0]).text()


def _key_action(action: Action) -> str | None:
    return ACTIONS_BY_COMMAND.get(action.command.split()[1])


def _offered_actions(item: InboxItem) -> set[str]:
    return {key_action for key_action in map(_key_action, item.actions) if key_action}


def _is_settled_here(item: InboxItem) -> bool:
    """A task of another list is settled once that list is the latest again."""
    return not item.tasks or bool(_offered_actions(item))
