"""The engine in this process, printing a line for each event."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import sys
import threading
import time

from adapters.text import plain
from cw_tui.cli.output import LOG_LEVELS, discard, is_shown, say, set_log_level, warn
from cw_tui.config.loading import LoadedSettings
from cw_tui.engine.request import Request
from cw_tui.engine.run.process import run_engine
from cw_tui.engine.run.run import Audience
from cw_tui.store.database import Store
from cw_tui.store.history import Event
from cw_tui.store.project import Project
from cw_tui.store.runs import latest_run

# Any other kind of event is "info".
_EVENT_LEVELS = {
    "evidence": "debug",
    "plan-reload": "debug",
    "plan-contract": "debug",
    "poke-decision": "debug",
    "warning": "warn",
    "approval": "warn",
    "error": "error",
    "stop": "error",
    "multi-stop": "error",
}


def run_and_print_events(project: Project, request: Request) -> int:
    project.create_state_dir()
    _set_up_logging(project)
    printer = EventPrinter(project)
    audience = Audience(lambda warnings: None, printer.print_event, LineReader().read_line, printer.configure)
    return run_engine(project, request, audience).exit_code


def _set_up_logging(project: Project) -> None:
    log_file = logging.FileHandler(project.log_path, encoding="utf-8", errors="replace", delay=True)
    logging.basicConfig(
        level=logging.WARNING,
        format="%(asctime)s %(levelname)s %(message)s",
        handlers=[log_file, _TerminalHandler()],
    )
    logging.getLogger("adapters").setLevel(logging.INFO)


class EventPrinter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._backlog: BacklogLines | None = None
        self._run_level = "info"
        self._agent_levels: dict[str | None, str] = {}
        self._name_width = 0

    def configure(self, loaded: LoadedSettings) -> None:
        self._run_level = loaded.settings.runtime.log_level
        self._agent_levels = {agent.name: agent.runtime.log_level for agent in loaded.agents}
        most_verbose = min([self._run_level, *self._agent_levels.values()], key=LOG_LEVELS.index)
        set_log_level(most_verbose)
        self._name_width = max(len(agent.name) for agent in loaded.agents) if loaded.several else 0
        with Store(self._project) as store:
            run = latest_run(store)
        self._backlog = BacklogLines() if run and run["mode"] == "backlog" else None

    def print_event(self, event: Event) -> None:
        level = _EVENT_LEVELS.get(event["kind"], "info")
        if self._backlog and not self._backlog.is_news(event):
            level = "debug"
        threshold = self._agent_levels.get(event["agent"], self._run_level)
        if not is_shown(level, threshold):
            return
        try:
            if event["kind"] == "warning":
                warn(event["summary"])
            else:
                print(self._line(event), flush=True)
        except OSError:  # the terminal or the pipe is gone, which must not stop the run
            discard(sys.stdout)
            discard(sys.stderr)

    def _line(self, event: Event) -> str:
        columns = [time.strftime("%H:%M:%S", time.localtime(event["at"] / 1000))]
        if self._name_width:
            columns.append((event["agent"] or "").ljust(self._name_width))
        kind = event["kind"].removeprefix("multi-") if self._backlog else event["kind"]
        columns.append(f"{kind:<7}")
        if event.get("round") is not None:
            task = self._backlog.task_of(event["agent"]) if self._backlog else ""
            columns.append(f"{task}round {event['round']}")
        if event["kind"] == "verdict":
            columns.append(f"{event['status']} {event['confidence']:.2f}")
        columns.append(event["summary"])
        return "  ".join(columns)


class BacklogLines:
    """Leaves out what every task would repeat, and what its `task` events say already."""

    def __init__(self) -> None:
        self._starts: set[str] = set()
        self._tasks: dict[str | None, str] = {}

    def is_news(self, event: Event) -> bool:
        """Call it once for each event."""
        kind = event["kind"]
        if kind == "task" and "task" in event:
            self._tasks[event["agent"]] = event["task"]
        if kind == "start":
            is_new = event["summary"] not in self._starts
            self._starts.add(event["summary"])
            return is_new
        if kind == "verdict":
            begins = event["round"] == 0 and event["status"] == "continue"
            return not (begins or event["status"] == "done")
        is_first_whip = kind == "whip" and event["source"] == "whip" and event.get("round") == 1
        return not is_first_whip

    def task_of(self, worker: str | None) -> str:
        """What stands before its round."""
        return f"task {self._tasks[worker]}, " if worker in self._tasks else ""


class LineReader:
    """Lines from stdin for the human judge, one question at a time."""

    def __init__(self) -> None:
        self._asking = asyncio.Lock()
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        self._thread: threading.Thread | None = None

    async def read_line(self, prompt: str) -> str:
        async with self._asking:
            if self._thread is None:
                self._thread = threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True)
                self._thread.start()
            while sys.stdin.isatty() and not self._lines.empty():  # typed before the question was asked
                self._lines.get_nowait()
            say(prompt)
            return await self._lines.get()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        # Unbuffered, because a thread that holds sys.stdin's lock would hang the interpreter's exit.
        with contextlib.suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(self._lines.put_nowait, line.decode(errors="replace"))


class _TerminalHandler(logging.Handler):
    """Prints a record's message without its traceback, which goes only to the log file."""

    def emit(self, record: logging.LogRecord) -> None:
        message = plain(record.getMessage())
        with contextlib.suppress(OSError):
            if record.levelno >= logging.WARNING:
                warn(message)
            else:
                print(message)
