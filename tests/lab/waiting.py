"""Waiting on a condition. The limit is only there to end a test that has failed."""

import asyncio
import inspect
import time

LIMIT = 90


def until(condition, *, limit=LIMIT, explain=lambda: ""):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never happened: {_source(condition)}\n{explain()}"
        time.sleep(0.03)
    return value


async def eventually(condition, *, limit=LIMIT, explain=lambda: ""):
    """`until` for async tests; the condition may be a coroutine function."""
    deadline = time.monotonic() + limit
    while not (value := await result if inspect.isawaitable(result := condition()) else result):
        assert time.monotonic() < deadline, f"never happened: {_source(condition)}\n{explain()}"
        await asyncio.sleep(0.03)
    return value


def _source(condition):
    try:
        return inspect.getsource(condition).strip()
    except (OSError, TypeError):
        return repr(condition)
