"""A worker's card, derived from its assignment and its activity. Nothing in the engine reads it back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from adapters.agents.contract import State
from adapters.text import one_line
from cw_tui.config.paths import OwnFiles
from cw_tui.core.masking.mask import Mask
from cw_tui.core.states.activity import MID_TURN, Activity, activity_at_rest
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.budget import Budget
from cw_tui.engine.output.continue_hint import command_to_continue
from cw_tui.engine.output.journal import SUMMARY_LIMIT
from cw_tui.store import ledger, workers
from cw_tui.store.status import Card

DETAIL_LIMIT = 600
QUESTION_LIMIT = 20_000
UNJUDGED = " The agent has had another turn since, which is not judged: `cw judge`."


class CardWriter:
    """Keeps the stored card, and the budget's clock, in step with what the worker does."""

    def __init__(
        self, assignment: Assignment, files: OwnFiles, budget: Budget, mask: Mask, on_change: Callable[[Activity], None]
    ) -> None:
        self.assignment = assignment
        self._files = files
        self._budget = budget
        self._mask = mask
        self._on_change = on_change
        self._activity: Activity | None = None
        self._alerted_of: str | None = None
        self._written: Card | None = None
        assignment.on_change = self.write

    @property
    def activity(self) -> Activity:
        assignment = self.assignment
        if self._activity:
            return self._activity
        if assignment.state == "set aside" and ledger.open_dispatch(assignment.store, assignment.key):
            return Activity(State.WORKING)  # the turn of a killed engine, which nobody follows
        return activity_at_rest(assignment.state, assignment.ending)

    def follow(self, assignment: Assignment) -> None:
        self.assignment.on_change = lambda: None
        self.assignment = assignment
        assignment.on_change = self.write
        self.clear()

    def show(self, activity: Activity) -> None:
        is_question = activity.state in (State.AWAITING_APPROVAL, State.AWAITING_INPUT)
        limit = QUESTION_LIMIT if is_question else DETAIL_LIMIT
        activity = replace(activity, detail=one_line(self._mask(activity.detail), limit))
        before = self.activity
        self._activity = activity
        self.write()
        if activity.is_work:
            self._alerted_of = None
        is_news = (activity.state, activity.detail) != (before.state, before.detail)
        if is_news and activity.detail:
            self._note(activity)

    def alert(self, activity: Activity) -> None:
        self.show(activity)
        if self._alerted_of != activity.state:
            self.assignment.journal.notify_during_run("needs you", f"{self.activity.detail}\n{activity.advice}")
        self._alerted_of = activity.state

    def clear(self) -> None:
        self._activity = None
        self.write()

    def shortened(self, detail: str) -> str:
        return one_line(self._mask(detail), DETAIL_LIMIT)

    def write(self) -> None:
        assignment = self.assignment
        activity = self.activity
        self._budget.set_working(assignment.worker, is_working=assignment.is_supervised and activity.uses_time)
        card = derive_card(assignment, activity, self._files)
        if card != self._written:
            workers.save_card(assignment.store, assignment.run, assignment.worker, card)
            self._written = card
            self._on_change(activity)

    def _note(self, activity: Activity) -> None:
        kind = "approval" if activity.state == State.AWAITING_APPROVAL else "wait"
        text = activity.detail
        if activity.advice:
            text = f"{one_line(text, SUMMARY_LIMIT // 2)} {activity.advice}"
        self.assignment.journal.note(kind, f"{activity.state}: {text}", until=activity.until)


def derive_card(assignment: Assignment, activity: Activity, files: OwnFiles) -> Card:
    """`paused`, `queued` and `silent` change without the engine, so whoever reads the card fills them in."""
    overview = dict(vars(assignment.overview))
    del overview["has_cost"]
    del overview["has_tokens"]
    del overview["owners_turn"]
    if activity.state not in MID_TURN:
        overview["turn_started_at"] = None
    questions = overview.pop("questions")
    stop = assignment.stop
    is_at_end = activity.state in ("done", "stopped")
    detail = activity.detail
    if activity.state == "done" and assignment.progress.has_turn_after_done:
        detail += UNJUDGED
    card = {
        "name": assignment.worker,
        "assignment": assignment.key,
        **overview,
        "landing_place": assignment.landing_place,
        "state": str(activity.state),
        "detail": detail,
        "advice": activity.advice,
        "until": activity.until,
        "needs_owner": stop.needs_owner if stop and is_at_end else bool(activity.advice),
        "stop_reason": str(stop) if stop else None,
        "goes_on_with": command_to_continue(assignment.store, assignment.run, stop) if stop and is_at_end else None,
        "weakened": questions,
        "round": assignment.progress.round,
        "cost_usd": assignment.known_cost,
        "tokens": assignment.progress.tokens,
        "pause_file": str(files.pause),
        "report_file": assignment.overview.report_file or str(files.report),
        "paused": False,
        "queued": 0,
        "silent": False,
    }
    return cast("Card", card)
