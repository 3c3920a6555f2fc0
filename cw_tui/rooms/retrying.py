"""Trying a request to a Room again."""

from __future__ import annotations

import random

from adapters.room.faults import Passing
from cw_tui.core.guards import backoff

FIRST_DELAY = 0.25
LONGEST_DELAY = 30.0


def retry_delay(error: Passing, failures: int) -> float:
    """A backoff with jitter, or what the server asked for if that is longer."""
    delay = backoff(FIRST_DELAY, failures, longest=LONGEST_DELAY) * random.uniform(0.5, 1)
    return max(delay, error.retry_after or 0)
