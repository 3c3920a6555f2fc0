"""Running a listener, a host or a soak until it ends or is told to."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import sys
from collections.abc import Coroutine
from typing import Any


def run_until_terminated(work: Coroutine[Any, Any, object]) -> None:
    """SIGTERM is a clean end, since that is how a service manager stops a process."""

    async def cancel_on_sigterm() -> None:
        task = asyncio.ensure_future(work)
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await task

    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(cancel_on_sigterm())
