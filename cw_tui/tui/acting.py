"""The keys that change a run. Each opens its dialog, or calls the client and shows the reply."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.store import ledger
from cw_tui.store.status import Card
from cw_tui.tui.faults import FAULTS, explained
from cw_tui.tui.looks import words

if TYPE_CHECKING:
    from cw_tui.tui.cockpit import Cockpit
    from cw_tui.tui.dialogs.base import Dialog

REFUSAL = "I do not accept that change. Put the plan and the checks back as they were, and make the work pass them."


class Acting:
    def __init__(self, cockpit: Cockpit) -> None:
        self._cockpit = cockpit
        self._project = cockpit.feed.project
        self._undelivered: list[str] = []
        self._draft = ""

    async def do(self, action: str) -> None:
        try:
            if dialog := getattr(self, action)():
                await self._cockpit.app.push_screen(dialog, partial(self._closed, dialog))
        except FAULTS as fault:
            self._fail(fault)

    def pause(self) -> None:
        self._hold(self._card["name"], paused=True)

    def resume(self) -> None:
        self._hold(self._card["name"], paused=False)

    def pause_all(self) -> None:
        self._hold(None, paused=True)

    def resume_all(self) -> None:
        self._hold(None, paused=False)

    def whip(self, *, to_all: bool = False) -> Dialog:
        from cw_tui.tui.dialogs.whip import WhipBox

        return WhipBox(self._cockpit.scene, self._draft, self._keep_draft, self._send, to_all=to_all)

    def whip_all(self) -> Dialog:
        return self.whip(to_all=True)

    def carry_on(self) -> None:
        self._carry_on(None if self._cockpit.scene.engine_died else self._card["name"])

    def accept(self) -> Dialog:
        from cw_tui.tui.dialogs.questions import AcceptQuestion

        return AcceptQuestion(self._cockpit.scene, self._card)

    def refuse(self) -> Dialog:
        from cw_tui.tui.dialogs.whip import WhipBox

        return WhipBox(self._cockpit.scene, REFUSAL, lambda text: None, self._send, to_all=False)

    def decide(self) -> Dialog:
        from cw_tui.tui.dialogs.questions import Decision

        return Decision(self._cockpit.scene, self._card)

    def stop(self) -> Dialog:
        from cw_tui.tui.dialogs.questions import StopQuestion

        return StopQuestion(self._cockpit.scene)

    def budget(self) -> Dialog:
        from cw_tui.tui.dialogs.budget import BudgetForm

        return BudgetForm(self._cockpit.scene)

    def edit_plan(self) -> Dialog:
        from cw_tui.tui.dialogs.editor import editor_for

        return editor_for(self._cockpit.scene)

    def new_run(self) -> Dialog:
        from cw_tui.tui.dialogs.start import StartForm

        return StartForm(self._cockpit.scene)

    def initialise(self) -> None:
        from cw_tui.client.scaffold import initialise

        self._tell("\n".join(initialise(self._project.root)))
        self._cockpit.feed.reload()

    def go_to_pane(self) -> None:
        from cw_tui.tui.pane import go_to_pane

        self._tell(go_to_pane(self._cockpit.app, *self._card["pane"] or ()))

    def report_deliveries(self) -> None:
        store = self._cockpit.feed.store
        if not store or self._cockpit.feed.trouble:
            return
        entries = [entry for dispatch in self._undelivered if (entry := ledger.get(store, dispatch))]
        self._undelivered = [entry["id"] for entry in entries if entry["status"] in ("queued", "pending")]
        settled = [entry for entry in entries if entry["id"] not in self._undelivered]
        if blocked := [f"{entry['agent']} ({entry['error']})" for entry in settled if entry["status"] == "blocked"]:
            self._cockpit.say(words.failure(f"Your whip was not delivered to {listed(blocked, 3)}."), lasting=True)
        elif settled:
            self._tell(f"Your whip was delivered to {listed([entry['agent'] for entry in settled], 5, ', ')}.")

    @property
    def _card(self) -> Card:
        assert self._cockpit.scene.card  # else the key was refused
        return self._cockpit.scene.card

    async def _closed(self, dialog: Dialog, reply: str | None) -> None:
        if reply:  # the next key must meet the state that the reply tells of
            self._cockpit.feed.reload()
        self._tell(reply)
        if dialog.leads_to and self._cockpit.scene.card:
            await self.do(dialog.leads_to)

    def _hold(self, agent: str | None, *, paused: bool) -> None:
        """Not in a thread: it only touches a file, and `p` then `r` must happen in that order."""
        from cw_tui.client import pausing

        self._tell((pausing.pause if paused else pausing.resume)(self._project, agent))
        self._cockpit.feed.reload()

    def _keep_draft(self, text: str) -> None:
        self._draft = text

    def _send(self, text: str, agent: str | None) -> tuple[str, str | None]:
        """Returns the reply, and the action that the whip still waits for."""
        from cw_tui.client.control import queue_whip
        from cw_tui.tui.dialogs.budget import spent_limit

        scene = self._cockpit.scene
        unfinished = [card for card in scene.cards if card["stop_reason"] != Stop.DONE] or scene.cards
        names = [agent] if agent else [card["name"] for card in unfinished]
        chosen = [card for card in scene.cards if card["name"] in names]
        is_spent = all(spent_limit(scene, card) for card in chosen)
        self._undelivered += [entry["id"] for entry in queue_whip(self._project, text, names)]
        when = "after you resume" if any(card["paused"] for card in chosen) else "at the next stop"
        if is_spent:
            when = "after you raise the budget with b"
        elif scene.running and all(card["state"] == "awaiting-decision" for card in chosen):
            when = "after you decide with d"
        elif not scene.running:
            self._carry_on(agent)
        return f"Queued for {listed(names, 5, ', ')}. It goes first {when}.", "budget" if is_spent else None

    def _carry_on(self, agent: str | None) -> None:
        from cw_tui.client.control import carry_on

        self._cockpit.say(words.pending("Going on"), lasting=True)
        self._cockpit.run_worker(self._in_thread(partial(carry_on, self._project, agent)))

    async def _in_thread(self, call: Callable[[], str]) -> None:
        try:
            self._tell(await asyncio.to_thread(call))
        except FAULTS as fault:
            self._fail(fault)

    def _tell(self, reply: str | None) -> None:
        if reply:
            self._cockpit.say(words.success(reply))

    def _fail(self, fault: Exception) -> None:
        self._cockpit.say(words.failure(explained(fault, self._project)), lasting=True)
