"""The engine as a process: one for each project, and what its signals mean."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import sqlite3
import sys
import time
from collections.abc import Callable
from typing import Any

from adapters.process.commands import await_children_without_threads
from adapters.watch import FileWatcher
from cw_tui.core.stops import Stop
from cw_tui.engine.output.notices import send_notice
from cw_tui.engine.request import AlreadyRunning, Request
from cw_tui.engine.run.assigning import Assign, one_for_each_agent
from cw_tui.engine.run.opening import open_run
from cw_tui.engine.run.own_secrets import forget_own_secrets, hide_own_secrets
from cw_tui.engine.run.run import Audience, RunLoop
from cw_tui.store import commands
from cw_tui.store.database import Store, store_problem
from cw_tui.store.handover import ask_engine_to_leave
from cw_tui.store.locks import Lock, engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run

# A Room's listener may start another engine in the gap.
HAND_OVERS = 3
# A command whose client is gone must not ambush a run that is started much later.
STALE_COMMAND_SECONDS = 60


def run_engine(project: Project, request: Request, audience: Audience, assign: Assign = one_for_each_agent) -> Stop:
    """Raises `Problem` if it cannot start, or cannot keep its records."""
    logging.raiseExceptions = False  # a log on a full disk would print a traceback for each line
    lock = engine_lock(project)
    had_store = project.store_path.exists()
    try:
        with Store(project, is_engine=True) as store:
            _take_over(project, lock, request)
            try:
                commands.withdraw_older_than(store, time.time() - STALE_COMMAND_SECONDS)
                await_children_without_threads()
                return asyncio.run(_serve(store, request, audience, assign))
            finally:
                if not had_store and latest_run(store) is None:  # a failed start makes no project of this folder
                    project.discard_store()
                lock.release()
                store.ring()
    except sqlite3.Error as error:
        raise store_problem(project.store_path, error) from error


def _take_over(project: Project, lock: Lock, request: Request) -> None:
    if lock.acquire():
        return
    with Store(project) as store:
        for _ in range(HAND_OVERS if request.supervises else 0):
            has_left = ask_engine_to_leave(store)
            if lock.acquire():
                return
            if not has_left:
                break
        run = latest_run(store)
    pid = f" (pid {run['engine_pid']})" if run and run["engine_pid"] else ""
    raise AlreadyRunning(
        f"An engine is already running in {project.root}{pid}. "
        "Watch it with `cw status --watch`, or end it with `cw stop`."
    )


async def _serve(store: Store, request: Request, audience: Audience, assign: Assign) -> Stop:
    async with FileWatcher() as watcher:
        opening = open_run(store, request)
        hide_own_secrets(store.project, opening.loaded, is_revived=request.intent != "run")
        if audience.loaded:
            audience.loaded(opening.loaded)
        run = RunLoop(store, opening, request, assign, watcher, audience)
        _handle_signals(run.abort)
        asyncio.get_running_loop().set_exception_handler(_log_error)
        try:
            stop = await run.run()
        except sqlite3.Error as error:
            # Nothing can be recorded, but the owner can still be told.
            title = f"cw: {store.project.name} has stopped (error)"
            problem = store_problem(store.project.store_path, error)
            await send_notice(opening.loaded.settings.notify, title, str(problem))
            raise
        forget_own_secrets(store.project)
        return stop


def _log_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A store that fails in a callback also fails in the next step, which ends the engine with a clear message."""
    if not isinstance(context.get("exception"), sqlite3.Error):
        loop.default_exception_handler(context)


def _handle_signals(abort: Callable[[], None]) -> None:
    """The first Ctrl+C or SIGTERM ends the run in good order, and a second ends the process."""
    loop = asyncio.get_running_loop()
    was_told = False

    def interrupted(*_: object) -> None:
        nonlocal was_told
        if was_told:
            os._exit(Stop.ABORTED.exit_code)
        was_told = True
        loop.call_soon_threadsafe(abort)

    for number in (signal.SIGINT, signal.SIGTERM):
        if sys.platform != "win32":
            # This only wakes the loop, whichever thread gets the signal; the handler below also works while it is busy.
            loop.add_signal_handler(number, lambda: None)
        signal.signal(number, interrupted)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: None)  # a lost terminal stops nothing
