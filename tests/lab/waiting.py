"""Waiting on a condition. The limit is only there to end a test that has failed."""

import asyncio
import inspect
import time

LIMIT = 90
SHORTEST_PAUSE = 0.02
LONGEST_PAUSE = 0.1


def until(condition, *, limit=LIMIT, explain=lambda: ""):
    for pause in _pauses(limit):
        value = condition()
        if value:
            return value
        time.sleep(pause)
    raise AssertionError(f"never happened: {_source(condition)}\n{explain()}")


async def eventually(condition, *, limit=LIMIT, explain=lambda: ""):
    """`until` for async tests; the condition may be a coroutine function."""
    for pause in _pauses(limit):
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        await asyncio.sleep(pause)
    raise AssertionError(f"never happened: {_source(condition)}\n{explain()}")


def _pauses(limit):
    """They grow, since asking often takes CPU time from what the test is waiting for."""
    began = time.monotonic()
    waited = 0
    while waited < limit:
        yield min(SHORTEST_PAUSE + waited / 20, LONGEST_PAUSE)
        waited = time.monotonic() - began
    yield 0


def _source(condition):
    try:
        return inspect.getsource(condition).strip()
    except (OSError, TypeError):
        return repr(condition)
