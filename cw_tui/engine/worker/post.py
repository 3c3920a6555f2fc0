"""One agent's place in a run: its settings, what is remembered about it, and its card."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path
from typing import Any, cast

from adapters.agents.contract import State
from adapters.text import one_line
from adapters.waiting import until_set
from cw_tui.config.paths import agent_files
from cw_tui.core.guards import Limits
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.output.journal import SUMMARY_LIMIT
from cw_tui.engine.run.resume_hint import command_to_go_on
from cw_tui.engine.run.shared import Shared
from cw_tui.engine.workspace.workplace import Workplace
from cw_tui.store.runs import load_agent, save_agent
from cw_tui.store.status import Card, Phase

DETAIL_LIMIT = 600


class Ended(Exception):
    """Ends one agent's supervision."""

    def __init__(self, stop: Stop, detail: str, advice: str = "") -> None:
        super().__init__(detail)
        self.stop, self.detail, self.advice = stop, detail, advice or stop.advice


class Post:
    def __init__(self, shared: Shared, position: int) -> None:
        self.shared, self.position = shared, position
        self.settings = settings = shared.loaded.agents[position]
        self.name = settings.name
        self.files = agent_files(shared.project.root, shared.loaded, settings)
        self.workplace = Workplace((shared.project.root / settings.cwd).resolve())
        self.state_dir = shared.project.agent_dir(self.name)
        self.progress = Progress.load(shared.store, shared.run, self.name)
        self.card = self._blank_card()
        self.card.update(load_agent(shared.store, shared.run, self.name, "card"))
        self.card["pause_file"] = str(self.files.pause)
        self.card["report_file"] = self.card["report_file"] or str(self.files.report)
        self.supervised = False
        """False while it only takes errands: before and after the plan."""
        self.seen_working = self.is_parked = False
        self.was_paused = self.paused
        """As last recorded."""
        self.plan_edits = 0
        """Since it last stopped."""
        self.woken = asyncio.Event()
        self._alerted = ""
        self._spent_blindly = False

    @property
    def cwd(self) -> Path:
        return self.workplace.cwd

    @property
    def paused(self) -> bool:
        return os.path.exists(self.shared.files.pause) or os.path.exists(self.files.pause)

    @property
    def own_limits(self) -> Limits:
        return Limits(**cast("dict[str, Any]", self.shared.loaded.own_limits(self.position)))

    @property
    def has_cost_cap(self) -> bool:
        return any(limits.max_cost_usd is not None for limits in (self.shared.budget.limits, self.own_limits))

    def wake(self) -> None:
        self.woken.set()

    async def rest(self, seconds: float | None = None) -> None:
        """Until something happens, or for so long."""
        await until_set(self.woken, seconds)
        self.woken.clear()

    def save(self) -> None:
        save_agent(self.shared.store, self.shared.run, self.name, "progress", self.progress.model_dump(mode="json"))

    def show(self, **fields: Any) -> None:
        if any(cast("dict[str, Any]", self.card)[key] != value for key, value in fields.items()):
            self.card.update(cast("Card", fields))
            with self.shared.store.transaction(durable=False):
                save_agent(self.shared.store, self.shared.run, self.name, "card", self.card)
            self.shared.copies.touch(self.name)

    def enter(
        self,
        state: State | Phase,
        detail: str = "",
        *,
        until: float | None = None,
        advice: str = "",
        counts: bool = True,
    ) -> None:
        """Shows a state. With `advice` it needs the owner; without `counts` the wall clock rests."""
        detail = one_line(self.shared.redact(detail), DETAIL_LIMIT)
        is_news = (state, detail) != (self.card["state"], self.card["detail"])
        self.is_parked = not counts
        self.shared.budget.set_working(self.name, counts and self.supervised)
        self.show(
            state=str(state), detail=detail, until=until, advice=advice, goes_on_with=None, needs_owner=bool(advice)
        )
        if is_news and detail and state not in ("done", "stopped"):
            summary = f"{state}: {one_line(detail, SUMMARY_LIMIT // 2)} {advice}" if advice else f"{state}: {detail}"
            self.note("approval" if state == State.AWAITING_APPROVAL else "wait", summary, until=until)
        if state in (State.WORKING, "verifying"):
            self._alerted = ""
            self.seen_working |= state == State.WORKING
        else:
            self.shared.changed.set()

    def alert(self, state: State | Phase, detail: str, advice: str, *, counts: bool = True) -> None:
        """A state that needs the owner, who is told once."""
        self.enter(state, detail, advice=advice, counts=counts)
        if self._alerted != state and not self.settings.notify.only_on_end:
            title = f"cw: {self.name} in {self.shared.project.name} needs you"
            self.shared.journal.notify(self.settings.notify, title, f"{self.card['detail']}\n{advice}")
        self._alerted = state

    def conclude(self, ended: Ended) -> None:
        command = command_to_go_on(self.shared.store, self.shared.run, ended.stop)
        self._spent_blindly = False
        with self.shared.store.transaction():
            self.save()
            self.enter("done" if ended.stop is Stop.DONE else "stopped", ended.detail, counts=False)
            self.show(stop_reason=str(ended.stop), needs_owner=ended.stop.needs_owner)
            self.show(advice=ended.advice, goes_on_with=command)
            if ended.stop.needs_owner:
                self.note("error" if ended.stop is Stop.ERROR else "guard", ended.detail, reason=ended.stop)
            if self.shared.loaded.several:
                self.note("stop", f"{ended.stop}: {ended.detail}", reason=ended.stop, exit_code=ended.stop.exit_code)

    def note(self, kind: str, summary: str, **data: object) -> None:
        self.shared.journal.record(self.name, kind, summary, **data)

    def spend(self, cost_usd: float | None, tokens: int = 0) -> None:
        """None is a cost that is not known."""
        progress = self.progress
        progress.tokens += tokens
        progress.cost_usd += cost_usd or 0
        progress.cost_unknown |= cost_usd is None
        self._spent_blindly |= cost_usd is None
        with self.shared.store.transaction():
            self.shared.budget.book(cost_usd=cost_usd or 0)
            self.save()
            self.show(cost_usd=None if progress.cost_unknown else round(progress.cost_usd, 6), tokens=progress.tokens)

    def limit_reached(self) -> tuple[Stop, str] | None:
        budget, progress = self.shared.budget, self.progress
        if self._spent_blindly and self.has_cost_cap:
            return Stop.MAX_COST, "A cost was not reported, so the cap can no longer be kept. Set [prices]."
        return budget.reached() or self.own_limits.reached(progress.round, budget.seconds, progress.cost_usd)

    def out_of_time(self) -> bool:
        budget = self.shared.budget
        return self.supervised and any(
            limits.out_of_time(budget.seconds) for limits in (budget.limits, self.own_limits)
        )

    def _blank_card(self) -> Card:
        return {
            "name": self.name,
            "adapter": self.settings.adapter,
            "channel": self.settings.channel,
            "session": None,
            "cwd": str(self.cwd),
            "branch": None,
            "plan": None,
            "title": "",
            "state": "starting",
            "detail": "",
            "advice": "",
            "goes_on_with": None,
            "needs_owner": False,
            "until": None,
            "paused": False,
            "stop_reason": None,
            "round": 0,
            "tasks": {"done": 0, "total": 0},
            "verdict": None,
            "evidence": None,
            "weakened": [],
            "verify": [],
            "last_whip": None,
            "gist": "",
            "queued": 0,
            "cost_usd": None,
            "tokens": 0,
            "active_at": None,
            "silent": False,
            "output": None,
            "pane": None,
            "process": None,
            "pause_file": "",
            "report_file": "",
        }
