"""The running opencode programs. The store has no lock and no pid, so this is the only way to know of them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from adapters.agents.contract import Session
from adapters.agents.support.binding import same_path
from adapters.agents.support.listeners import local_url

_SERVERS = {"serve", "web"}
_WORKERS = {*_SERVERS, "run", "acp"}
_OTHERS = {"attach", "auth", "db", "debug", "export", "import", "mcp", "models", "providers", "session", "stats"}


@dataclass(frozen=True)
class Running:
    process: psutil.Process
    command: str
    """`run`, `serve` and so on; empty for the terminal interface."""
    arguments: tuple[str, ...]
    cwd: str
    started_at: float
    url: str | None

    @property
    def alive(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        return False

    def is_beside(self, session: Session) -> bool:
        return same_path(self.cwd, session.cwd)

    def can_reach(self, session: Session) -> bool:
        return self.command in _SERVERS or self.names(session) or self.is_beside(session)

    def names(self, session: Session) -> bool:
        return bool(session.id) and any(argument.endswith(session.id) for argument in self.arguments)

    @property
    def continues(self) -> bool:
        """It was started on the newest conversation of its folder."""
        return not {"-c", "--continue"}.isdisjoint(self.arguments)


def running(database: Path, program: str, own_marks: Mapping[str, str], known: Sequence[Running] = ()) -> list[Running]:
    """Those that have this database open, less the ones that do this agent's turns for cw.

    Of the `known` ones, a server that still lives is not examined again.
    """
    found = [each for each in known if each.url and each.alive]
    names, wanted = ("opencode", Path(program).name[:15]), os.path.realpath(database)
    for pid in set(psutil.pids()) - {each.process.pid for each in found} if database.exists() else ():
        with contextlib.suppress(psutil.Error, OSError):
            called = (process := psutil.Process(pid)).name()
            if not any(name in called for name in names):
                continue
            if not any(file.path == wanted for file in process.open_files()):
                continue
            arguments = tuple(process.cmdline()[1:])
            command = next((argument for argument in arguments if argument in _WORKERS | _OTHERS), "")
            if command not in _OTHERS and not (own_marks and own_marks.items() <= process.environ().items()):
                # An editor's `opencode acp` has a port too, but would not show what is sent there.
                url = None if command == "acp" else local_url(process)
                found.append(Running(process, command, arguments, process.cwd(), process.create_time(), url))
    return found
