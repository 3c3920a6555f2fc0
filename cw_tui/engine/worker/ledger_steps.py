"""Taking an assignment's dispatches through their table. Each step is one transaction with its effects."""

from __future__ import annotations

import time
from collections.abc import Callable

from adapters.agents.contract import Observation, State
from adapters.text import one_line
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.judging.verdict import SELF_CHECK, Verdict
from cw_tui.core.masking.mask import Mask
from cw_tui.core.mentions import request_in
from cw_tui.core.states.dispatch import (
    FROM_THE_JUDGE,
    IN_FLIGHT,
    WITHDRAWN,
    DispatchEffect,
    DispatchError,
    DispatchEvent,
    DispatchKind,
)
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.progress import Hold
from cw_tui.store import history, ledger
from cw_tui.store.ledger import Entry

ANSWER_LIMIT = 100_000
TOO_LATE = DispatchError("failed", "The conversation went on before the answer was read.")


class LedgerSteps:
    def __init__(self, assignment: Assignment, mask: Mask) -> None:
        self._assignment = assignment
        self._store = assignment.store
        self._mask = mask
        self._effects: dict[DispatchEffect, Callable[[Entry], None]] = {
            "charge round": self._charge_round,
            "refund round": self._refund_round,
            "announce": self._announce,
            "count attempt": self._count_attempt,
            "count turn": self._count_turn,
        }
        self.keeps_mentions_waiting: Callable[[], bool] = lambda: False
        self.open = ledger.open_dispatch(self._store, assignment.key)
        """The dispatch that is booked and not finished."""
        self.latest = self.open or self._last_booked()

    @property
    def running(self) -> Entry | None:
        return self.open if self.open and self.open["status"] == "running" else None

    def first_queued(self, kind: DispatchKind) -> Entry | None:
        queued = ledger.queued(self._store, self._assignment.worker)
        return next((entry for entry in queued if entry["kind"] == kind), None)

    def next_mention(self) -> Entry | None:
        """Mentions have a budget of their own, and share only the limits on usage."""
        entry = self.first_queued("mention")
        limit = self._assignment.spending.shared_usage_limit_reached()
        while entry and limit:
            self._refuse(entry, f"{limit.stop.meaning} Raise guard.{limit.setting}.")
            entry = self.first_queued("mention")
        return None if entry and self.keeps_mentions_waiting() else entry

    def book_whip(self, kind: DispatchKind, text: str, verdict: Verdict) -> None:
        progress = self._assignment.progress
        progress.is_self_check = SELF_CHECK in verdict.asks
        progress.trail.asked = sorted({*progress.trail.asked, *verdict.asks} - {SELF_CHECK})
        with self._store.transaction():
            self.book(ledger.queue(self._store, self._assignment.worker, kind, text), verdict.instruction)

    def book(self, queued: Entry, gist: str = "") -> bool:
        """Before anything is sent. False if its sender has withdrawn it meanwhile."""
        assignment = self._assignment
        if queued["kind"] == "mention":
            gist = request_in(queued["text"])
        with self._store.transaction():
            if not ledger.has_status(self._store, queued["id"], "queued"):
                return False
            assignment.update_overview(gist=one_line(self._mask(gist or queued["text"])))
            assignment.progress.dispatch = queued["id"]
            assignment.progress.failures = 0
            assignment.progress.has_turn_after_done = assignment.state == "done"
            ledger.record(self._store, queued["id"], run=assignment.run, assignment=assignment.key)
            self._advance("book", entry=queued)
        return True

    def unbook(self) -> None:
        """For a dispatch that was never sent. The judge will write a new whip; anyone else's waits in the queue."""
        if self._require_open()["kind"] in FROM_THE_JUDGE:
            self._advance("block", WITHDRAWN)
        else:
            self._advance("unbook")

    def mark_delivered(self, channel: str, *, seen: bool) -> None:
        with self._store.transaction():
            ledger.record(self._store, self._require_open()["id"], channel=channel)
            self._advance("see" if seen else "hand over")

    def mark_lost(self) -> None:
        """It is then sent again under the same id."""
        self._advance("lose")

    def retry(self, hold: Hold | None, error: str) -> None:
        """It stays booked, so the next attempt costs no round."""
        self._assignment.progress.hold = hold
        self._advance("retry", DispatchError("failed", error))

    def complete(self, observation: Observation, error: DispatchError | None = None) -> None:
        entry = self._require_open()
        turn_price = self._assignment.prices.turn
        is_mention = entry["kind"] == "mention"
        # The agent's own records would show a whip's end again, and the next booking flushes it to the disk.
        with self._store.transaction(durable=is_mention):
            if observation.usage is None and turn_price is not None:
                self._assignment.spending.spend(turn_price)
            if is_mention:
                self._complete_mention(entry, observation, error)
            else:
                self._advance("complete", error)

    def give_up(self, scope: Scope, stop: Stop, detail: str) -> Ended:
        """Closes the open dispatch, and returns what the caller should raise."""
        error = DispatchError("failed" if stop is Stop.ERROR else "needs-human", detail)
        if self.running and stop is Stop.AGENT_GONE:  # the turn may have done work, so its round stands
            self.complete(Observation(State.GONE), error)
        elif self.open:  # the agent could not take it, so it costs no round
            self._advance("block", error)
        return Ended(scope, stop, detail)

    def give_up_errand(self, errand: Entry, why: str) -> None:
        """Whether it is booked or still queued."""
        if self.open:
            self._advance("block", DispatchError("needs-human", why))
        self._refuse(errand, why)

    def _refuse(self, queued: Entry, why: str) -> None:
        ledger.withdraw(self._store, queued["id"], DispatchError("needs-human", self._mask(why)))

    def _complete_mention(self, entry: Entry, observation: Observation, error: DispatchError | None) -> None:
        """An answer to the owner's own next question must not reach a Room."""
        prompt = observation.last_user_message
        if not error and prompt and f"[cw:{ledger.wire_id(entry)}]" not in prompt:
            error = TOO_LATE
        ledger.record(self._store, entry["id"], answer=observation.answer[-ANSWER_LIMIT:])
        self._advance("fail" if error else "complete", error)

    def _advance(self, event: DispatchEvent, error: DispatchError | None = None, entry: Entry | None = None) -> None:
        dispatch_id = (entry or self._require_open())["id"]
        if error:
            error = error._replace(text=self._mask(error.text))
        with self._store.transaction():
            for effect in ledger.advance(self._store, dispatch_id, event, error):
                self._effects[effect](ledger.require(self._store, dispatch_id))
            self._assignment.save()
        self.latest = ledger.require(self._store, dispatch_id)
        self.open = self.latest if self.latest["status"] in IN_FLIGHT else None

    def _charge_round(self, entry: Entry) -> None:
        assignment = self._assignment
        is_errand = entry["kind"] == "mention" or assignment.kind == "errand"
        if is_errand:
            return
        progress = assignment.progress
        judged = history.get_round(self._store, assignment.run, assignment.key, progress.round)
        if judged:
            judged["whip"] = self._mask(entry["text"])
            judged["gist"] = assignment.overview.gist
            history.save_round(self._store, assignment.run, assignment.key, judged)
        assignment.spending.book_rounds(1)
        progress.base = progress.trail.tree
        ledger.record(self._store, entry["id"], round=progress.round)

    def _refund_round(self, entry: Entry) -> None:
        progress = self._assignment.progress
        progress.hold = None
        if entry["round"] is not None and entry["run"] == self._assignment.run:
            self._assignment.spending.book_rounds(-1)
        ledger.record(self._store, entry["id"], round=None)
        was_never_heard = entry["accepted_at"] is None
        if was_never_heard:
            progress.trail.asked = []

    def _announce(self, entry: Entry) -> None:
        assignment = self._assignment
        assignment.progress.hold = None
        ledger.record(self._store, entry["id"], accepted_at=time.time())
        is_first_attempt = entry["accepted_at"] is None
        if not is_first_attempt:
            return
        text = self._mask(entry["text"])
        fields = {
            "assignment": assignment.key,
            "round": entry["round"],
            "dispatch": entry["id"],
            "source": entry["kind"],
            "channel": entry["channel"],
        }
        assignment.journal.note("whip", assignment.overview.gist or text, text=text, **fields)
        assignment.update_overview(last_whip=text)
        if entry["kind"] == "whip":
            assignment.progress.briefed = True

    def _count_attempt(self, entry: Entry) -> None:
        self._assignment.progress.failures += 1
        ledger.record(self._store, entry["id"], attempt=entry["attempt"] + 1)

    def _count_turn(self, entry: Entry) -> None:
        progress = self._assignment.progress
        progress.failures = 0
        progress.hand_over = False
        if entry["kind"] != "mention":
            progress.unjudged = True
        if entry["kind"] != "mention" and not entry["error"]:  # a turn that failed may not have heard its note
            progress.fruitless_failures = 0
            progress.stall_note = ""
            progress.reserve.note = ""
        if entry["kind"] == "whip" and progress.is_self_check and not entry["error"]:
            progress.trail.self_checks += 1

    def _last_booked(self) -> Entry | None:
        entry = ledger.get(self._store, self._assignment.progress.dispatch or "")
        return entry if entry and entry["status"] != "queued" else None

    def _require_open(self) -> Entry:
        assert self.open is not None
        return self.open
