"""The ledger: every message to an agent, from whatever source, and how far it has come.

Anyone may queue a dispatch, or withdraw a queued one. Its status changes only by the table in `core.states.dispatch`.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import TypedDict, Unpack, cast

from cw_tui.core.states.dispatch import (
    DISPATCH,
    WITHDRAWN,
    DispatchEffect,
    DispatchError,
    DispatchEvent,
    DispatchKind,
    DispatchState,
    ErrorKind,
)
from cw_tui.core.states.table import step
from cw_tui.store.database import Store


class Entry(TypedDict):
    number: int
    id: str
    agent: str
    """The worker that it is addressed to."""
    run: int | None
    assignment: str | None
    """These two are set when it is booked."""
    kind: DispatchKind
    text: str
    """Without the tag."""
    status: DispatchState
    round: int | None
    """The round that it was booked as. A mention is none."""
    attempt: int
    """Rises when the agent took it but its model refused, as at a usage limit."""
    timeout: float | None
    """A limit for its turn, shorter than the agent's own."""
    channel: str | None
    answer: str | None
    """Kept for mentions only."""
    error: str | None
    error_kind: ErrorKind | None
    created_at: float
    accepted_at: float | None
    finished_at: float | None


class Details(TypedDict, total=False):
    """What the engine may record beside a change of status."""

    run: int
    assignment: str
    round: int | None
    attempt: int
    channel: str
    answer: str
    accepted_at: float


def wire_id(entry: Entry) -> str:
    """The id in the tag. Each attempt has its own, so that the agent's records tell them apart."""
    if entry["attempt"] == 1:
        return entry["id"]
    return f"{entry['id']}.{entry['attempt']}"


def queue(
    store: Store,
    agent: str,
    kind: DispatchKind,
    text: str,
    *,
    dispatch_id: str | None = None,
    timeout: float | None = None,
) -> Entry:
    """Queuing the same id again changes nothing. An id is used as a file name: letters, digits, `-` and `_`."""
    dispatch_id = dispatch_id or os.urandom(5).hex()
    text = text.encode(errors="replace").decode().replace("\0", "")
    with store.transaction() as db:
        db.execute(
            "INSERT INTO dispatches (id, agent, kind, text, status, timeout, created_at)"
            " VALUES (?, ?, ?, ?, 'queued', ?, ?) ON CONFLICT (id) DO NOTHING",
            (dispatch_id, agent, kind, text, timeout, time.time()),
        )
        return require(store, dispatch_id)


def advance(
    store: Store, dispatch_id: str, event: DispatchEvent, error: DispatchError | None = None
) -> Sequence[DispatchEffect]:
    """Returns the effects, for the caller to perform in the same transaction. Raises `IllegalTransition`."""
    with store.transaction():
        status, effects = step(DISPATCH, require(store, dispatch_id)["status"], event)
        columns: dict[str, object] = {"status": status}
        if status in ("completed", "blocked"):
            columns |= {"finished_at": time.time(), "error": None, "error_kind": None}
        if error:
            columns |= {"error": error.text, "error_kind": error.kind}
        _update(store, dispatch_id, columns)
    return effects


def record(store: Store, dispatch_id: str, **details: Unpack[Details]) -> None:
    _update(store, dispatch_id, dict(details))


def withdraw(store: Store, dispatch_id: str, why: DispatchError = WITHDRAWN) -> None:
    """Does nothing once the engine has booked it."""
    with store.transaction():
        if has_status(store, dispatch_id, "queued"):
            advance(store, dispatch_id, "block", why)


def mark_replied(store: Store, dispatch_id: str) -> None:
    """A Room is also told of a mention that failed, which stays blocked."""
    with store.transaction():
        if has_status(store, dispatch_id, "completed"):
            advance(store, dispatch_id, "reply")


def get(store: Store, dispatch_id: str) -> Entry | None:
    return cast("Entry | None", store.one("SELECT * FROM dispatches WHERE id = ?", dispatch_id))


def require(store: Store, dispatch_id: str) -> Entry:
    entry = get(store, dispatch_id)
    if entry is None:
        raise LookupError(f"The ledger has no dispatch {dispatch_id}.")
    return entry


def has_status(store: Store, dispatch_id: str, status: DispatchState) -> bool:
    entry = get(store, dispatch_id)
    return entry is not None and entry["status"] == status


def queued(store: Store, agent: str | None = None) -> list[Entry]:
    """The owner's first, then in the order in which they came."""
    return _select(store, "status = 'queued'", agent, "kind != 'owner', number")


def in_flight(store: Store, agent: str | None = None) -> list[Entry]:
    return _select(store, "status IN ('pending', 'accepted', 'running')", agent, "number")


def open_dispatch(store: Store, assignment: str) -> Entry | None:
    """An assignment has at most one in flight."""
    return next((entry for entry in in_flight(store) if entry["assignment"] == assignment), None)


def recent(store: Store, agent: str, limit: int = 50) -> list[Entry]:
    """Oldest first."""
    query = "SELECT * FROM dispatches WHERE agent = ? ORDER BY number DESC LIMIT ?"
    return cast("list[Entry]", store.all(query, agent, limit)[::-1])


def _select(store: Store, condition: str, agent: str | None, order: str) -> list[Entry]:
    values = []
    if agent:
        condition += " AND agent = ?"
        values.append(agent)
    query = f"SELECT * FROM dispatches INDEXED BY dispatches_by_status WHERE {condition} ORDER BY {order}"
    return cast("list[Entry]", store.all(query, *values))


def _update(store: Store, dispatch_id: str, columns: dict[str, object]) -> None:
    changes = ", ".join(f"{name} = ?" for name in columns)
    with store.transaction() as db:
        db.execute(f"UPDATE dispatches SET {changes} WHERE id = ?", [*columns.values(), dispatch_id])
