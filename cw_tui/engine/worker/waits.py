"""What makes a whip wait: a pause, or a time window."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from adapters.waiting import until_set
from cw_tui.core.endings import Ended, Ending, Scope
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.stops import Stop
from cw_tui.core.wait_times import next_opening
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.clock import seconds_until

FOREVER = 1e9
STOPPED_BY_PAUSE = Ending(
    Scope.WORKER, Stop.STOPPED, "The run was paused, under --exit-on-pause.", "Lift the pause with `cw resume`."
)


class Pause:
    """One worker's pause. The files are the signal, so that it works with or without an engine."""

    def __init__(self, run_file: Path, own_file: Path, *, ends_run: bool, record_changes: Callable[[], None]) -> None:
        self.run_file = run_file
        self.own_file = own_file
        self.ends_run = ends_run
        self.record_changes = record_changes
        self.was_on = self.is_on
        """As last recorded."""

    @property
    def is_on(self) -> bool:
        return os.path.exists(self.run_file) or os.path.exists(self.own_file)


@dataclass(frozen=True)
class Waits:
    assignment: Assignment
    pause: Pause
    display: ActivityDisplay
    woken: asyncio.Event

    async def rest(self, seconds: float | None = None) -> None:
        """Until something happens, or for so long."""
        to_finish = self.assignment.spending.seconds_to_finish
        if to_finish:
            seconds = to_finish if seconds is None else min(seconds, to_finish)
        await until_set(self.woken, seconds)
        self.woken.clear()

    def pause_holds(self) -> bool:
        if self.pause.was_on != self.pause.is_on:  # the watch has not told of it yet
            self.pause.record_changes()
        if not self.pause.is_on:
            return False
        if self.pause.ends_run:
            raise Ended(*STOPPED_BY_PAUSE)
        if self._is_past_finish:
            self.stop_if_out_of_time()
        self.display.show(Activity("paused", "No whip is sent until `cw resume`.", uses_time=False))
        return True

    def seconds_outside_window(self) -> float | None:
        """How long to rest before asking again; None inside the window."""
        guard = self.assignment.settings.guard
        window = guard.work_window
        if not window:
            return None
        opening = next_opening(datetime.fromtimestamp(time.time()), window.start, window.to)
        if opening is None:
            return None
        detail = f"Outside the time window, which opens at {window.start}."
        self.display.show(Activity("waiting", detail, until=opening.timestamp(), uses_time=False))
        return seconds_until(opening.timestamp())

    def stop_if_out_of_time(self) -> None:
        is_time_up = self.assignment.is_out_of_time or self._is_past_finish
        ending = self.assignment.spending.limit_reached() if is_time_up else None
        if ending:
            raise Ended(*ending)

    @property
    def _is_past_finish(self) -> bool:
        return self.assignment.is_supervised and self.assignment.spending.is_past_finish
