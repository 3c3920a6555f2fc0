"""Waiting for an event with a timeout, and for a call that must not hold up the program's exit."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def until_set(event: asyncio.Event, seconds: float | None) -> None:
    """Returns when the event is set, or when the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def in_daemon_thread(call: Callable[[], T]) -> T:
    """At exit Python waits for the threads of `asyncio.to_thread`, and not for this one."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as error:
            result.set_exception(error)

    result.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
