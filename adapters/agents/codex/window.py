"""The terminal that shows a thread, and noticing that `/new` or `/resume` has switched it to another."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

import psutil

from adapters.agents.base.transcript_agent import WindowSwitch
from adapters.agents.codex.daemon import Daemon
from adapters.agents.codex.home import CodexHome, OpenThread
from adapters.agents.codex.processes import role_of, working_folder
from adapters.agents.contract import Context
from adapters.agents.support.binding import same_path


class CodexWindow:
    """Keeps `memory["window"]`:

    opening    the thread, the pid that holds it, and when that opened it
    terminals  the pids that may be showing it
    since      only a thread that was opened after this can be a switch
    """

    def __init__(self, context: Context, home: CodexHome, daemon: Daemon) -> None:
        self._memory = context.memory
        self._cwd = context.cwd
        self._home = home
        self._daemon = daemon

    def terminals(self, holder: int) -> list[int]:
        """Nothing says which terminal shows a thread of the daemon, so it may be any in this folder."""
        if role_of(holder) != "app-server":
            return [holder]
        found = []
        for process in psutil.process_iter(["name"]):
            with contextlib.suppress(psutil.Error):
                is_terminal = process.info["name"] == "codex" and role_of(process.pid) == "terminal"
                if is_terminal and same_path(working_folder(process), self._cwd):
                    found.append(process.pid)
        return found

    def remember(self, thread: str, holder: int) -> None:
        """Records where the thread is shown, once for each time that it is opened."""
        opening = [thread, holder, self._home.opened_at(thread)]
        window = self._memory.get("window") or {}
        if window.get("opening") != opening:
            self._memory["window"] = {"opening": opening, "terminals": self.terminals(holder), "since": time.time()}

    async def switch_from(self, thread: str) -> WindowSwitch | None:
        window = self._memory.get("window")
        if not window or len(window["terminals"]) != 1:
            return None
        remembered_thread, holder, _ = window["opening"]
        if remembered_thread != thread:
            return None
        is_on_daemon = window["terminals"] != [holder]
        for other in self._opened_after(thread, holder, window["since"]):
            if not is_on_daemon:
                return WindowSwitch(holder, other.id, other.cwd or str(self._cwd))
            cwd = await self._daemon.terminal_folder(other.id)
            if not same_path(cwd, self._cwd):
                continue
            if self.terminals(holder) == window["terminals"]:
                return WindowSwitch(holder, other.id, cwd)
            self._memory["window"] = window | {"since": other.at}  # a second terminal has opened it
            break
        return None

    def _opened_after(self, thread: str, holder: int, since: float) -> Iterator[OpenThread]:
        """The threads that the holder has opened after both `thread` and `since`, newest first."""
        for other in self._home.opened_by(holder):
            if other.id == thread or other.at <= since:
                return
            yield other
