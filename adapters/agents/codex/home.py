"""Codex's folder: its index of threads, their locks and its queue. Only ever read."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from adapters.agents.codex.rollout import TURN_EDGE, PendingCall, Rollout
from adapters.agents.contract import Session, State
from adapters.agents.support import lenient_json
from adapters.agents.support.databases import read_only
from adapters.agents.support.lenient_json import MISSHAPEN
from adapters.process.locks import lock_holder, lock_holders
from adapters.tail import backwards
from adapters.text import one_line

GLANCE_BYTES = 1 << 20
# How long a call that is allowed takes to start its process.
START_SECONDS = 2.0

_THREAD = "SELECT * FROM threads WHERE id = ?"
_DESCENDANTS = """WITH RECURSIVE family(id) AS (VALUES (?1)
    UNION SELECT child_thread_id FROM thread_spawn_edges JOIN family ON parent_thread_id = family.id)
    SELECT rollout_path FROM threads JOIN family USING (id) WHERE id != ?1"""


class Opened(NamedTuple):
    id: str
    at: float
    cwd: str
    """Empty before its first prompt."""


class Home:
    def __init__(self, env: Mapping[str, str]) -> None:
        env = {**os.environ, **env}
        self.folder = Path(env.get("CODEX_HOME") or "~/.codex").expanduser()
        self.locks = self.folder / "thread-writer-locks"
        self.daemon_socket = self.folder / "app-server-control" / "app-server-control.sock"
        self._databases = Path(env.get("CODEX_SQLITE_HOME") or self.folder).expanduser()

    def holder(self, thread: str) -> int | None:
        return lock_holder(self.locks / f"{thread}.lock")

    def opened_at(self, thread: str) -> float:
        with contextlib.suppress(OSError):
            return (self.locks / f"{thread}.lock").stat().st_mtime
        return 0

    def opened_by(self, pid: int) -> Iterator[Opened]:
        """The last one first, without subagents. After `/new` or `/resume`, the thread that was left stays locked."""
        held = (lock.stem for lock, holder in lock_holders(self.locks.glob("*-*.lock")).items() if holder == pid)
        for at, thread in sorted(((self.opened_at(thread), thread) for thread in held), reverse=True):
            row = next(iter(self._rows("state", _THREAD, [thread])), {})
            if not _is_subagent(row):
                yield Opened(thread, at, lenient_json.text(row, "cwd"))

    def rollout(self, thread: str) -> Path | None:
        for row in self._rows("state", _THREAD, [thread]):
            if os.path.isfile(row["rollout_path"]):
                return Path(row["rollout_path"])
        return next(self.folder.glob(f"sessions/*/*/*/rollout-*-{thread}.jsonl"), None)

    def subagent_rollouts(self, thread: str) -> list[Path]:
        """Of its subagents, and of theirs."""
        return [Path(str(row["rollout_path"])) for row in self._rows("state", _DESCENDANTS, [thread])]

    def queued(self, thread: str) -> list[str]:
        """The messages that wait for this thread, as JSON."""
        rows = self._rows("queue", "SELECT payload_json FROM queued_items WHERE thread_id = ?", [thread])
        return [str(row["payload_json"]) for row in rows]

    def sessions(self) -> list[Session]:
        holders = {path.stem: pid for path, pid in lock_holders(self.locks.glob("*.lock")).items()}
        threads = self._rows("state", "SELECT * FROM threads")
        counts = self._rows("thread_history", "SELECT thread_id, count(*) AS turns FROM thread_turns GROUP BY 1")
        turns = {row["thread_id"]: row["turns"] for row in counts}
        found = []
        for thread in threads:
            with contextlib.suppress(OSError, *MISSHAPEN):
                if not _is_subagent(thread) and not thread["archived"]:
                    found.append(_glance(thread, holders.get(thread["id"]), turns.get(thread["id"])))
        # A terminal that has had no prompt yet holds a lock, but has no row.
        for unlisted in holders.keys() - {thread["id"] for thread in threads}:
            with contextlib.suppress(OSError, psutil.Error):
                if role_of(holders[unlisted]) == "terminal":
                    cwd = working_folder(psutil.Process(holders[unlisted]))
                    found.append(Session(unlisted, State.IDLE, cwd, "", self.opened_at(unlisted), open=True))
        return found

    def _rows(self, database: str, query: str, values: Sequence[str] = ()) -> list[dict[str, Any]]:
        """From the newest schema of that database; none if it is missing or unreadable."""
        numbered = (path for path in self._databases.glob(f"{database}_*.sqlite") if re.search(r"_\d+$", path.stem))
        path = max(numbered, key=lambda path: int(path.stem.rpartition("_")[2]), default=None)
        if path is None:
            return []
        try:
            with contextlib.closing(read_only(path)) as connection:
                return [dict(row) for row in connection.execute(query, values)]
        except sqlite3.Error:
            return []


def role_of(pid: int) -> str:
    """`exec`, `app-server` (which the daemon is), `terminal`, or nothing if that cannot be told."""
    try:
        return next((word for word in psutil.Process(pid).cmdline() if word in ("exec", "app-server")), "terminal")
    except psutil.Error:
        return ""


def working_folder(process: psutil.Process) -> str:
    arguments = process.cmdline()
    given = next((value for flag, value in itertools.pairwise(arguments) if flag in ("-C", "--cd")), "")
    return os.path.normpath(os.path.join(process.cwd(), given))


def state_at(call: PendingCall, holder: int) -> State:
    """Codex records no request for approval. A call that needs one, and has started no process, is waiting for it."""
    if call.question:
        return State.AWAITING_INPUT
    with contextlib.suppress(psutil.Error):
        if call.escalated and time.time() - call.at > START_SECONDS:
            children = psutil.Process(holder).children()
            if not any(child.create_time() > call.at - START_SECONDS for child in children):
                return State.AWAITING_APPROVAL
    return State.WORKING


def _is_subagent(thread: dict[str, Any]) -> bool:
    return thread.get("thread_source") == "subagent" or "subagent" in str(thread.get("source"))


def _glance(thread: dict[str, Any], holder: int | None, turns: int | None) -> Session:
    held = holder is not None
    path = Path(thread["rollout_path"])
    status = path.stat()
    reader = Rollout(path)
    edge = next((record for _, record in backwards(path, TURN_EDGE.search, GLANCE_BYTES)), None)
    if edge and not (held or edge["payload"].get("error")):
        reader.take(edge)
    else:  # a limit, a question or an approval shows only in the turn's other records
        reader = Rollout(path, Rollout.start(path))
        reader.read()
    state = reader.last_turn.state
    if state is State.WORKING and not held:
        state = State.GONE
    elif state is State.WORKING and holder and (call := reader.pending_call):
        state = state_at(call, holder)
    title = one_line(str(thread.get("name") or thread["title"])[:400], 120)
    return Session(thread["id"], state, thread["cwd"], title, status.st_mtime, turns, status.st_size, str(path), held)
