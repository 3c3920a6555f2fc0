"""Calls from hooks and MCP tools, which the agent starts itself."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from typing import Any, cast

from adapters.agents.contract import Call
from adapters.process.identity import is_alive, started_at
from cw_tui.store.database import Store, to_json
from cw_tui.store.runs import latest_run

KEPT_CALLS = 500


def record(store: Store, source: str, session: str | None, payload: Mapping[str, Any], *, waits: bool) -> int:
    """A call made between runs belongs to the next one."""
    with store.transaction() as db:
        latest = latest_run(store)
        run = latest["id"] if latest and latest["stop_reason"] != "done" else None
        cursor = db.execute(
            "INSERT INTO calls (run, source, session, payload, at, pid, pid_started, open)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (run, source, session, to_json(payload), time.time(), os.getpid(), started_at(os.getpid()), waits),
        )
        call = cast("int", cursor.lastrowid)
        db.execute("DELETE FROM calls WHERE id <= ? AND NOT open", (call - KEPT_CALLS,))
    return call


def adopt_strays(store: Store, run: int) -> None:
    with store.transaction() as db:
        db.execute("UPDATE calls SET run = ? WHERE run IS NULL OR open", (run,))


def get(store: Store, call: int) -> Call | None:
    row = store.one("SELECT * FROM calls WHERE id = ?", call)
    return _call(row) if row else None


def newest_id(store: Store) -> int:
    return store.db.execute("SELECT max(id) FROM calls").fetchone()[0] or 0


def recent(store: Store, run: int, agent: str, source: str, limit: int = 50) -> list[Call]:
    query = "SELECT * FROM calls WHERE run = ? AND source = ? AND (agent IS NULL OR agent = ?) ORDER BY id DESC LIMIT ?"
    return [_call(row) for row in reversed(store.all(query, run, source, agent, limit))]


def unanswered(store: Store) -> list[tuple[Call, str | None]]:
    """Each with the agent that has claimed it."""
    return [(_call(row), row["agent"]) for row in store.all("SELECT * FROM calls WHERE open")]


def claim(store: Store, call: int, agent: str) -> None:
    if store.one("SELECT id FROM calls WHERE id = ? AND agent IS NULL", call):
        with store.transaction(ring=False) as db:
            db.execute("UPDATE calls SET agent = ? WHERE id = ?", (agent, call))


def close(store: Store, call: int, reply: str | None) -> bool:
    """Ends the wait, from either side. True if the caller is still there to read the reply."""
    with store.transaction() as db:
        before = get(store, call)
        is_waiting = before is not None and before.waiting
        db.execute("UPDATE calls SET open = 0, reply = ? WHERE id = ? AND open", (reply if is_waiting else None, call))
    return is_waiting


def _call(row: dict[str, Any]) -> Call:
    waiting = bool(row["open"]) and is_alive(row["pid"], row["pid_started"])
    return Call(row["id"], row["source"], row["session"], json.loads(row["payload"]), row["at"], waiting, row["reply"])
