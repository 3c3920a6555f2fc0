"""Concurrent work that never outlives its caller, so that the next call has the files to itself."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

_First = TypeVar("_First")
_Second = TypeVar("_Second")


async def in_a_thread(work: Callable[[threading.Event], _First]) -> _First:
    """A thread cannot be cancelled, so a cancellation tells it to stop and waits for it."""
    stop = threading.Event()
    running = asyncio.get_running_loop().run_in_executor(None, work, stop)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.wait([running])
        raise


async def off_the_loop(work: Callable[[], _First]) -> _First:
    """For work that cannot stop early."""
    return await in_a_thread(lambda _stop: work())


async def together(first: Awaitable[_First], second: Awaitable[_Second]) -> tuple[_First, _Second]:
    one, other = await asyncio.gather(first, second, return_exceptions=True)
    if isinstance(one, BaseException):
        raise one
    if isinstance(other, BaseException):
        raise other
    return one, other
