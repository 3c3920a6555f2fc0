"""Following an agent that has others in reserve. The work changes hands only between two attempts of a dispatch."""

from __future__ import annotations

import time

from adapters.agents.contract import Fault, Observation
from cw_tui.core.endings import Scope
from cw_tui.core.outages import Cause
from cw_tui.core.states.dispatch import DispatchError
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.clock import seconds_until
from cw_tui.engine.assignment.prices import is_cost_known
from cw_tui.engine.worker.dispatcher import Dispatcher, Parts, Rest
from cw_tui.engine.worker.failures import CannotWork, HandedOver
from cw_tui.engine.worker.fallback.outages import Failure
from cw_tui.engine.worker.fallback.reserve import Reserve
from cw_tui.engine.worker.metering import tariff_of
from cw_tui.store.ledger import Entry

# One overloaded request is no reason to leave a conversation.
FAILURES_IN_AN_OUTAGE = 3
MADE_WAY = "The turn was ended, since the agent in your terminal may be about to continue by itself."
LONGEST_REQUEST = 2000
_CAUSES: dict[Fault | None, Cause] = {Fault.PASSING: "service", Fault.FAILED: "crash", None: "crash"}


class FallbackDispatcher(Dispatcher):
    """`until_free` also raises `HandedOver`."""

    def __init__(self, parts: Parts, reserve: Reserve) -> None:
        super().__init__(parts)
        self._reserve = reserve

    async def _on_stopped(self, observation: Observation) -> Rest:
        prompt = observation.last_user_message
        if self._assignment.kind == "poke" and prompt and "[cw:" not in prompt:
            self._assignment.progress.reserve.owners_request = prompt[:LONGEST_REQUEST]
        return await super()._on_stopped(observation)

    async def _send(self, entry: Entry, observation: Observation) -> Rest:
        if observation.queued:
            return await super()._send(entry, observation)
        if entry["kind"] == "mention" and self._reserve.keeps_mentions_waiting():
            self._steps.unbook()
            return None
        choice = self._reserve.choose()
        if choice is None:
            raise self._steps.give_up(Scope.WORKER, Stop.NEEDS_HUMAN, self._reserve.give_up())
        if choice.wait and time.time() < choice.wait.until:
            self._assignment.progress.hold = choice.wait
        elif choice.member != self._reserve.on_duty:
            self._reserve.hand_to(choice.member)
            raise HandedOver
        return await super()._send(entry, observation)

    async def _on_working(self, observation: Observation) -> Rest:
        if self._reserve.on_duty.fallback is None:
            return await super()._on_working(observation)
        seconds_left = self._reserve.seconds_to_make_way
        if seconds_left <= 0 and self._steps.running:
            self._assignment.progress.unjudged = True  # or, if the whip is withdrawn, its edits pass for the owner's
            await self._end_attempt(MADE_WAY)
            return 0
        rest = await super()._on_working(observation)
        if rest and 0 < seconds_left < rest:
            return seconds_until(time.time() + seconds_left)
        return rest

    async def _on_usage_limit(self, observation: Observation) -> Rest:
        is_news = self._steps.running or (observation.until or 0) > time.time()
        if is_news:
            self._reserve.note_usage_limit(observation, self._stagger)
        if not self._can_leave(observation):
            return await super()._on_usage_limit(observation)
        if self._steps.running:
            await self._end_attempt(observation.detail)
            return 0
        return await self._on_stopped(observation)

    def _can_leave(self, limited: Observation) -> bool:
        entry = self._steps.open
        is_in_its_queue = limited.queued or (entry is not None and entry["status"] == "accepted")
        if is_in_its_queue or not self._assignment.is_supervised:
            return False
        if entry and entry["kind"] == "mention":
            return not limited.resumes_itself  # or it would be answered twice
        choice = self._reserve.choose()
        if choice is None:
            return True
        must_wait_anyway = choice.wait is not None and time.time() < choice.wait.until
        return choice.member != self._reserve.on_duty and not (must_wait_anyway and limited.resumes_itself)

    async def _end_attempt(self, why: str) -> None:
        """A turn that cw launched may still be running, if only to wait for the reset."""
        await self._agent.end_turn()
        await self._observer.look()  # books what it has used
        self._steps.retry(None, why)
        self.expect()

    async def _retry_after_error(self, entry: Entry, observation: Observation, detail: str) -> bool:
        if self._reserve.awaits_a_reset:  # that agent will yet do the work, so no failure is the last try
            self._assignment.progress.fruitless_failures = 0
        if not await super()._retry_after_error(entry, observation, detail):
            return False
        cause = _CAUSES.get(observation.fault)
        known = self._reserve.last_outage
        is_known = known is not None and known.cause == cause
        has_failed_enough = self._assignment.progress.failures >= min(FAILURES_IN_AN_OUTAGE, self._guard.max_retries)
        if cause and (is_known or has_failed_enough):
            self._reserve.note(Failure(cause, detail, entry["accepted_at"] or 0))
        return True

    async def _on_gone(self, observation: Observation) -> Rest:
        """The owner may have closed its window while a fallback worked."""
        entry = self._steps.open
        is_just_back = bool(self._assignment.progress.reserve.note) and self._assignment.is_supervised
        if not (is_just_back and entry and entry["status"] == "pending"):
            return await super()._on_gone(observation)
        self._on_inability(CannotWork("program", observation.detail))
        return await self._send(entry, observation)

    def _on_inability(self, inability: CannotWork) -> Rest:
        if not self._assignment.is_supervised:
            return super()._on_inability(inability)
        self._reserve.note(Failure(inability.cause, inability.detail, time.time(), is_lasting=True))
        if self._steps.running:
            self._steps.retry(None, inability.detail)
            self.expect()
        return 0

    def _complete(self, observation: Observation, error: DispatchError | None) -> None:
        entry = self._steps.running
        if entry and not error:
            self._reserve.note_good_turn(entry["accepted_at"] or 0)
        if not is_cost_known(self._agent, tariff_of(self._assignment)):  # the others' cost is not the whole
            self._assignment.spending.spend(None, 0)
        super()._complete(observation, error)
