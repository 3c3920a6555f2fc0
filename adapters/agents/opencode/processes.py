"""Finding the running opencode programs. The database has no lock and no pid, so only the process list shows them."""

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

_SERVER_COMMANDS = {"serve", "web"}
_TURN_COMMANDS = {*_SERVER_COMMANDS, "run", "acp"}
# These open the database, but never run a turn.
_IGNORED_COMMANDS = {
    "attach",
    "auth",
    "db",
    "debug",
    "export",
    "import",
    "mcp",
    "models",
    "providers",
    "session",
    "stats",
}
_COMMANDS = _TURN_COMMANDS | _IGNORED_COMMANDS
# Linux cuts the name of a process to this length.
_NAME_LENGTH = 15


@dataclass(frozen=True)
class RunningOpencode:
    process: psutil.Process
    command: str
    """`run`, `serve` and so on; empty for the terminal interface."""
    arguments: tuple[str, ...]
    cwd: str
    started_at: float
    url: str | None

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def is_alive(self) -> bool:
        try:
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    @property
    def continues_newest(self) -> bool:
        """It was started on the newest conversation of its folder."""
        return "-c" in self.arguments or "--continue" in self.arguments

    def shares_folder_with(self, session: Session) -> bool:
        return same_path(self.cwd, session.cwd)

    def was_started_on(self, session: Session) -> bool:
        return bool(session.id) and any(argument.endswith(session.id) for argument in self.arguments)

    def can_reach(self, session: Session) -> bool:
        return self.command in _SERVER_COMMANDS or self.was_started_on(session) or self.shares_folder_with(session)


def find_running(
    database: Path, program: str, own_marks: Mapping[str, str], known: Sequence[RunningOpencode] = ()
) -> list[RunningOpencode]:
    """The programs that have this database open, except those that run this agent's turns for cw.

    A server in `known` that is still alive is not examined again.
    """
    found = [server for server in known if server.url and server.is_alive]
    if not database.exists():
        return found

    names = ("opencode", Path(program).name[:_NAME_LENGTH])
    real_database = os.path.realpath(database)
    known_pids = {server.pid for server in found}
    for pid in set(psutil.pids()) - known_pids:
        with contextlib.suppress(psutil.Error, OSError):
            opencode = _examine(psutil.Process(pid), names, real_database, own_marks)
            if opencode:
                found.append(opencode)
    return found


def _examine(
    process: psutil.Process, names: Sequence[str], database: str, own_marks: Mapping[str, str]
) -> RunningOpencode | None:
    if not _is_opencode_on(database, process, names):
        return None
    arguments = tuple(process.cmdline()[1:])
    command = next((argument for argument in arguments if argument in _COMMANDS), "")
    if command in _IGNORED_COMMANDS or _has_marks(process, own_marks):
        return None
    # An editor's `opencode acp` has a port too, but would not show what is sent there.
    url = None if command == "acp" else local_url(process)
    return RunningOpencode(process, command, arguments, process.cwd(), process.create_time(), url)


def _is_opencode_on(database: str, process: psutil.Process, names: Sequence[str]) -> bool:
    process_name = process.name()
    if not any(name in process_name for name in names):
        return False
    return any(file.path == database for file in process.open_files())


def _has_marks(process: psutil.Process, marks: Mapping[str, str]) -> bool:
    return bool(marks) and marks.items() <= process.environ().items()
