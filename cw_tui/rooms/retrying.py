"""Trying a request to a Room again."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from adapters.room.errors import TemporaryRoomError
from cw_tui.core.wait_times import backoff

FIRST_DELAY = 0.25
LONGEST_DELAY = 30.0
T = TypeVar("T")
MOST_TRIES = 5
LONGEST_DELAY_OF_A_COMMAND = 60


def retry_delay(error: TemporaryRoomError, failures: int) -> float:
    """A backoff with jitter, or what the server asked for if that is longer."""
    delay = backoff(FIRST_DELAY, failures, longest=LONGEST_DELAY) * random.uniform(0.5, 1)
    return max(delay, error.retry_after or 0)


async def with_retries(call: Callable[[], Awaitable[T]]) -> T:
    """A few tries, for a command that somebody is waiting for. The call must be safe to repeat."""
    failures = 0
    while True:
        try:
            return await call()
        except TemporaryRoomError as error:
            failures += 1
            delay = retry_delay(error, failures)
            if failures == MOST_TRIES or delay > LONGEST_DELAY_OF_A_COMMAND:
                raise
            await asyncio.sleep(delay)
