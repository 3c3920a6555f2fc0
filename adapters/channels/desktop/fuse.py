"""The idle fuse: telling a person's input from cw's own, which resets the system's idle time just the same."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from adapters.channels.desktop.driver import Attention

# The system's clock for input is coarser than ours.
SLACK = 0.05


class Held(Exception):
    """The desktop is not cw's to use just now. The message says why."""


class PersonPresent(Held):
    pass


class Fuse:
    """All of a user's agents and projects share one keyboard, so the lock and the record are files."""

    def __init__(self, required_idle: float) -> None:
        self.required_idle = required_idle
        display = re.sub(r"\W", "-", os.environ.get("DISPLAY", ""))
        self._record = user_cache_path("cw") / f"desktop{display}.json"

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        try:
            lock = FileLock(self._record.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            raise Held("cw is using the keyboard for another agent") from None
        with lock:
            yield

    def require_rest(self, attention: Attention) -> None:
        if not self.required_idle:
            return
        if (person_at := self.person_at(attention)) is None:
            raise PersonPresent("the keyboard's idle time cannot be read, which counts as a person at work")
        if time.time() - person_at < self.required_idle:
            raise PersonPresent(f"waiting until keyboard and mouse have rested for {self.required_idle:g} s")

    def person_at(self, attention: Attention) -> float | None:
        """When a person last used the keyboard or mouse."""
        if attention.last_input is None:
            return None
        with contextlib.suppress(OSError, ValueError):
            own_at, person_at = json.loads(self._record.read_bytes())
            if attention.last_input <= own_at + SLACK <= time.time() + SLACK:
                return min(float(person_at), attention.last_input)
        return attention.last_input

    def note_own_input(self, person_at: float) -> None:
        self._record.write_text(json.dumps([time.time(), person_at]), encoding="utf-8")
