"""The loop that `wait`, `watch` and `serve` share: store a wake, hand it over, store the result."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Coroutine
from typing import Any, Literal, NamedTuple

from adapters.errors import Problem
from adapters.process.identity import started_at
from adapters.room.client import RoomClient
from adapters.room.errors import RoomBlocked, RoomClosed, TemporaryRoomError
from adapters.room.wire import Json, timestamp
from adapters.waiting import until_set
from cw_tui.core.wait_times import backoff
from cw_tui.rooms.handler import HandlerError, ListenerOptions, WakeHandler
from cw_tui.rooms.health import HealthMonitor, ListenerLog, read_health, safe_line
from cw_tui.rooms.outbox import Outbox, postable
from cw_tui.rooms.reader import RoomReader
from cw_tui.rooms.timers import Timers
from cw_tui.rooms.wakes import HOUR, Wake, Wakes

FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 300.0
# Deadlines are on the wall clock, which keeps running while a sleeping machine's timers do not.
LONGEST_SLEEP = 30.0
NUDGE = getattr(signal, "SIGURG", None)
"""Makes a listener read the store. Other processes ignore it, and a file watch would cost an idle one CPU time."""


class _Waits(NamedTuple):
    """Why stored wakes have not been started."""

    next_retry_at: float | None
    budget_frees_at: float | None


class RoomListener:
    """The caller holds the seat's listener lock."""

    def __init__(
        self, client: RoomClient, wakes: Wakes, handler: WakeHandler, options: ListenerOptions, log: ListenerLog
    ) -> None:
        self._wakes = wakes
        self._handler = handler
        self._options = options
        self._changed = asyncio.Event()
        self._health = HealthMonitor(wakes.store, wakes.seat, log)
        self._reader = RoomReader(client, wakes, self._health, self._changed.set, options.give_up_at)
        self._outbox = Outbox(client, wakes, self._health, self._reader.room_ended)
        self._timers = Timers(wakes.store, wakes.seat, options.rules.triggers, options.secrets, rearm=options.rearm)
        self._tasks: set[asyncio.Task[None]] = set()
        self._task_error: BaseException | None = None
        self._in_progress: dict[str, Wake] = {}
        self._has_handled_a_wake = False
        self._has_fired_closed = False
        self._pruned_at = 0.0

    async def run(self) -> None:
        """Returns when a `wait` is over.

        Raises `RoomClosed` at the Room's end, and `RoomBlocked` when a person must act.
        """
        self._refuse_if_agent_has_wakes()
        if NUDGE:
            asyncio.get_running_loop().add_signal_handler(NUDGE, self._changed.set)
        self._record_start()
        try:
            await self._listen()
        except Problem as error:
            self._health.update(end=_end_by(error), end_reason=safe_line(error, self._options.secrets))
            self._health.store_error("process", error)
            raise
        except asyncio.CancelledError:
            self._health.update(end="stopped")
            raise
        self._health.update(end="stopped")

    def _refuse_if_agent_has_wakes(self) -> None:
        if self._handler.mode != "serve" and any(wake.receipt for wake in self._wakes.unfinished()):
            raise Problem("The agent still has mentions of this seat. `cw room serve` posts their answers.")

    def _record_start(self) -> None:
        earlier = read_health(self._wakes.store, self._wakes.seat)
        if earlier and not earlier["end"]:
            self._health.store_error("process", f"The listener with pid {earlier['process'][0]} died without a word.")
        self._health.update(
            mode=self._handler.mode,
            process=(os.getpid(), started_at(os.getpid())),
            service=os.environ.get("CW_SERVICE"),
            started_at=time.time(),
            end=None,
        )

    async def _listen(self) -> None:
        push = self._options.push
        self._outbox.server_acked = await self._reader.connect(self._options.rules)
        async with self._reader.receiving_push(push) if push else contextlib.nullcontext():
            self._log_triggers()
            self._start_background_tasks()
            try:
                await self._schedule()
            finally:
                await self._cancel_tasks()
        with contextlib.suppress(TemporaryRoomError):  # it is all stored, and the next listener sends it
            await self._outbox.flush()
        if self._wait_is_over:
            self._timers.forget_fired()
        elif self._reader.closed:
            raise self._reader.closed

    def _log_triggers(self) -> None:
        seat = self._wakes.seat
        labels = ", ".join(trigger.label for trigger in self._options.rules.triggers)
        self._health.log(f"Listening to {seat.room_name} as {seat.name}, on: {labels}")
        for line in self._timers.describe():
            self._health.log(line)

    def _start_background_tasks(self) -> None:
        options = self._options
        poll_interval = options.settings.poll_interval
        self._spawn(self._reader.keep_reading(poll_interval if options.push else None))
        self._spawn(self._reader.keep_checking_if_closed(poll_interval))
        self._spawn(self._outbox.keep_sending())
        self._spawn(self._handler.run_in_background())
        timeout = options.settings.turn_timeout
        for check in options.rules.of_kind("check"):
            self._spawn(self._timers.keep_checking(check, options.check_every, timeout, options.cwd, self._changed.set))

    @property
    def _wait_is_over(self) -> bool:
        return self._handler.mode == "wait" and self._has_handled_a_wake

    @property
    def _has_capacity(self) -> bool:
        return len(self._in_progress) < self._handler.capacity

    @property
    def _timer_wake_in_progress(self) -> bool:
        return any(wake.events for wake in self._in_progress.values())

    async def _schedule(self) -> None:
        while not self._wait_is_over:
            self._changed.clear()
            if self._task_error:
                raise self._task_error
            now = time.time()
            self._prune_hourly(now)
            waits = self._start_due_wakes(now)
            batch = self._reader.batch
            self._health.update(
                waiting=batch.waiting, oldest_at=batch.oldest_waiting_at, held_until=waits.budget_frees_at
            )
            if self._has_nothing_to_wait_for(waits, now):
                return
            await until_set(self._changed, self._next_deadline(waits, now) - time.time())

    def _prune_hourly(self, now: float) -> None:
        if now - self._pruned_at > HOUR:
            self._wakes.prune()
            self._pruned_at = now

    def _has_nothing_to_wait_for(self, waits: _Waits, now: float) -> bool:
        if self._in_progress:
            return False
        if self._reader.closed and not waits.next_retry_at:
            return True
        give_up_at = self._options.give_up_at
        return give_up_at is not None and now >= give_up_at

    def _next_deadline(self, waits: _Waits, now: float) -> float:
        deadlines = [now + LONGEST_SLEEP, waits.next_retry_at, waits.budget_frees_at]
        can_start_a_wake = self._has_capacity and not waits.budget_frees_at
        if can_start_a_wake:
            deadlines.append(self._reader.batch.due_at())
            if not self._timer_wake_in_progress:
                deadlines.append(self._timers.due_at())
        if not self._in_progress:
            deadlines.append(self._options.give_up_at)
        return min(deadline for deadline in deadlines if deadline is not None)

    def _start_due_wakes(self, now: float) -> _Waits:
        stored = self._wakes.unfinished(besides=self._in_progress)
        next_retry_at = min((wake.next_retry_at for wake in stored if wake.next_retry_at > now), default=None)
        due = []
        for wake in stored:
            if wake.receipt:  # the agent has it already, so neither budget nor capacity applies
                self._start(wake)
            elif wake.next_retry_at <= now:
                due.append(wake)
        return _Waits(next_retry_at, self._fill_capacity(due, now))

    def _fill_capacity(self, due: list[Wake], now: float) -> float | None:
        """Starts stored wakes, then new ones. If the hourly budget holds one back, returns until when."""
        while self._has_capacity:
            wake = due.pop(0) if due else self._freeze_next(now)
            if not wake:
                break
            budget = self._handler.hourly_budget(wake)
            if budget:
                # A wake in progress counts however old it is, since its turn may be yet to begin.
                frees_at = self._wakes.budget_frees_at(self._handler.mode, budget - len(self._in_progress))
                if frees_at > now:
                    message = f"All {budget} turns of this hour are used. The next one waits."
                    self._health.mark_failing("delivery", message)
                    return frees_at
            self._health.mark_working("delivery")
            self._wakes.update(wake, attempts=wake.attempts + 1)
            self._start(wake)
        return None

    def _freeze_next(self, now: float) -> Wake | None:
        """Stores a new wake, if a trigger has fired."""
        with self._wakes.store.transaction(ring=False):
            events = self._fire_events(now)
            # A closed Room gets no more messages, so there is nothing to let settle.
            wake = self._reader.batch.take(float("inf") if self._reader.closed else now, events)
            if wake:
                self._wakes.freeze(wake)
        return wake

    def _fire_events(self, now: float) -> list[Json]:
        events = [] if self._timer_wake_in_progress else self._timers.fire(now)
        has_closed_trigger = bool(self._options.rules.of_kind("closed"))
        if self._reader.closed and has_closed_trigger and not self._has_fired_closed:
            self._has_fired_closed = True
            events.append({"kind": "closed", "trigger": "closed", "at": timestamp(now)})
        return events

    def _start(self, wake: Wake) -> None:
        self._in_progress[wake.id] = wake
        self._spawn(self._handle(wake))

    async def _handle(self, wake: Wake) -> None:
        span = f"#{wake.after + 1}-{wake.through}" if wake.through > wake.after else "no messages"
        self._health.log(f"{wake.id} ({', '.join(wake.fired)}; {span}) is handed over, try {wake.failures + 1}")
        try:
            answer = await self._handler.handle(wake)
        except HandlerError as error:
            self._count_turn(wake)
            self._retry_or_set_aside(wake, error)
        else:
            with self._wakes.store.transaction():
                self._count_turn(wake)
                if self._handler.acks:
                    self._wakes.complete(wake, postable(answer or "", self._options.secrets))
        self._has_handled_a_wake = True
        self._timers.restart_intervals()
        del self._in_progress[wake.id]
        self._outbox.send_soon()

    def _count_turn(self, wake: Wake) -> None:
        if self._handler.hourly_budget(wake):
            self._wakes.count_turn(self._handler.mode)

    def _retry_or_set_aside(self, wake: Wake, error: HandlerError) -> None:
        reason = safe_line(error, self._options.secrets)
        failures = wake.failures + 1
        if not error.final and failures < self._options.settings.max_tries:
            retry_at = time.time() + backoff(FIRST_RETRY_SECONDS, failures, longest=LONGEST_RETRY_SECONDS)
            self._wakes.update(
                wake, status="pending", receipt=None, failures=failures, next_retry_at=retry_at, last_error=reason
            )
            outcome = "will be tried again"
        elif not error.final and len(wake.cues) > 1:
            self._wakes.split(wake)
            outcome = "is tried message by message"
        else:
            self._wakes.set_aside(wake, reason, self._handler.failure_notice if wake.to_answer else None)
            outcome = f"is set aside after try {failures} (`cw room retry {wake.id}`)"
        self._health.report_error("delivery", f"{wake.id} {outcome}: {reason}")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and not self._task_error:
            self._task_error = task.exception()
        self._changed.set()

    async def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _end_by(error: Problem) -> Literal["closed", "blocked", "failed"]:
    if isinstance(error, RoomClosed):
        return "closed"
    if isinstance(error, RoomBlocked):
        return "blocked"
    return "failed"
