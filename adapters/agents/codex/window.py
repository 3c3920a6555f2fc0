"""The terminal that shows a thread, and noticing that `/new` or `/resume` has given it another."""

from __future__ import annotations

import contextlib
import time

import psutil

from adapters.agents.base.transcribed import Moved
from adapters.agents.codex.daemon import Daemon
from adapters.agents.codex.home import Home, role_of, working_folder
from adapters.agents.contract import Context
from adapters.agents.support.binding import same_path


class Window:
    def __init__(self, context: Context, home: Home, daemon: Daemon) -> None:
        self._memory, self._cwd, self._home, self._daemon = context.memory, context.cwd, home, daemon

    def terminals(self, holder: int) -> list[int]:
        """Nothing says which terminal shows a thread of the daemon, so it may be any in this folder."""
        if role_of(holder) != "app-server":
            return [holder]
        found = []
        for process in psutil.process_iter(["name"]):
            with contextlib.suppress(psutil.Error):
                terminal = process.info["name"] == "codex" and role_of(process.pid) == "terminal"
                if terminal and same_path(working_folder(process), self._cwd):
                    found.append(process.pid)
        return found

    def note(self, thread: str, holder: int) -> None:
        """Remembers where the thread is shown, once for each time that it is opened."""
        opening, known = [thread, holder, self._home.opened_at(thread)], self._memory.get("window") or {}
        if known.get("opening") != opening:
            self._memory["window"] = {"opening": opening, "terminals": self.terminals(holder), "since": time.time()}

    async def moved_from(self, thread: str) -> Moved | None:
        window = self._memory.get("window")
        if not window or len(window["terminals"]) != 1:
            return None
        noted, holder, _ = window["opening"]
        for other in self._home.opened_by(holder) if noted == thread else ():
            if other.id == thread or other.at <= window["since"]:
                break
            if window["terminals"] == [holder]:
                return Moved(holder, other.id, other.cwd or str(self._cwd))
            if same_path(cwd := await self._daemon.terminals_folder(other.id), self._cwd):
                if self.terminals(holder) == window["terminals"]:
                    return Moved(holder, other.id, cwd)
                self._memory["window"] = window | {"since": other.at}  # a second terminal has opened it
                break
        return None
