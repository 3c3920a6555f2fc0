"""Waiting, in a thread or a short command, for another process to commit something."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from cw_tui.store.project import Project

T = TypeVar("T")

# A process that dies rings no bell.
LOOK_ANYWAY_MS = 250


def wait_for(project: Project, condition: Callable[[], T | None], timeout: float | None = None) -> T | None:
    """The condition's first true value, or None after the timeout."""
    from watchfiles import watch  # the engine and the panel seldom wait

    deadline = None if timeout is None else time.monotonic() + timeout
    rings = watch(
        project.client_bell.parent,
        watch_filter=None,
        step=10,
        debounce=50,
        rust_timeout=LOOK_ANYWAY_MS,
        yield_on_timeout=True,
    )
    try:
        while not (value := condition()):
            if deadline is not None and time.monotonic() > deadline:
                return None
            try:
                next(rings)
            except (OSError, RuntimeError, StopIteration):  # no watch is to be had
                time.sleep(LOOK_ANYWAY_MS / 1000)
        return value
    finally:
        rings.close()
