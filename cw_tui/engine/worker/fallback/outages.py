"""Which agents cannot work. The run's workers and tasks share this, so that one failed turn tells them all."""

from __future__ import annotations

import time
from typing import NamedTuple

from cw_tui.config.settings import GuardSettings
from cw_tui.core.outages import Cause, rest_after
from cw_tui.core.wait_times import backoff
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.reserve import Outage
from cw_tui.engine.worker.retries import LIMIT_WITHOUT_RESET, MOST_LIMITS_IN_A_ROW


class Failure(NamedTuple):
    cause: Cause
    detail: str
    began_at: float
    """Of the turn that failed."""
    reset: float | None = None
    is_lasting: bool = False
    """Waiting will not end it."""


class Outages:
    def __init__(self, keeper: Assignment) -> None:
        """`keeper` stores the usage limits. A new engine finds out the rest anew, since the owner may have fixed it."""
        self._keeper = keeper
        self._by_program = dict(keeper.progress.usage_limits)

    def of(self, program: str) -> Outage | None:
        return self._by_program.get(program)

    def note(self, program: str, failure: Failure, guard: GuardSettings) -> None:
        """Turns that began before the last failure was noted count as one try with it."""
        earlier = self.of(program)
        tries = 1
        if earlier and earlier.cause == failure.cause:
            is_same_try = failure.began_at < earlier.noted_at
            if is_same_try and failure.reset == earlier.reset and not failure.is_lasting:
                return
            tries = earlier.tries if is_same_try else earlier.tries + 1
        outage = _outage_after(failure, tries, guard)
        outage.is_told = earlier is not None and earlier.is_told
        self._by_program[program] = outage
        self._save()

    def forget(self, program: str) -> None:
        if self._by_program.pop(program, None):
            self._save()

    def _save(self) -> None:
        limits = {program: outage for program, outage in self._by_program.items() if outage.cause == "limit"}
        self._keeper.progress.usage_limits = limits
        self._keeper.save()


def _outage_after(failure: Failure, tries: int, guard: GuardSettings) -> Outage:
    now = time.time()
    is_limit = failure.cause == "limit"
    first_wait = LIMIT_WITHOUT_RESET if is_limit and failure.reset is None else guard.backoff
    retry_at = max(failure.reset or 0, now + backoff(first_wait, tries))
    has_tries_left = tries <= (MOST_LIMITS_IN_A_ROW if is_limit else guard.max_retries)
    return Outage(
        cause=failure.cause,
        detail=failure.detail,
        noted_at=now,
        tries=tries,
        reset=failure.reset,
        back_at=_back_at(failure, tries, guard),
        retry_at=retry_at if has_tries_left and not failure.is_lasting else None,
    )


def _back_at(failure: Failure, tries: int, guard: GuardSettings) -> float:
    """A reset that has passed is believed once, since it may have come while no engine ran."""
    now = time.time()
    if failure.reset and (failure.reset > now or tries == 1):
        return failure.reset
    return now + rest_after(failure.cause, tries, guard.backoff)
