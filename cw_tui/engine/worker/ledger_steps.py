"""One agent's entries in the ledger. Each step is one transaction with the budget and the agent's progress."""

from __future__ import annotations

import time

from adapters.agents.contract import Observation, Usage
from adapters.text import one_line
from cw_tui.core.cost import tokens_of
from cw_tui.core.judging.verdict import SELF_CHECK, Verdict
from cw_tui.core.mentions import request_in
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.progress import Hold
from cw_tui.engine.worker.connection import tariff_of
from cw_tui.engine.worker.post import Post
from cw_tui.store import history, ledger
from cw_tui.store.ledger import Entry

ANSWER_LIMIT = 100_000
KEPT_METERS = 20


class Books:
    def __init__(self, post: Post) -> None:
        self._post, self._store = post, post.shared.store
        self.open: Entry | None = next(iter(ledger.in_flight(self._store, post.name)), None)
        """The dispatch that is booked and not finished."""
        known = ledger.get(self._store, post.progress.dispatch or "")
        self.latest: Entry | None = self.open or (known if known and known["status"] != "queued" else None)

    def queued(self, kind: ledger.Kind) -> Entry | None:
        return next((entry for entry in ledger.queued(self._store, self._post.name) if entry["kind"] == kind), None)

    def book_whip(self, kind: ledger.Kind, text: str, verdict: Verdict) -> None:
        trail = self._post.progress.trail
        self._post.progress.is_self_check = SELF_CHECK in verdict.asks
        trail.asked = sorted({*trail.asked, *verdict.asks} - {SELF_CHECK})
        with self._store.transaction():
            self.book(ledger.queue(self._store, self._post.name, kind, text), verdict.instruction)

    def book(self, entry: Entry, gist: str = "") -> None:
        """Before anything is sent. A mention has a budget of its own, and so takes no round."""
        post, progress = self._post, self._post.progress
        is_unfinished_job = post.shared.mode != "errand" and post.card["stop_reason"] != Stop.DONE
        takes_round = entry["kind"] != "mention" and is_unfinished_job and post.limit_reached() is None
        if entry["kind"] == "mention":
            gist = request_in(entry["text"])
        gist = one_line(post.shared.redact(gist or entry["text"]))
        with self._store.transaction():
            if takes_round:
                if record := history.get_round(self._store, post.shared.run, post.name, progress.round):
                    record.update({"whip": post.shared.redact(entry["text"]), "gist": gist})
                    history.save_round(self._store, post.shared.run, post.name, record)
                progress.round += 1
                progress.base = progress.trail.tree
                post.shared.budget.book(rounds=1)
            progress.dispatch, progress.failures = entry["id"], 0
            number = progress.round if takes_round else None
            self._update(entry, status="pending", run=post.shared.run, round=number, error=None)
            post.show(round=progress.round, gist=gist)

    def unbook(self) -> None:
        """For a dispatch that was never sent. The judge will write a new whip; anyone else's waits in the queue."""
        entry = self._require_open()
        with self._store.transaction():
            self._refund(entry)
            if entry["kind"] in ("whip", "poke"):
                self._update(entry, status="blocked", round=None, error="withdrawn", finished_at=time.time())
            else:
                self._update(entry, status="queued", round=None)

    def mark_delivered(self, channel: str, *, seen: bool) -> None:
        entry, post = self._require_open(), self._post
        with self._store.transaction():
            if entry["accepted_at"] is None:
                text, number = post.shared.redact(entry["text"]), entry["round"]
                fields = {"round": number, "dispatch": entry["id"], "source": entry["kind"], "channel": channel}
                post.note("whip", post.card["gist"] or text, text=text, **fields)
                post.show(last_whip=text)
                post.progress.briefed |= entry["kind"] == "whip"
            post.progress.hold = None
            at = time.time() if entry["status"] == "pending" else entry["accepted_at"]
            self._update(entry, status="running" if seen else "accepted", channel=channel, accepted_at=at)

    def send_again(self) -> None:
        """Under the same id: the agent's records show that it never arrived."""
        self._update(self._require_open(), status="pending")

    def retry(self, hold: Hold | None, error: str) -> None:
        """It arrived, but the agent's model refused. It stays booked, so the next attempt costs no round."""
        entry = self._require_open()
        self._post.progress.hold = hold
        self._post.progress.failures += 1
        self._update(entry, status="pending", attempt=entry["attempt"] + 1, error=self._post.shared.redact(error))

    def complete(self, observation: Observation, error: str | None = None) -> None:
        entry, post = self._require_open(), self._post
        is_mention, asked = entry["kind"] == "mention", observation.last_user_message
        # An answer to the owner's own next question must not reach a Room.
        if is_mention and not error and asked and f"[cw:{ledger.wire_id(entry)}]" not in asked:
            error = "The conversation went on before the answer was read."
        post.progress.unjudged |= not is_mention
        post.progress.trail.self_checks += entry["kind"] == "whip" and post.progress.is_self_check and not error
        post.progress.failures, post.progress.hand_over = 0, False
        # The agent's own records would show this again, and the next booking flushes it to the disk.
        with self._store.transaction(durable=is_mention):
            if observation.usage is None and post.settings.prices.turn is not None:
                post.spend(post.settings.prices.turn)
            self._update(
                entry,
                status="blocked" if is_mention and error else "completed",
                answer=observation.answer[-ANSWER_LIMIT:] if is_mention else None,
                error=error,
                finished_at=time.time(),
            )

    def block(self, error: str) -> None:
        """The agent could not take it, so it costs no round."""
        entry = self._require_open()
        with self._store.transaction():
            self._refund(entry)
            self._update(
                entry, status="blocked", round=None, error=self._post.shared.redact(error), finished_at=time.time()
            )

    def meter(self, usage: Usage | None) -> None:
        """What a conversation had used before this run is not this run's cost."""
        progress, is_first_look = self._post.progress, self._post.progress.meters is None
        meters = progress.meters = progress.meters or {}
        if usage:
            tokens, cost = tokens_of(usage), tariff_of(self._post).cost_of(usage)
            booked_tokens, booked_cost = meters.pop(usage.meter, (0, 0))
            new_cost = None if cost is None else max(0, cost - (booked_cost or 0))
            meters[usage.meter] = (max(tokens, booked_tokens), None if cost is None else max(cost, booked_cost or 0))
            progress.meters = dict(list(meters.items())[-KEPT_METERS:])
            if not is_first_look and (tokens > booked_tokens or new_cost):
                self._post.spend(new_cost, max(0, tokens - booked_tokens))

    def _refund(self, entry: Entry) -> None:
        self._post.progress.hold = None
        if entry["round"] is not None and entry["run"] == self._post.shared.run:
            self._post.progress.round -= 1
            self._post.shared.budget.book(rounds=-1)
            self._post.show(round=self._post.progress.round)
        if entry["accepted_at"] is None:
            # What it asked was never heard.
            self._post.progress.trail.asked = []

    def _update(self, entry: Entry, **columns: object) -> None:
        with self._store.transaction():
            updated = ledger.update(self._store, entry["id"], **columns)
            self._post.save()
        self.open = updated if updated["status"] in ("pending", "accepted", "running") else None
        self.latest = updated

    def _require_open(self) -> Entry:
        assert self.open is not None
        return self.open
