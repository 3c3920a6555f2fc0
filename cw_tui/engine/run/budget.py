"""The one budget of a run. Only the engine's loop touches it, and never across an await, so it is exact."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from cw_tui.core.guards import Limits
from cw_tui.core.stops import Stop
from cw_tui.store.database import Store
from cw_tui.store.runs import get_run, update_run

# The most working time that a killed engine can fail to book.
HEARTBEAT_SECONDS = 10


class Budget:
    def __init__(self, store: Store, run: int, limits: Limits, time_is_up: Callable[[], None]) -> None:
        self._store, self._run, self._time_is_up = store, run, time_is_up
        stored = get_run(store, run)
        self.rounds, self.cost_usd = stored["rounds"], stored["cost_usd"]
        self._worked = stored["worked_seconds"]
        # Monotonic, so that neither a clock jump nor a suspended laptop counts.
        self._since: float | None = None
        self._working: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None
        self.set_limits(limits)

    @property
    def seconds(self) -> float:
        return self._worked + (0 if self._since is None else time.monotonic() - self._since)

    def reached(self) -> tuple[Stop, str] | None:
        return self.limits.reached(self.rounds, self.seconds, self.cost_usd)

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._save(
            max_rounds=limits.max_rounds, max_seconds=limits.max_wall_clock or None, max_cost_usd=limits.max_cost_usd
        )
        self._schedule()

    def book(self, *, rounds: int = 0, cost_usd: float = 0) -> None:
        """Call it in the transaction that stores what is paid for."""
        self.rounds += rounds
        self.cost_usd += cost_usd
        self._save(rounds=self.rounds, cost_usd=self.cost_usd)

    def set_working(self, agent: str, working: bool) -> None:
        """The clock runs while any agent is neither paused, parked, stopped nor outside its window."""
        (self._working.add if working else self._working.discard)(agent)
        if bool(self._working) != (self._since is not None):
            self._worked, self._since = self.seconds, time.monotonic() if self._working else None
            self._save()
            self._schedule()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _save(self, **columns: object) -> None:
        since = None if self._since is None else time.time()
        update_run(self._store, self._run, worked_seconds=self.seconds, working_since=since, **columns)

    def _schedule(self) -> None:
        self.close()
        if self._since is not None:
            left = (self.limits.max_wall_clock or 0) - self.seconds
            delay = min(left, HEARTBEAT_SECONDS) if left > 0 else HEARTBEAT_SECONDS
            self._timer = asyncio.get_running_loop().call_later(delay, self._tick)

    def _tick(self) -> None:
        self._schedule()
        if self.limits.out_of_time(self.seconds):
            self._time_is_up()
        with self._store.transaction(durable=False, ring=False):
            self._save()
