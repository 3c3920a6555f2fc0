"""The engine in this process, printing a line for each event."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import sys
import threading
import time

from adapters.text import plain
from cw_tui.cli.common import LOG_LEVELS, set_log_level, warn
from cw_tui.config.loading import Loaded
from cw_tui.engine.run.process import run_engine
from cw_tui.engine.run.request import Request
from cw_tui.engine.run.run import Audience
from cw_tui.store.history import Event
from cw_tui.store.project import Project

_LEVELS = {
    **dict.fromkeys(("evidence", "plan-reload", "plan-contract", "poke-decision"), "debug"),
    **dict.fromkeys(("warning", "approval"), "warn"),
    **dict.fromkeys(("error", "stop", "multi-stop"), "error"),
}


class Printer:
    def __init__(self) -> None:
        self._levels: dict[str | None, str] = {None: "info"}
        self._width = 0

    def configure(self, loaded: Loaded) -> None:
        self._levels = {None: loaded.settings.runtime.log_level}
        self._levels |= {agent.name: agent.runtime.log_level for agent in loaded.agents}
        set_log_level(min(self._levels.values(), key=LOG_LEVELS.index))
        self._width = max(len(agent.name) for agent in loaded.agents) if loaded.several else 0

    def hear(self, event: Event) -> None:
        kind, least = event["kind"], self._levels.get(event["agent"], self._levels[None])
        if LOG_LEVELS.index(_LEVELS.get(kind, "info")) < LOG_LEVELS.index(least):
            return
        words = [time.strftime("%H:%M:%S", time.localtime(event["at"] / 1000))]
        words += [(event["agent"] or "").ljust(self._width)] if self._width else []
        words += [f"{kind:<7}", *([f"round {event['round']}"] if event.get("round") is not None else [])]
        words += [f"{event['status']} {event['confidence']:.2f}"] if kind == "verdict" else []
        try:
            if kind == "warning":
                warn(event["summary"])
            else:
                print(*words, event["summary"], sep="  ", flush=True)
        except OSError:  # the terminal or the pipe is gone, which stops nothing
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Keyboard:
    """Lines from stdin for the human judge, one question at a time."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._lines: asyncio.Queue[str] | None = None

    async def read_line(self, prompt: str) -> str:
        async with self._turn:
            if self._lines is None:
                self._lines = asyncio.Queue()
                threading.Thread(target=self._read, args=(asyncio.get_running_loop(), self._lines), daemon=True).start()
            while sys.stdin.isatty() and not self._lines.empty():  # typed before it was asked
                self._lines.get_nowait()
            print(plain(prompt), flush=True)
            return await self._lines.get()

    @staticmethod
    def _read(loop: asyncio.AbstractEventLoop, lines: asyncio.Queue[str]) -> None:
        # Unbuffered, because a thread that holds sys.stdin's lock would hang the interpreter's exit.
        with contextlib.suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(lines.put_nowait, line.decode(errors="replace"))


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            (warn if record.levelno >= logging.WARNING else print)(plain(record.getMessage()))


def run_in_foreground(project: Project, request: Request) -> int:
    project.create_state_dir()
    file = logging.FileHandler(project.log_path, encoding="utf-8", errors="replace", delay=True)
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", handlers=[file, _OneLine()]
    )
    logging.getLogger("adapters").setLevel(logging.INFO)
    printer = Printer()
    audience = Audience(lambda warnings: None, printer.hear, Keyboard().read_line, printer.configure)
    return run_engine(project, request, audience).exit_code
