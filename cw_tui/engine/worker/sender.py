"""Getting a booked dispatch to the agent, exactly once."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass

from adapters.agents.contract import Agent, Delivery, Observation, Outcome, ProgramMissing, State
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.states.activity import Activity
from cw_tui.core.states.dispatch import FROM_THE_JUDGE
from cw_tui.core.stops import Stop
from cw_tui.core.wait_times import backoff
from cw_tui.engine.assignment.clock import seconds_until
from cw_tui.engine.worker.failures import CannotWork
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.observer import Observer
from cw_tui.engine.worker.program_update import UPDATING, UpdateWait
from cw_tui.engine.worker.waits import FOREVER, Waits
from cw_tui.store.ledger import Entry

HELD_BEFORE_ALERT = 30
MOST_SENDS = 3
DELIVERY_GRACE = 5
FIRST_RETRY_SECONDS = 0.25
# An adapter that wakes the engine on every try must not make it spin.
SHORTEST_RETRY_SECONDS = 0.05


@dataclass
class _Attempt:
    """What this engine knows about the open dispatch, beyond the ledger."""

    is_unsent: bool = False
    """It is known not to have left. After a restart nothing is."""
    judged: Observation | None = None
    """What the verdict behind it rests on."""
    sends: int = 0
    refusals: int = 0
    was_queued: bool = False
    """In the agent's own queue."""


class Sender:
    """`send` and `await_pickup` return how long to rest before the next look."""

    def __init__(self, agent: Agent, steps: LedgerSteps, observer: Observer, waits: Waits, update: UpdateWait) -> None:
        self._agent = agent
        self._steps = steps
        self._observer = observer
        self._waits = waits
        self._update = update
        self._assignment = waits.assignment
        self._display = waits.display
        self._guard = waits.assignment.settings.guard
        self._attempt = _Attempt(was_queued=steps.open is not None)
        self._unanswerable: object = None

    @property
    def is_unsent(self) -> bool:
        entry = self._steps.open
        return entry is not None and entry["status"] == "pending" and self._attempt.is_unsent

    def expect(self, judged: Observation | None = None) -> None:
        """Call it when a dispatch has just become pending."""
        self._attempt = _Attempt(is_unsent=True, judged=judged)

    def can_answer(self, question: Observation) -> bool:
        return self._agent.answers_questions and self._unanswerable != (question.turn, question.detail)

    def withdraw_stale_whip(self) -> bool:
        """The agent has gone on without it, so the verdict behind it is out of date."""
        entry = self._steps.open
        if not (entry and self.is_unsent and entry["kind"] in FROM_THE_JUDGE):
            return False
        self._steps.unbook()
        return True

    def has_later_turn(self, observation: Observation) -> bool:
        judged = self._attempt.judged
        if judged is None or observation.turn in (None, judged.turn):
            return False
        # A turn that cw launched is named after its dispatch, and the agent's own records name it otherwise.
        is_same_turn = f"[cw:{judged.turn}]" in observation.last_user_message
        return not is_same_turn

    async def send(self, entry: Entry, observation: Observation) -> float:
        if observation.queued:  # an earlier engine sent it
            self._steps.mark_delivered(self._agent.channel, seen=False)
            return 0
        rest = self._seconds_held(entry)
        if rest is not None:
            return rest
        was_unsent = self._attempt.is_unsent
        self._attempt.is_unsent = False
        delivery = await self._deliver(entry, observation)
        if delivery and delivery.outcome in (Outcome.ACCEPTED, Outcome.COMPLETED):
            self._count_sent(delivery)
            return 0
        self._attempt.is_unsent = was_unsent
        if delivery is None:
            self._unanswerable = (observation.turn, observation.detail)
            return 0
        return await self._after_refusal(delivery)

    def await_pickup(self, entry: Entry, observation: Observation) -> float:
        """It is handed over, but the agent's records do not show it yet."""
        self._waits.stop_if_out_of_time()
        attempt = self._attempt
        is_overdue = time.time() - (entry["accepted_at"] or 0) > DELIVERY_GRACE
        was_dropped = attempt.was_queued and not observation.queued and is_overdue
        attempt.was_queued |= observation.queued
        seconds_left = self._observer.left_of(self._guard.wait_for_agent_start)
        if seconds_left <= 0 or was_dropped:
            self._send_again(entry, observation)
            return 0
        if not is_overdue:
            return min(seconds_left, DELIVERY_GRACE)
        self._display.show(Activity("waiting", "The whip was handed over, and the agent has not started on it yet."))
        return min(seconds_left, DELIVERY_GRACE) if attempt.was_queued else seconds_left

    def _seconds_held(self, entry: Entry) -> float | None:
        """None if it may go now."""
        is_supervised = self._assignment.is_supervised
        is_mention = entry["kind"] == "mention"
        owner_waits_for_it = entry["kind"] == "owner" and not is_supervised
        if not owner_waits_for_it and self._waits.pause_holds():
            return FOREVER
        if not is_mention:
            self._waits.stop_if_out_of_time()
        if is_supervised and not is_mention and entry["attempt"] > 1:
            self._stop_if_used_up()
        hold = self._assignment.progress.hold
        if hold and time.time() < hold.until:
            self._display.show(hold.activity)
            return seconds_until(hold.until)
        if is_supervised and not is_mention:
            return self._waits.seconds_outside_window()
        return None

    def _stop_if_used_up(self) -> None:
        """Another attempt costs no round, but it does cost money and tokens, as the last one may have."""
        spending = self._assignment.spending
        ending = spending.limit_reached() if spending.usage_limit_reached() else None
        if ending:
            raise Ended(*ending)

    async def _deliver(self, entry: Entry, observation: Observation) -> Delivery | None:
        """None if the agent asks a question that the adapter cannot answer."""
        send = self._agent.answer if observation.state is State.AWAITING_INPUT else self._agent.deliver
        delivery = asyncio.ensure_future(send(self._observer.dispatch_of(entry)))
        try:
            return await asyncio.shield(delivery)
        except ProgramMissing as missing:
            return missing.delivery
        except asyncio.CancelledError:
            # A stop in the middle of a hand-over would leave a turn that nobody knows of, so it waits a moment.
            await asyncio.wait([delivery], timeout=DELIVERY_GRACE)
            delivery.cancel()
            raise

    def _count_sent(self, delivery: Delivery) -> None:
        self._attempt.sends += 1
        self._attempt.was_queued = False
        self._observer.restart_timer()
        self._steps.mark_delivered(self._agent.channel, seen=delivery.outcome is Outcome.COMPLETED)

    async def _after_refusal(self, delivery: Delivery) -> float:
        rest = self._update.seconds_to_next_try() if delivery.program_missing else None
        if rest is not None:
            self._display.show(Activity("waiting", UPDATING))
            return rest
        if delivery.outcome is Outcome.BLOCKED:
            raise CannotWork("program", delivery.reason)
        self._attempt.refusals += 1
        detail = f"The whip is held: {delivery.reason}"
        if self._attempt.refusals > 1 and self._observer.unchanged_for > HELD_BEFORE_ALERT:
            self._display.alert(Activity("waiting", detail, "It is sent as soon as that is no longer so."))
        else:
            self._display.show(Activity("waiting", detail))
        await asyncio.sleep(SHORTEST_RETRY_SECONDS)
        return min(backoff(FIRST_RETRY_SECONDS, self._attempt.refusals), self._guard.poll_interval)

    def _send_again(self, entry: Entry, observation: Observation) -> None:
        if observation.queued or self._attempt.sends >= MOST_SENDS:
            detail = f"The agent did not start on the whip that was sent through {entry['channel']}."
            raise Ended(Scope.WORKER, Stop.NEEDS_HUMAN, detail, "Look at the agent's own window.")
        summary = "The agent's records do not show the whip, so it is sent again under the same id."
        self._assignment.journal.note("wait", summary)
        self._steps.mark_lost()
