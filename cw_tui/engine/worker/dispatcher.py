"""Following the agent, state by state, until it is free and no dispatch is open."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from adapters.agents.contract import Agent, Observation, State
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.states.activity import Activity
from cw_tui.core.states.dispatch import INTERRUPTED, STOPPED, DispatchError
from cw_tui.core.stops import Stop
from cw_tui.core.units import span
from cw_tui.engine.assignment.clock import seconds_until
from cw_tui.engine.worker.failures import CannotWork
from cw_tui.engine.worker.ledger_steps import LedgerSteps
from cw_tui.engine.worker.observer import Observer
from cw_tui.engine.worker.program_update import UpdateWait
from cw_tui.engine.worker.retries import Retries
from cw_tui.engine.worker.sender import DELIVERY_GRACE, Sender
from cw_tui.engine.worker.waits import FOREVER, Waits
from cw_tui.store.ledger import Entry

# The wrapper enforces a headless turn's limit; this is for the others.
TURN_GRACE = 10
SELF_RESUME_GRACE = 180
OVER_TIME = DispatchError("failed", "The turn ran past its time limit.")
IN_A_TURN = (State.WORKING, State.AWAITING_APPROVAL)

Rest = float | None
"""How long to rest before the next look, or None when the agent is free."""


@dataclass(frozen=True)
class Parts:
    agent: Agent
    steps: LedgerSteps
    observer: Observer
    waits: Waits
    has_changed_files: Callable[[], Awaitable[bool]]
    stagger: float
    """How long after a usage limit's reset this worker tries again."""


class Dispatcher:
    def __init__(self, parts: Parts) -> None:
        self._agent = parts.agent
        self._steps = parts.steps
        self._observer = parts.observer
        self._waits = parts.waits
        self._stagger = parts.stagger
        self._assignment = parts.waits.assignment
        self._display = parts.waits.display
        self._guard = self._assignment.settings.guard
        self._update = UpdateWait(self._guard)
        self._sender = Sender(parts.agent, parts.steps, parts.observer, parts.waits, self._update)
        self._retries = Retries(self._assignment, parts.agent, parts.steps, self._update, parts.has_changed_files)
        self._has_cut_turn_short = False
        self.has_declined = False
        """A poke has declined an approval, and owes the agent a word."""
        self.has_seen_work = False
        self._handlers: dict[State, Callable[[Observation], Awaitable[Rest]]] = {
            State.WORKING: self._on_working,
            State.IDLE: self._on_stopped,
            State.AWAITING_INPUT: self._on_question,
            State.AWAITING_APPROVAL: self._on_approval_request,
            State.LIMITED: self._on_usage_limit,
            State.INTERRUPTED: self._on_interrupted,
            State.ERROR: self._on_error,
            State.GONE: self._on_gone,
            State.UNKNOWN: self._on_unknown,
        }

    def expect(self, judged: Observation | None = None) -> None:
        """Call it when a dispatch has just been booked, with the observation that its verdict rests on."""
        self._sender.expect(judged)
        self._has_cut_turn_short = False
        self.has_declined = False

    async def until_free(self) -> Observation:
        """Raises `Ended`."""
        while True:
            self._waits.woken.clear()
            observation = await self._observer.look()
            try:
                rest = await self._handlers[observation.state](observation)
            except CannotWork as inability:
                rest = self._on_inability(inability)
            if rest is None:
                return observation
            await self._waits.rest(min(rest, observation.look_again or FOREVER))

    async def is_in_a_turn(self) -> bool:
        observation = await self._observer.look()
        return observation.state in IN_A_TURN

    async def end_turn(self) -> None:
        """Ends a turn that cw started, and squares the ledger. What a joined agent still has in hand stays open."""
        await self._agent.end_turn()
        if not self._steps.open:
            return
        observation = await self._observer.look()
        has_ended = observation.state not in (*IN_A_TURN, State.UNKNOWN)
        if self._steps.running and has_ended:
            self._assignment.progress.may_continue = True
            self._complete(observation, STOPPED)
        elif self._sender.is_unsent:
            self._steps.unbook()

    async def close(self) -> None:
        await self._agent.close()

    async def _on_stopped(self, observation: Observation) -> Rest:
        entry = self._steps.open
        if entry is None:
            return None
        if entry["status"] == "running":
            self._complete(observation, OVER_TIME if self._has_cut_turn_short else None)
            return None
        if entry["status"] == "accepted":
            return self._sender.await_pickup(entry, observation)
        if self._sender.has_later_turn(observation) and self._sender.withdraw_stale_whip():
            return None  # that turn is judged first
        return await self._send(entry, observation)

    async def _send(self, entry: Entry, observation: Observation) -> Rest:
        return await self._sender.send(entry, observation)

    async def _on_working(self, observation: Observation) -> Rest:
        self._sender.withdraw_stale_whip()
        self.has_seen_work = True
        self._assignment.progress.may_continue = self._has_cut_turn_short
        self._display.show(Activity(State.WORKING, observation.detail))
        seconds_left = self._seconds_left_of_turn()
        if seconds_left > 0:
            return seconds_left
        if self._has_cut_turn_short:
            self._leave_joined_turn(observation)
        else:
            self._has_cut_turn_short = True
            self._assignment.progress.may_continue = True
            await self._agent.end_turn()
        return 0

    def _seconds_left_of_turn(self) -> float:
        if self._assignment.is_out_of_time and not self._is_mention_running:
            return 0
        entry = self._steps.running
        limit = self._agent.turn_timeout + TURN_GRACE if self._agent.turn_timeout else 0
        if entry and entry["timeout"]:
            limit = entry["timeout"]
        seconds_left = self._observer.left_of(limit)
        # The budget wakes every worker at the run's time limit, but knows of no assignment's own.
        own_seconds_left = self._assignment.spending.own_seconds_left
        if own_seconds_left is None:
            return seconds_left
        return min(seconds_left, max(own_seconds_left, 1))

    def _leave_joined_turn(self, observation: Observation) -> None:
        """It has outlasted its limit, and is not cw's to end."""
        self._waits.stop_if_out_of_time()
        if not self._is_mention_running:
            cause = observation.detail or "cw did not start that turn, so it does not end it."
            detail = f"The agent has not stopped for {span(self._observer.unchanged_for)}. {cause}"
            raise Ended(Scope.WORKER, Stop.NEEDS_HUMAN, detail)
        self._steps.complete(observation, OVER_TIME)
        self._has_cut_turn_short = False

    @property
    def _is_mention_running(self) -> bool:
        return self._steps.running is not None and self._steps.running["kind"] == "mention"

    async def _on_approval_request(self, observation: Observation) -> Rest:
        assignment = self._assignment
        approves = self._guard.auto_approve and not self._is_turn_of_mention(observation)
        is_poking = assignment.kind == "poke" and assignment.is_supervised and not self._waits.pause.is_on
        is_settled = (approves or is_poking) and await self._agent.settle_approval(approve=approves)
        if not is_settled:
            return self._await_owner(observation, "It asks for an approval")
        assignment.journal.note("approval", f"{'Approved' if approves else 'Declined'}: {observation.detail}")
        assignment.progress.may_continue = True
        self.has_declined = not approves
        return 1

    def _is_turn_of_mention(self, observation: Observation) -> bool:
        """Also once cw has stopped waiting for its answer, and until somebody else has given a prompt."""
        latest = self._steps.latest
        if latest is None or latest["kind"] != "mention":
            return False
        if latest["status"] in ("accepted", "running"):
            return True
        prompt = observation.last_user_message
        has_later_prompt = bool(prompt) and self._observer.dispatch_of(latest).tag not in prompt
        return observation.seen and not has_later_prompt

    async def _on_question(self, observation: Observation) -> Rest:
        if self._sender.can_answer(observation):
            entry = self._steps.open
            is_answer_on_its_way = entry is not None and entry["status"] == "accepted"
            if not is_answer_on_its_way:
                return await self._on_stopped(observation)
            grace_left = self._observer.left_of(DELIVERY_GRACE)
            if grace_left > 0:
                return grace_left
        return self._await_owner(observation, "It asks a question")

    def _await_owner(self, observation: Observation, what: str) -> Rest:
        detail = f"{what}: {observation.detail}" if observation.detail else f"{what}."
        self._display.alert(Activity(observation.state, detail, "Answer it in the agent's own window."))
        self._waits.stop_if_out_of_time()
        if self._assignment.kind == "poke":
            return FOREVER
        seconds_left = self._observer.left_of(self._guard.wait_for_human)
        if seconds_left > 0:
            return seconds_left
        waited = span(self._observer.unchanged_for)
        raise Ended(Scope.WORKER, Stop.NEEDS_HUMAN, f"Nobody answered the agent for {waited}. {detail}")

    async def _on_usage_limit(self, observation: Observation) -> Rest:
        self._update.reset()
        detail = observation.detail or "The agent has reached a usage limit."
        reset = observation.until + self._stagger if observation.until else None
        wake_at = self._end_of_wait(observation, reset)
        if time.time() < wake_at:
            self._waits.stop_if_out_of_time()
            self._display.show(Activity(State.LIMITED, detail, until=observation.until, uses_time=False))
            return seconds_until(wake_at)
        if not self._steps.running:
            return await self._on_stopped(observation)
        self._retries.after_usage_limit(detail, reset)
        self.expect()
        return 0

    def _end_of_wait(self, observation: Observation, reset: float | None) -> float:
        """0 where the wait is that of the dispatch's next attempt, which is stored with it."""
        if reset is None:
            return 0
        if observation.resumes_itself:
            return reset + SELF_RESUME_GRACE
        return 0 if self._steps.running else reset

    async def _on_interrupted(self, observation: Observation) -> Rest:
        progress = self._assignment.progress
        if progress.may_continue:
            return await self._on_stopped(observation)
        if self._steps.running:
            self._steps.complete(observation, INTERRUPTED)
        self._sender.withdraw_stale_whip()
        progress.briefed = False  # the owner may have cleared the conversation
        detail = observation.detail or "You interrupted it. `cw resume` lets it continue."
        self._display.show(Activity(State.INTERRUPTED, detail, uses_time=False))
        return FOREVER

    async def _on_error(self, observation: Observation) -> Rest:
        entry = self._steps.running
        if entry is None:  # an earlier turn's error, which may be fixed by now
            return await self._on_stopped(observation)
        detail = observation.detail or "The turn failed."
        if await self._retry_after_error(entry, observation, detail):
            is_joined = observation.output is None  # so its owner may give it a turn before the next attempt
            self.expect(observation if is_joined else None)
            return 0
        self._complete(observation, DispatchError("failed", detail))
        return None

    async def _retry_after_error(self, entry: Entry, observation: Observation, detail: str) -> bool:
        return await self._retries.after_error(entry, observation, detail)

    def _on_inability(self, inability: CannotWork) -> Rest:
        raise self._steps.give_up(Scope.WORKER, inability.stop, inability.detail)

    async def _on_gone(self, observation: Observation) -> Rest:
        detail = observation.detail or "The agent's process or conversation is gone."
        raise self._steps.give_up(Scope.WORKER, Stop.AGENT_GONE, detail)

    async def _on_unknown(self, observation: Observation) -> Rest:
        shows_nothing = not (observation.answer or observation.turn or observation.detail)
        gives_up_soon = shows_nothing and self._assignment.kind != "poke"
        patience = 2 * self._guard.poll_interval if gives_up_soon else self._guard.wait_for_agent_idle
        if self._observer.left_of(patience) <= 0:
            detail = f"cw cannot tell what the agent is doing. {observation.detail}".strip()
            raise Ended(Scope.WORKER, Stop.AGENT_GONE, detail)
        self._waits.stop_if_out_of_time()
        self._display.show(Activity(State.UNKNOWN, observation.detail))
        return self._guard.poll_interval

    def _complete(self, observation: Observation, error: DispatchError | None) -> None:
        journal = self._assignment.journal
        for refusal in observation.denied.splitlines():
            journal.note("approval", refusal)
        if observation.notice:
            journal.note("guard", observation.notice)
        self._update.reset()
        self._steps.complete(observation, error)
