"""Seeing one dispatch through: sending it when the agent has stopped, and following its turn to the end."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import psutil

from adapters.agents.contract import Agent, Delivery, Dispatch, Fault, Observation, Outcome, ProgramMissing, State
from adapters.process.identity import started_at
from adapters.text import plain
from cw_tui.core.guards import backoff, stagger
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted, span
from cw_tui.core.whip import hand_over
from cw_tui.engine.assignment.progress import Hold
from cw_tui.engine.worker.ledger_steps import Books
from cw_tui.engine.worker.post import Ended, Post
from cw_tui.engine.worker.program_update import UPDATING, UpdateWait
from cw_tui.engine.worker.waits import pause_holds, seconds_until, window_wait
from cw_tui.store.ledger import INTERRUPTED, NEEDS_HUMAN, STOPPED, Entry, wire_id

FOREVER = 1e9
# The wrapper enforces a headless turn's limit; this is for the others.
TURN_GRACE = 10
SELF_RESUME_GRACE = 180
LIMIT_WITHOUT_RESET = 60
MOST_LIMITS_IN_A_ROW = 100
HELD_BEFORE_ALERT = 30
MOST_SENDS = 3
DELIVERY_GRACE = 5
LINE_SHOWN = 480


class Courier:
    """Each handler returns how long to rest before the next look, or None when the agent is free."""

    def __init__(self, post: Post, agent: Agent, books: Books, brief: Callable[[], str]) -> None:
        self._post, self._agent, self._books, self._brief = post, agent, books, brief
        self._guard = post.settings.guard
        self._situation: object = None
        self._since = time.monotonic()
        self._unsent: str | None = None
        """A dispatch that is known not to have left. After a restart nothing is."""
        self._judged: Observation | None = None
        self._sends = self._refusals = 0
        self._was_queued = books.open is not None
        self._no_interface: object = None
        self._ended_turn = ""
        self._rejected: str | None = None
        """The dispatch that the model's service has called invalid once."""
        self._update = UpdateWait(post)
        self.declined = False
        """Poke has declined an approval, and owes the agent a word."""

    def expect(self, judged: Observation | None = None) -> None:
        """Call it when a dispatch has just been booked, with the observation that its verdict rests on."""
        self._judged = judged
        self._unsent = self._books.open and self._books.open["id"]
        self._sends = self._refusals = 0
        self._was_queued = self.declined = False
        self._ended_turn = ""

    async def until_free(self) -> Observation:
        """Returns when no dispatch is open and the agent has stopped. Raises `Ended`."""
        while True:
            self._post.woken.clear()
            observation = await self._look()
            if (rest := await self._handle(observation)) is None:
                return observation
            await self._post.rest(min(rest, observation.look_again or FOREVER))

    async def is_in_a_turn(self) -> bool:
        return (await self._look()).state in (State.WORKING, State.AWAITING_APPROVAL)

    async def abandon(self) -> None:
        """Ends a turn that cw started, and squares the ledger. What a joined agent still has in hand stays open."""
        await self._agent.end_turn()
        if self._books.open:
            observation = await self._look()
            if self._books.open["status"] == "running":
                if observation.state not in (State.WORKING, State.AWAITING_APPROVAL, State.UNKNOWN):
                    self._post.progress.may_go_on = True
                    self._complete(observation, STOPPED)
            elif self._books.open["id"] == self._unsent:
                self._books.unbook()

    async def close(self) -> None:
        await self._agent.close()

    async def _look(self) -> Observation:
        post, books = self._post, self._books
        observation = await self._agent.observe(books.latest and self._dispatch(books.latest))
        if observation.state is not State.WORKING:
            post.shared.redact.refresh(post.cwd)
        clean: dict[str, Any] = {name: post.shared.redact(plain(getattr(observation, name))) for name in _TEXTS}
        clean |= {name: _shortened_lines(clean[name]) for name in _MESSAGES}
        observation = replace(observation, **clean)
        books.meter(observation.usage)
        if books.open and observation.seen and books.open["status"] != "running":
            books.mark_delivered(self._agent.channel, seen=True)
        situation = (observation.state, books.latest and (wire_id(books.latest), books.open is None))
        if situation != self._situation:
            self._situation, self._since = situation, time.monotonic()
            pane = await self._agent.pane()
            post.show(pane=list(pane) if pane else None, process=_process(observation.pid))
        # To the minute, or every line that a live agent writes would redraw the panel.
        active_at = observation.active_at and observation.active_at // 60 * 60 + 60
        output = str(observation.output) if observation.output else post.card["output"]
        post.show(channel=self._agent.channel, session=self._agent.session, output=output, active_at=active_at)
        return observation

    async def _handle(self, observation: Observation) -> float | None:
        handlers = {
            State.WORKING: self._working,
            State.AWAITING_APPROVAL: self._awaiting_approval,
            State.AWAITING_INPUT: self._awaiting_input,
            State.LIMITED: self._limited,
            State.INTERRUPTED: self._interrupted,
            State.ERROR: self._failed,
            State.GONE: self._gone,
            State.UNKNOWN: self._unknown,
            State.IDLE: self._stopped,
        }
        return await handlers[observation.state](observation)

    @property
    def _running(self) -> Entry | None:
        entry = self._books.open
        return entry if entry and entry["status"] == "running" else None

    @property
    def _lasted(self) -> float:
        return time.monotonic() - self._since

    def _left_of(self, limit: float) -> float:
        return limit - self._lasted if limit else FOREVER

    def _dispatch(self, entry: Entry) -> Dispatch:
        note = f"{hand_over(self._brief())}\n" if self._post.progress.hand_over else ""
        text = f"{note}{entry['text']}\n[cw:{wire_id(entry)}]"
        return Dispatch(wire_id(entry), text, is_mention=entry["kind"] == "mention")

    def _withdraw_stale_whip(self) -> bool:
        """The agent has gone on without it, so the verdict behind it is out of date."""
        entry = self._books.open
        if stale := bool(entry and entry["id"] == self._unsent and entry["kind"] in ("whip", "poke")):
            self._books.unbook()
        return stale

    def _check_time(self) -> None:
        if self._post.out_of_time() and (reached := self._post.limit_reached()):
            raise Ended(*reached)

    async def _working(self, observation: Observation) -> float:
        post, entry = self._post, self._running
        self._withdraw_stale_whip()
        post.progress.may_go_on = bool(self._ended_turn)
        post.enter(State.WORKING, observation.detail)
        limit = (entry and entry["timeout"]) or (self._agent.turn_timeout and self._agent.turn_timeout + TURN_GRACE)
        out_of_time = post.out_of_time() and not (entry and entry["kind"] == "mention")
        if self._left_of(limit) > 0 and not out_of_time:
            own_clock = post.own_limits.max_wall_clock
            return min(self._left_of(limit), max(own_clock - post.shared.budget.seconds, 1) if own_clock else FOREVER)
        if not self._ended_turn:
            self._ended_turn = "The turn ran past its time limit."
            post.progress.may_go_on = True
            await self._agent.end_turn()
            return 0
        # It is not cw's to end.
        self._check_time()
        if entry and entry["kind"] == "mention":
            self._books.complete(observation, self._ended_turn)
            self._ended_turn = ""
            return 0
        cause = observation.detail or "cw did not start that turn, so it does not end it."
        raise Ended(Stop.NEEDS_HUMAN, f"The agent has not stopped for {span(self._lasted)}. {cause}")

    async def _awaiting_approval(self, observation: Observation) -> float:
        is_poke = self._post.shared.mode == "poke" and self._post.supervised and not self._post.paused
        approve = self._guard.auto_approve and not self._is_mentions_turn(observation)
        if (approve or is_poke) and await self._agent.settle_approval(approve=approve):
            self._post.note("approval", f"{'Approved' if approve else 'Declined'}: {observation.detail}")
            self.declined = not approve
            self._post.progress.may_go_on = True
            return 1
        return self._await_owner(observation, "It asks for an approval")

    def _is_mentions_turn(self, observation: Observation) -> bool:
        """Also once cw has stopped waiting for its answer, and until somebody else has given a prompt."""
        latest = self._books.latest
        if latest is None or latest["kind"] != "mention":
            return False
        prompt = observation.last_user_message
        has_gone_on = bool(prompt) and self._dispatch(latest).tag not in prompt
        return latest["status"] in ("accepted", "running") or (observation.seen and not has_gone_on)

    async def _awaiting_input(self, observation: Observation) -> float | None:
        entry = self._books.open
        if self._agent.answers_questions and self._no_interface != (observation.turn, observation.detail):
            if entry is None or entry["status"] != "accepted":
                return await self._stopped(observation)
            if self._lasted < DELIVERY_GRACE:  # the answer is on its way
                return DELIVERY_GRACE - self._lasted
        return self._await_owner(observation, "It asks a question")

    def _await_owner(self, observation: Observation, what: str) -> float:
        detail = f"{what}: {observation.detail}" if observation.detail else f"{what}."
        self._post.alert(observation.state, detail, "Answer it in the agent's own window.")
        self._check_time()
        if self._post.shared.mode == "poke":
            return FOREVER
        if (left := self._left_of(self._guard.wait_for_human)) <= 0:
            raise Ended(Stop.NEEDS_HUMAN, f"Nobody answered the agent for {span(self._lasted)}. {detail}")
        return left

    async def _limited(self, observation: Observation) -> float | None:
        post, entry = self._post, self._running
        detail = observation.detail or "The agent has reached a usage limit."
        self._update.reset()
        reset = observation.until and observation.until + stagger(post.position)
        if reset and (observation.resumes_itself or not entry):
            wake_at = reset + SELF_RESUME_GRACE * observation.resumes_itself
            if time.time() < wake_at:
                post.enter(State.LIMITED, detail, until=observation.until, counts=False)
                return seconds_until(wake_at)
        if not entry:
            return await self._stopped(observation)
        if post.progress.failures >= MOST_LIMITS_IN_A_ROW:
            raise self._give_up(Stop.NEEDS_HUMAN, f"The usage limit does not lift. {detail}")
        rest = backoff(self._guard.backoff if reset else LIMIT_WITHOUT_RESET, post.progress.failures + 1)
        return self._retry(Hold(until=max(reset or 0, time.time() + rest), is_usage_limit=True, detail=detail), detail)

    async def _interrupted(self, observation: Observation) -> float | None:
        if self._post.progress.may_go_on:
            return await self._stopped(observation)
        if self._running:
            self._books.complete(observation, INTERRUPTED)
        self._withdraw_stale_whip()
        self._post.progress.briefed = False  # the owner may have cleared the conversation
        detail = observation.detail or "You interrupted it. `cw resume` goes on."
        self._post.enter(State.INTERRUPTED, detail, counts=False)
        return FOREVER

    async def _failed(self, observation: Observation) -> float | None:
        progress, detail = self._post.progress, observation.detail or "The turn failed."
        if not (entry := self._running):  # an earlier turn's error, which may be mended by now
            return await self._stopped(observation)
        if observation.fault is Fault.PROGRAM_MISSING:
            if (rest := self._update.rest()) is None:
                raise self._give_up(Stop.NEEDS_HUMAN, detail)
            self._retry(Hold(until=time.time() + rest, is_usage_limit=False, detail=UPDATING), detail)
            progress.failures -= 1  # no model has refused anything
            return 0
        self._post.note("error", detail, fault=observation.fault)
        self._update.reset()
        if observation.fault is Fault.ACCOUNT:
            raise self._give_up(Stop.NEEDS_HUMAN, detail)
        if observation.fault is Fault.PASSING:
            if progress.failures >= self._guard.max_retries:
                raise self._give_up(
                    Stop.ERROR, f"Still failing after {counted(progress.failures + 1, 'attempt')}: {detail}"
                )
            until = time.time() + backoff(self._guard.backoff, progress.failures + 1)
            return self._retry(Hold(until=until, is_usage_limit=False, detail=f"Backing off. {detail}"), detail)
        if observation.fault is Fault.REJECTED and self._rejected != entry["id"]:
            self._rejected = entry["id"]
            until = time.time() + self._guard.backoff
            return self._retry(Hold(until=until, is_usage_limit=False, detail=f"Trying once more. {detail}"), detail)
        if observation.fault in (Fault.SESSION_LOST, Fault.CONTEXT_FULL, Fault.REJECTED):
            if progress.hand_over or not await self._agent.replace_session():
                raise self._give_up(Stop.NEEDS_HUMAN, f"The conversation cannot go on: {detail}")
            progress.hand_over = True
            self._post.note("guard", "A fresh conversation takes over, with a hand-over note.")
            return self._retry(None, detail)
        self._complete(observation, detail)
        return None

    async def _gone(self, observation: Observation) -> float:
        raise self._give_up(Stop.AGENT_GONE, observation.detail or "The agent's process or conversation is gone.")

    async def _unknown(self, observation: Observation) -> float:
        is_empty = not (observation.answer or observation.turn or observation.detail)
        gives_up_soon = is_empty and self._post.shared.mode != "poke"
        if self._left_of(2 * self._guard.poll_interval if gives_up_soon else self._guard.wait_for_agent_idle) <= 0:
            raise Ended(Stop.AGENT_GONE, f"cw cannot tell what the agent is doing. {observation.detail}".strip())
        self._check_time()
        self._post.enter(State.UNKNOWN, observation.detail)
        return self._guard.poll_interval

    async def _stopped(self, observation: Observation) -> float | None:
        entry = self._books.open
        if entry is None:
            return None
        if entry["status"] == "running":
            self._complete(observation, self._ended_turn or None)
            return None
        if entry["status"] == "accepted":
            return self._unnoticed(entry, observation)
        if self._judged and observation.turn not in (None, self._judged.turn) and self._withdraw_stale_whip():
            return None  # a later turn has ended, and is judged first
        if observation.queued:  # an earlier engine sent it
            self._books.mark_delivered(self._agent.channel, seen=False)
            return 0
        if (rest := self._held(entry)) is not None:
            return rest
        return await self._send(entry, observation)

    def _complete(self, observation: Observation, error: str | None) -> None:
        for refusal in observation.denied.splitlines():
            self._post.note("approval", refusal)
        if observation.notice:
            self._post.note("guard", observation.notice)
        self._update.reset()
        self._books.complete(observation, error)

    def _held(self, entry: Entry) -> float | None:
        post, hold = self._post, self._post.progress.hold
        is_errand = entry["kind"] == "owner" and not post.supervised
        if not is_errand and pause_holds(post):
            return FOREVER
        if entry["kind"] != "mention":
            self._check_time()
        if hold and time.time() < hold.until:
            is_parked = hold.is_usage_limit
            post.enter(State.LIMITED if is_parked else "waiting", hold.detail, until=hold.until, counts=not is_parked)
            return seconds_until(hold.until)
        return window_wait(post) if post.supervised and entry["kind"] != "mention" else None

    async def _send(self, entry: Entry, observation: Observation) -> float:
        post, dispatch, was_unsent = self._post, self._dispatch(entry), self._unsent
        self._unsent = None
        is_answer = observation.state is State.AWAITING_INPUT
        send = self._agent.answer if is_answer else self._agent.deliver
        try:
            delivery = await _uninterrupted(asyncio.ensure_future(send(dispatch)))
        except ProgramMissing as missing:
            delivery = missing.delivery
        if delivery is None:
            self._unsent, self._no_interface = was_unsent, (observation.turn, observation.detail)
            return 0
        if delivery.program_missing and (rest := self._update.rest()) is not None:
            self._unsent = was_unsent
            post.enter("waiting", UPDATING)
            return rest
        if delivery.outcome is Outcome.BLOCKED:
            raise self._give_up(Stop.NEEDS_HUMAN, delivery.reason)
        if delivery.outcome is Outcome.RETRYABLE:
            self._unsent = was_unsent
            self._refusals += 1
            if self._lasted > HELD_BEFORE_ALERT and self._refusals > 1:
                post.alert("waiting", f"The whip is held: {delivery.reason}", "Clear the way, and it is sent.")
            else:
                post.enter("waiting", f"The whip is held: {delivery.reason}")
            await asyncio.sleep(0.05)  # an adapter that wakes the engine on every try must not make it spin
            return min(backoff(0.25, self._refusals), self._guard.poll_interval)
        self._sends += 1
        self._since, self._was_queued = time.monotonic(), False
        self._books.mark_delivered(self._agent.channel, seen=delivery.outcome is Outcome.COMPLETED)
        return 0

    def _unnoticed(self, entry: Entry, observation: Observation) -> float:
        """Handed over, but the agent's records do not show it yet."""
        self._check_time()
        settled = time.time() - (entry["accepted_at"] or 0) > DELIVERY_GRACE
        was_dropped = self._was_queued and not observation.queued and settled
        self._was_queued |= observation.queued
        left = self._left_of(self._guard.wait_for_agent_start)
        if left > 0 and not was_dropped:
            if settled:
                self._post.enter("waiting", "The whip was handed over, and the agent has not taken it up yet.")
            return min(left, DELIVERY_GRACE if self._was_queued or not settled else FOREVER)
        if observation.queued or self._sends >= MOST_SENDS:
            raise Ended(
                Stop.NEEDS_HUMAN, f"The agent did not take up the whip that was sent through {entry['channel']}."
            )
        self._post.note("wait", "The agent's records do not show the whip, so it is sent again under the same id.")
        self._books.send_again()
        return 0

    def _retry(self, hold: Hold | None, error: str) -> float:
        self._books.retry(hold, error)
        self.expect()
        return 0

    def _give_up(self, stop: Stop, detail: str) -> Ended:
        if self._running and stop is Stop.AGENT_GONE:  # the turn may have done work, so its round stands
            self._books.complete(Observation(State.GONE), NEEDS_HUMAN + detail)
        elif self._books.open:
            self._books.block(detail if stop is Stop.ERROR else NEEDS_HUMAN + detail)
        return Ended(stop, detail)


_MESSAGES = ("detail", "denied", "notice")
_TEXTS = ("answer", "last_user_message", *_MESSAGES)


def _shortened_lines(text: str) -> str:
    """From the middle, since a message ends with its cause or its remedy."""
    half = LINE_SHOWN // 2
    lines = text.splitlines()
    return "\n".join(line if len(line) <= LINE_SHOWN else f"{line[:half]}…{line[-half:]}" for line in lines)


async def _uninterrupted(delivery: asyncio.Future[Delivery | None]) -> Delivery | None:
    """A stop in the middle of a hand-over would leave a turn that nobody knows of, so it waits a moment."""
    try:
        return await asyncio.shield(delivery)
    except asyncio.CancelledError:
        await asyncio.wait([delivery], timeout=DELIVERY_GRACE)
        delivery.cancel()
        raise


def _process(pid: int | None) -> list[float] | None:
    with contextlib.suppress(psutil.Error):
        return [pid, started_at(pid)] if pid else None
    return None
