"""Codex's folder: its index of threads, their locks and its queue. cw only reads it."""

from __future__ import annotations

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from adapters.agents.codex.processes import role_of, state_during, working_folder
from adapters.agents.codex.rollout import TURN_EDGE, Rollout
from adapters.agents.contract import AgentState, Session, State
from adapters.agents.support import lenient_json
from adapters.agents.support.databases import read_only
from adapters.agents.support.lenient_json import SHAPE_ERRORS
from adapters.process.locks import lock_holder, lock_holders
from adapters.tail import backwards
from adapters.text import one_line

# How far a listing reads back into a rollout for the start or the end of a turn.
SEARCHED_BYTES = 1 << 20

# The other databases hold messages, goals and memories, on which a Codex outside the sandbox would act.
_DATABASES_OF_THREADS = ("state", "thread_history", "turn_metadata")
_LEFT_OUT = (
    *("*.sqlite*", "app-server-*", "installation_id", "models_cache.json", "history.jsonl", "session_index.jsonl"),
    *("tmp", ".tmp", "log", "cache", "shell_snapshots"),
)

_THREAD = "SELECT * FROM threads WHERE id = ?"
_DESCENDANTS = """WITH RECURSIVE family(id) AS (VALUES (?1)
    UNION SELECT child_thread_id FROM thread_spawn_edges JOIN family ON parent_thread_id = family.id)
    SELECT rollout_path FROM threads JOIN family USING (id) WHERE id != ?1"""


class OpenThread(NamedTuple):
    id: str
    at: float
    cwd: str
    """Empty before its first prompt."""


class CodexHome:
    def __init__(self, env: Mapping[str, str]) -> None:
        env = {**os.environ, **env}
        self.folder = Path(env.get("CODEX_HOME") or "~/.codex").expanduser()
        self.locks = self.folder / "thread-writer-locks"
        self.login = self.folder / "auth.json"
        self.daemon_socket = self.folder / "app-server-control" / "app-server-control.sock"
        self._databases = Path(env.get("CODEX_SQLITE_HOME") or self.folder).expanduser()

    def state_for_turn(self) -> AgentState:
        databases = map(self._newest_database, _DATABASES_OF_THREADS)
        return AgentState(
            homes=[self.folder, self._databases],
            left_out=_LEFT_OUT,
            writable_folders=[self.folder / "sessions", self.locks],
            logins=[self.login],
            databases=[database for database in databases if database],
        )

    def was_used_by(self, program: str) -> bool:
        """Whether the program has run since it was installed, and so has made its databases."""
        database = self._newest_database("state")
        return database is not None and database.stat().st_mtime > os.stat(program).st_ctime

    def holder(self, thread: str) -> int | None:
        return lock_holder(self.locks / f"{thread}.lock")

    def opened_at(self, thread: str) -> float:
        with contextlib.suppress(OSError):
            return (self.locks / f"{thread}.lock").stat().st_mtime
        return 0

    def opened_by(self, pid: int) -> Iterator[OpenThread]:
        """Newest first, without subagents. After `/new` or `/resume`, the thread that was left stays locked."""
        holders = lock_holders(self.locks.glob("*-*.lock"))
        threads = [lock.stem for lock, holder in holders.items() if holder == pid]
        openings = [(self.opened_at(thread), thread) for thread in threads]
        for at, thread in sorted(openings, reverse=True):
            rows = self._rows("state", _THREAD, [thread])
            row = rows[0] if rows else {}
            if not _is_subagent(row):
                yield OpenThread(thread, at, lenient_json.text(row, "cwd"))

    def rollout(self, thread: str) -> Path | None:
        for row in self._rows("state", _THREAD, [thread]):
            if os.path.isfile(row["rollout_path"]):
                return Path(row["rollout_path"])
        return next(self.folder.glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"), None)

    def subagent_rollouts(self, thread: str) -> list[Path]:
        """Those of its subagents, and of their subagents."""
        return [Path(str(row["rollout_path"])) for row in self._rows("state", _DESCENDANTS, [thread])]

    def queued(self, thread: str) -> list[str]:
        """The messages that wait for this thread, as JSON."""
        rows = self._rows("queue", "SELECT payload_json FROM queued_items WHERE thread_id = ?", [thread])
        return [str(row["payload_json"]) for row in rows]

    def sessions(self) -> list[Session]:
        holders = {path.stem: pid for path, pid in lock_holders(self.locks.glob("*.lock")).items()}
        threads = self._rows("state", "SELECT * FROM threads")
        turns = self._turn_counts()
        found = []
        for thread in threads:
            with contextlib.suppress(OSError, *SHAPE_ERRORS):
                if not _is_subagent(thread) and not thread["archived"]:
                    found.append(_session_of(thread, holders.get(thread["id"]), turns.get(thread["id"])))
        # A terminal that has had no prompt yet holds a lock, but has no row.
        listed = {thread["id"] for thread in threads}
        unlisted = {thread: pid for thread, pid in holders.items() if thread not in listed}
        return found + self._unused_terminals(unlisted)

    def _unused_terminals(self, holders: Mapping[str, int]) -> list[Session]:
        found = []
        for thread, pid in holders.items():
            with contextlib.suppress(OSError, psutil.Error):
                if role_of(pid) == "terminal":
                    cwd = working_folder(psutil.Process(pid))
                    found.append(Session(thread, State.IDLE, cwd, "", self.opened_at(thread), open=True))
        return found

    def _turn_counts(self) -> dict[str, int]:
        rows = self._rows("thread_history", "SELECT thread_id, count(*) AS turns FROM thread_turns GROUP BY 1")
        return {row["thread_id"]: row["turns"] for row in rows}

    def _newest_database(self, name: str) -> Path | None:
        """Each schema has a file of its own, such as `state_5.sqlite`."""
        numbered = [path for path in self._databases.glob(f"{name}_*.sqlite") if re.search(r"_\d+$", path.stem)]
        return max(numbered, key=lambda path: int(path.stem.rpartition("_")[2]), default=None)

    def _rows(self, database: str, query: str, values: Sequence[str] = ()) -> list[dict[str, Any]]:
        """No rows if the database is missing or unreadable."""
        path = self._newest_database(database)
        if path is None:
            return []
        try:
            with contextlib.closing(read_only(path)) as connection:
                return [dict(row) for row in connection.execute(query, values)]
        except sqlite3.Error:
            return []


def _is_subagent(thread: dict[str, Any]) -> bool:
    return thread.get("thread_source") == "subagent" or "subagent" in str(thread.get("source"))


def _session_of(thread: dict[str, Any], holder: int | None, turns: int | None) -> Session:
    path = Path(thread["rollout_path"])
    status = path.stat()
    title = str(thread.get("name") or thread["title"])
    return Session(
        id=thread["id"],
        state=_listed_state(path, holder),
        cwd=thread["cwd"],
        title=one_line(title[:400], 120),
        updated_at=status.st_mtime,
        turns=turns,
        size=status.st_size,
        path=str(path),
        open=holder is not None,
    )


def _listed_state(path: Path, holder: int | None) -> State:
    rollout = _read_last_turn(path, is_open=holder is not None)
    state = rollout.last_turn.state
    if state is not State.WORKING:
        return state
    if holder is None:
        return State.GONE
    if holder and rollout.pending_call:
        return state_during(rollout.pending_call, holder)
    return State.WORKING


def _read_last_turn(path: Path, *, is_open: bool) -> Rollout:
    """The turn's first or last record is enough, except for a limit, a question or an approval."""
    if not is_open:
        _, edge = next(backwards(path, TURN_EDGE.search, SEARCHED_BYTES), (0, None))
        if edge and not edge["payload"].get("error"):
            rollout = Rollout(path)
            rollout.apply(edge)
            return rollout
    rollout = Rollout(path, Rollout.start(path))
    rollout.read()
    return rollout
