"""The one budget that a run's assignments share. It is never touched across an await, so it is exact without locks."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from cw_tui.core.guards import LIMITS, TIME, Limit, Limits, Spent
from cw_tui.core.wait_times import next_time
from cw_tui.store.database import Store
from cw_tui.store.runs import get_run, update_run

# The most working time that a killed engine can fail to book.
HEARTBEAT_SECONDS = 10


class Budget:
    def __init__(
        self, store: Store, run: int, limits: Limits, finish_by: str | None, on_time_up: Callable[[], None]
    ) -> None:
        self._store = store
        self._run = run
        self._finish_by = finish_by
        self._on_time_up = on_time_up
        stored = get_run(store, run)
        self._booked = Spent(stored["rounds"], stored["worked_seconds"], stored["cost_usd"], stored["tokens"])
        self._opened_at: float | None = time.time()
        # Monotonic, so that neither a clock jump nor a suspended laptop counts.
        self._running_since: float | None = None
        self._working: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None
        self.set_limits(limits)

    @property
    def spent(self) -> Spent:
        if self._running_since is None:
            return self._booked
        return self._booked.plus(Spent(seconds=time.monotonic() - self._running_since))

    def is_reached(self, limit: Limit) -> bool:
        return self.limits.is_reached(limit, self.spent)

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._save(**{limit.column: limits.get(limit) for limit in LIMITS})
        self._schedule_tick()

    def set_ended(self, *, has_ended: bool) -> None:
        """Whoever continues a run that has ended means the next such time of day, not one that has passed."""
        self._opened_at = None if has_ended else self._opened_at or time.time()
        self._save(opened_at=self._opened_at, finish_at=self.finish_at(self._finish_by))

    def keep_opening(self) -> None:
        """For an engine that replaces a dead one by itself, which must not move `finish_by` to the next day."""
        self._opened_at = get_run(self._store, self._run)["opened_at"] or self._opened_at

    def finish_at(self, finish_by: str | None) -> float | None:
        if finish_by is None or self._opened_at is None:
            return None
        return next_time(datetime.fromtimestamp(self._opened_at), finish_by).timestamp()

    @contextmanager
    def booking(self, spent: Spent) -> Iterator[None]:
        """The transaction in which to store what is paid for."""
        self._booked = self._booked.plus(spent)
        with self._store.transaction():
            self._save(rounds=self._booked.rounds, cost_usd=self._booked.cost_usd, tokens=self._booked.tokens)
            yield

    def set_working(self, worker: str, *, is_working: bool) -> None:
        """The clock runs while any worker is working."""
        if is_working:
            self._working.add(worker)
        else:
            self._working.discard(worker)
        is_running = self._running_since is not None
        if is_running == bool(self._working):
            return
        self._booked = self.spent
        self._running_since = time.monotonic() if self._working else None
        self._save()
        self._schedule_tick()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _save(self, **columns: object) -> None:
        since = None if self._running_since is None else time.time()
        update_run(self._store, self._run, worked_seconds=self.spent.seconds, working_since=since, **columns)

    def _schedule_tick(self) -> None:
        self.close()
        if self._running_since is None:
            return
        seconds_left = self.limits.get(TIME, 0) - self.spent.seconds
        delay = seconds_left if 0 < seconds_left < HEARTBEAT_SECONDS else HEARTBEAT_SECONDS
        self._timer = asyncio.get_running_loop().call_later(delay, self._tick)

    def _tick(self) -> None:
        self._schedule_tick()
        if self.is_reached(TIME):
            self._on_time_up()
        with self._store.transaction(durable=False, ring=False):
            self._save()
