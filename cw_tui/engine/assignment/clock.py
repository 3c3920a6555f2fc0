"""Waiting for a time of day. The loop's own clock neither jumps nor runs while the machine sleeps."""

from __future__ import annotations

import time

CLOCK_CHECK_SECONDS = 20


def seconds_until(moment: float) -> float:
    """How long to wait before looking at the clock again."""
    return min(max(moment - time.time(), 0.01), CLOCK_CHECK_SECONDS)
