"""Keeping off a desktop that a person is using. cw's own input resets the idle time too, and must not count."""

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
CLOCK_SLACK = 0.05


class DesktopBusy(Exception):
    """cw may not use the desktop just now. The message says why."""


class PersonPresent(DesktopBusy):
    pass


class IdleGuard:
    """All of a user's agents and projects share one keyboard, so they share a lock and cw's last input in files."""

    def __init__(self, required_idle: float) -> None:
        self.required_idle = required_idle
        display = re.sub(r"\W", "-", os.environ.get("DISPLAY", ""))
        self._own_input_file = user_cache_path("cw") / f"desktop{display}.json"

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        try:
            lock = FileLock(self._own_input_file.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            raise DesktopBusy("cw is using the keyboard for another agent") from None
        with lock:
            yield

    def require_idle(self, attention: Attention) -> None:
        if not self.required_idle:
            return
        human_input_at = self.last_human_input(attention)
        if human_input_at is None:
            raise PersonPresent("the keyboard's idle time cannot be read, which counts as a person at work")
        if time.time() - human_input_at < self.required_idle:
            raise PersonPresent(f"waiting until keyboard and mouse have rested for {self.required_idle:g} s")

    def last_human_input(self, attention: Attention) -> float | None:
        if attention.last_input is None:
            return None
        with contextlib.suppress(OSError, ValueError):
            own_input_at, human_input_at = json.loads(self._own_input_file.read_bytes())
            is_own_input = attention.last_input <= own_input_at + CLOCK_SLACK
            has_clock_gone_back = own_input_at > time.time()
            if is_own_input and not has_clock_gone_back:
                return min(float(human_input_at), attention.last_input)
        return attention.last_input

    def record_own_input(self, human_input_at: float) -> None:
        self._own_input_file.write_text(json.dumps([time.time(), human_input_at]), encoding="utf-8")
