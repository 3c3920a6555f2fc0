"""The loop that `wait`, `watch` and `serve` share: freeze a wake, hand it over, store what came of it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.errors import Problem
from adapters.process.identity import started_at
from adapters.room.client import RoomClient
from adapters.room.faults import Blocked, Closed, Passing
from adapters.room.wire import Json, timestamp
from adapters.waiting import until_set
from cw_tui.config.room import RoomSettings
from cw_tui.config.secrets import Secrets
from cw_tui.rooms.batch import Rules
from cw_tui.rooms.health import Log, Mode, Monitor, read_health, safe_line
from cw_tui.rooms.outbox import Outbox, postable
from cw_tui.rooms.reader import Push, Reader
from cw_tui.rooms.timers import Timers
from cw_tui.rooms.wakes import HOUR, Wake, Wakes

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 300.0
# Deadlines are on the wall clock, which goes on while a sleeping machine's timers do not.
LONGEST_NAP = 30.0
NUDGE = getattr(signal, "SIGURG", None)
"""Makes a listener look into the store. Other processes ignore it, and a watch would cost an idle one CPU time."""


class Failed(Exception):
    """This try came to nothing. The message says why."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


class Handler(ABC):
    """What a wake is handed to."""

    mode: Mode
    capacity = 1
    """How many wakes it takes at once. Never more than its hourly budget."""
    acks = True
    """False leaves each wake open until `cw room ack`."""
    failure_notice: str | None = None
    """What the Room is told about a message that is set aside."""

    @abstractmethod
    async def handle(self, wake: Wake) -> str | None:
        """Returns once the work is done, with the reply if there is one. Raises `Failed` or `Blocked`."""

    def budget_for(self, wake: Wake) -> int | None:
        """The most turns an hour, if this wake counts as one."""
        return None

    async def attend(self) -> None:  # noqa: B027
        """Runs beside the wakes, for as long as the listener does."""


@dataclass(frozen=True)
class Options:
    rules: Rules
    settings: RoomSettings
    check_every: float
    rearm: bool
    push: Push | None
    cwd: Path
    """Of the owner's commands."""
    secrets: Secrets
    give_up_at: float | None = None


class Listener:
    """The caller holds the seat's listener lock."""

    def __init__(self, client: RoomClient, wakes: Wakes, handler: Handler, options: Options, log: Log) -> None:
        self._wakes, self._handler, self._options = wakes, handler, options
        self._changed = asyncio.Event()
        self._monitor = Monitor(wakes.store, wakes.seat, log)
        self._reader = Reader(client, wakes, self._monitor, self._changed.set, options.give_up_at)
        self._outbox = Outbox(client, wakes, self._monitor, self._reader.ended)
        self._timers = Timers(wakes.store, wakes.seat, options.rules.triggers, options.secrets, rearm=options.rearm)
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: BaseException | None = None
        self._busy: dict[str, Wake] = {}
        self._told_of_closing = False
        self._pruned_at = 0.0
        self._handled = 0

    async def run(self) -> None:
        """Returns when a `wait` is over. Raises `Closed` at the Room's end, and `Blocked` when a person must act."""
        if self._handler.mode != "serve" and any(wake.receipt for wake in self._wakes.unfinished(set())):
            raise Problem("The agent still has mentions of this seat. `cw room serve` posts their answers.")
        earlier = read_health(self._wakes.store, self._wakes.seat)
        if earlier and not earlier["end"]:
            self._monitor.record("process", f"The listener with pid {earlier['process'][0]} died without a word.")
        if NUDGE:
            asyncio.get_running_loop().add_signal_handler(NUDGE, self._changed.set)
        process = os.getpid(), started_at(os.getpid())
        service = os.environ.get("CW_SERVICE")
        self._monitor.set(mode=self._handler.mode, process=process, service=service, started_at=time.time(), end=None)
        try:
            await self._listen()
        except Problem as fault:
            self._monitor.set(
                end="closed" if isinstance(fault, Closed) else "blocked" if isinstance(fault, Blocked) else "failed",
                end_reason=safe_line(fault, self._options.secrets),
            )
            self._monitor.record("process", fault)
            raise
        except asyncio.CancelledError:
            self._monitor.set(end="stopped")
            raise
        self._monitor.set(end="stopped")

    async def _listen(self) -> None:
        options, seat = self._options, self._wakes.seat
        interval = options.settings.poll_interval
        self._outbox.server_acked = await self._reader.connect(options.rules)
        async with self._reader.pushed(options.push) if options.push else contextlib.nullcontext():
            labels = ", ".join(trigger.label for trigger in options.rules.triggers)
            for line in (f"Listening to {seat.room_name} as {seat.name}, on: {labels}", *self._timers.describe()):
                self._monitor.note(line)
            self._spawn(self._reader.keep_reading(interval if options.push else None))
            self._spawn(self._reader.keep_looking_at_room(interval))
            self._spawn(self._outbox.keep_sending())
            self._spawn(self._handler.attend())
            for check in options.rules.of_kind("check"):
                every, timeout = options.check_every, options.settings.turn_timeout
                self._spawn(self._timers.keep_checking(check, every, timeout, options.cwd, self._changed.set))
            try:
                await self._schedule()
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)
        with contextlib.suppress(Passing):  # it is all stored, and the next listener sends it
            await self._outbox.flush()
        if self._handler.mode == "wait" and self._handled:
            self._timers.forget_spent()
        elif self._reader.closed:
            raise self._reader.closed

    async def _schedule(self) -> None:
        give_up_at = self._options.give_up_at
        while not (self._handler.mode == "wait" and self._handled):
            self._changed.clear()
            if self._failure:
                raise self._failure
            now = time.time()
            if now - self._pruned_at > HOUR:
                self._wakes.prune()
                self._pruned_at = now
            retry_at, held_until = self._hand_over(now)
            batch = self._reader.batch
            self._monitor.set(waiting=batch.waiting, oldest_at=batch.oldest_waiting_at, held_until=held_until)
            moments = [retry_at, held_until, now + LONGEST_NAP]
            if len(self._busy) < self._handler.capacity and not held_until:
                moments += [batch.due_at(), None if self._timer_is_running() else self._timers.due_at()]
            if not self._busy:
                if (self._reader.closed and not retry_at) or (give_up_at and now >= give_up_at):
                    return
                moments.append(give_up_at)
            await until_set(self._changed, min(moment for moment in moments if moment is not None) - time.time())

    def _hand_over(self, now: float) -> tuple[float | None, float | None]:
        """Starts all that is due. Returns when the next retry is, and until when the budget holds a wake back."""
        stored = self._wakes.unfinished(besides=set(self._busy))
        retry_at = min((wake.next_retry_at for wake in stored if wake.next_retry_at > now), default=None)
        # What the agent already has is only followed, so neither budget nor capacity applies.
        for wake in stored:
            if wake.receipt:
                self._start(wake)
        due = (wake for wake in stored if wake.id not in self._busy and wake.next_retry_at <= now)
        while len(self._busy) < self._handler.capacity and (next_wake := next(due, None) or self._freeze(now)):
            if per_hour := self._handler.budget_for(next_wake):
                # An open wake counts however old it is, since its turn may be yet to begin.
                frees_at = self._wakes.budget_frees_at(self._handler.mode, per_hour - len(self._busy))
                if frees_at > now:
                    self._monitor.failing(
                        "delivery", f"All {per_hour} turns of this hour are used. The next one waits."
                    )
                    return retry_at, frees_at
            self._monitor.working("delivery")
            self._wakes.update(next_wake, attempts=next_wake.attempts + 1)
            self._start(next_wake)
        return retry_at, None

    def _freeze(self, now: float) -> Wake | None:
        with self._wakes.store.transaction(ring=False):
            events: list[Json] = [] if self._timer_is_running() else self._timers.fire(now)
            if self._reader.closed and self._options.rules.of_kind("closed") and not self._told_of_closing:
                self._told_of_closing = True
                events.append({"kind": "closed", "trigger": "closed", "at": timestamp(now)})
            # A closed Room gets no more messages, so there is nothing to let settle.
            if wake := self._reader.batch.take(float("inf") if self._reader.closed else now, events):
                self._wakes.freeze(wake)
        return wake

    def _timer_is_running(self) -> bool:
        return any(wake.events for wake in self._busy.values())

    def _start(self, wake: Wake) -> None:
        self._busy[wake.id] = wake
        self._spawn(self._work(wake))

    async def _work(self, wake: Wake) -> None:
        span = f"#{wake.after + 1}-{wake.through}" if wake.through > wake.after else "no messages"
        self._monitor.note(f"{wake.id} ({', '.join(wake.fired)}; {span}) is handed over, try {wake.failures + 1}")
        try:
            answer = await self._handler.handle(wake)
        except Failed as failure:
            self._count_turn(wake)
            self._failed(wake, failure)
        else:
            with self._wakes.store.transaction():
                self._count_turn(wake)
                if self._handler.acks:
                    self._wakes.complete(wake, postable(answer or "", self._options.secrets))
        self._handled += 1
        self._timers.run_ended()
        del self._busy[wake.id]
        self._outbox.nudge()

    def _count_turn(self, wake: Wake) -> None:
        if self._handler.budget_for(wake):
            self._wakes.count_turn(self._handler.mode)

    def _failed(self, wake: Wake, failure: Failed) -> None:
        reason, failures = safe_line(failure, self._options.secrets), wake.failures + 1
        if failures < self._options.settings.max_tries and not failure.final:
            retry_at = time.time() + min(FIRST_RETRY_SECONDS * 2 ** min(wake.failures, 16), LONGEST_RETRY_SECONDS)
            retry = {"failures": failures, "next_retry_at": retry_at, "last_error": reason}
            self._wakes.update(wake, status="pending", receipt=None, **retry)
            outcome = "will be tried again"
        elif len(wake.cues) > 1 and not failure.final:
            self._wakes.split(wake)
            outcome = "is tried message by message"
        else:
            self._wakes.set_aside(wake, reason, self._handler.failure_notice if wake.asking else None)
            outcome = f"is set aside after try {failures} (`cw room retry {wake.id}`)"
        self._monitor.fault("delivery", f"{wake.id} {outcome}: {reason}")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            self._failure = self._failure or task.exception()
        self._changed.set()
