"""The ledger: every message to an agent, from whatever source, and how far it has come.

    queued → pending → accepted → running → completed → replied
                 └─────────┴─────────┴────► blocked

Anyone may queue a dispatch. Only the engine takes it further, up to `completed`; `pending` means booked.
"""

from __future__ import annotations

import os
import time
from typing import Literal, TypedDict, cast

from cw_tui.store.database import Store

Kind = Literal["whip", "owner", "poke", "mention"]
Status = Literal["queued", "pending", "accepted", "running", "completed", "replied", "blocked"]

# What a sender may find in a dispatch's `error`.
NEEDS_HUMAN = "needs-human: "
"""The start of an error that trying again will not mend."""
STOPPED = "The turn was stopped."
INTERRUPTED = "The owner interrupted the turn."

_IN_FLIGHT = "status IN ('pending', 'accepted', 'running')"


class Entry(TypedDict):
    number: int
    id: str
    run: int | None
    agent: str
    kind: Kind
    text: str
    """Without the tag."""
    status: Status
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
    created_at: float
    accepted_at: float | None
    finished_at: float | None


def wire_id(entry: Entry) -> str:
    """The id in the tag. Each attempt has its own, so that the agent's records tell them apart."""
    return entry["id"] if entry["attempt"] == 1 else f"{entry['id']}.{entry['attempt']}"


def queue(
    store: Store, agent: str, kind: Kind, text: str, *, dispatch_id: str | None = None, timeout: float | None = None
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
        return cast("Entry", get(store, dispatch_id))


def update(store: Store, dispatch_id: str, **columns: object) -> Entry:
    with store.transaction() as db:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        db.execute(f"UPDATE dispatches SET {assignments} WHERE id = ?", [*columns.values(), dispatch_id])
        return cast("Entry", get(store, dispatch_id))


def get(store: Store, dispatch_id: str) -> Entry | None:
    return cast("Entry | None", store.one("SELECT * FROM dispatches WHERE id = ?", dispatch_id))


def queued(store: Store, agent: str | None = None) -> list[Entry]:
    """The owner's first, then in the order in which they came."""
    return _select(store, "status = 'queued'", agent, "kind != 'owner', number")


def in_flight(store: Store, agent: str | None = None) -> list[Entry]:
    """An agent has at most one."""
    return _select(store, _IN_FLIGHT, agent, "number")


def recent(store: Store, agent: str, limit: int = 50) -> list[Entry]:
    """Oldest first."""
    query = "SELECT * FROM dispatches WHERE agent = ? ORDER BY number DESC LIMIT ?"
    return cast("list[Entry]", store.all(query, agent, limit)[::-1])


def _select(store: Store, condition: str, agent: str | None, order: str) -> list[Entry]:
    whose, values = ("AND agent = ?", [agent]) if agent else ("", [])
    query = f"SELECT * FROM dispatches INDEXED BY dispatches_by_status WHERE {condition} {whose} ORDER BY {order}"
    return cast("list[Entry]", store.all(query, *values))
