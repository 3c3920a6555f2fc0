"""Waiting for an agent's program, which is missing for some seconds while it updates itself."""

from __future__ import annotations

import time

from cw_tui.config.settings import GuardSettings

LONGEST_UPDATE = 60.0
# The owner may be waiting at the terminal for the engine to start.
LONGEST_AT_START = 20.0
UPDATING = "The agent's program is missing. It may be updating itself, so cw waits for it."


class UpdateWait:
    def __init__(self, guard: GuardSettings, longest: float = LONGEST_UPDATE) -> None:
        self._limit = min(longest, guard.wait_for_agent_start or longest)
        self._missing_since: float | None = None

    def seconds_to_next_try(self) -> float | None:
        """None when the program has been missing for too long."""
        now = time.monotonic()
        self._missing_since = self._missing_since or now
        missing_for = now - self._missing_since
        if missing_for >= self._limit:
            return None
        return 0.5 + missing_for / 10

    def reset(self) -> None:
        self._missing_since = None
