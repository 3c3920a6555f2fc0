"""What the project's store holds about Rooms. Tokens are not here: each has an owner-only file."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cw_tui.store.database import Store

SCHEMA = """
CREATE TABLE room_seats (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, base TEXT NOT NULL, room_id TEXT NOT NULL, room_name TEXT NOT NULL,
    acked_through INTEGER NOT NULL, frozen_through INTEGER NOT NULL, health TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE room_bindings (seat TEXT PRIMARY KEY, agent TEXT NOT NULL, adapter TEXT NOT NULL, session TEXT NOT NULL);
CREATE TABLE room_wakes (
    id TEXT PRIMARY KEY, seat TEXT NOT NULL, after INTEGER NOT NULL, through INTEGER NOT NULL,
    fired TEXT NOT NULL, cues TEXT NOT NULL, messages TEXT NOT NULL, events TEXT NOT NULL,
    status TEXT NOT NULL, attempts INTEGER NOT NULL, failures INTEGER NOT NULL, next_retry_at REAL NOT NULL,
    last_error TEXT, receipt TEXT, posted_at REAL NOT NULL, accepted_at REAL, settled_at REAL
);
CREATE INDEX room_wakes_by_settling ON room_wakes (seat, settled_at);
CREATE TABLE room_outbox (
    key TEXT PRIMARY KEY, seat TEXT NOT NULL, wake TEXT NOT NULL, content TEXT NOT NULL, reply_to TEXT,
    first_sent_at REAL, message_id TEXT, stored_at REAL
);
CREATE INDEX room_outbox_by_storing ON room_outbox (seat, stored_at);
CREATE TABLE room_turns (seat TEXT NOT NULL, kind TEXT NOT NULL, at REAL NOT NULL);
CREATE TABLE room_timers (
    seat TEXT NOT NULL, key TEXT NOT NULL, deadline REAL, firings INTEGER NOT NULL, PRIMARY KEY (seat, key)
);
CREATE TABLE room_faults (seat TEXT NOT NULL, at REAL NOT NULL, layer TEXT NOT NULL, text TEXT NOT NULL)
"""


class Binding(NamedTuple):
    """Where a seat's mentions go. An agent has one conversation, however many seats it answers for."""

    agent: str
    adapter: str
    session: str
    """A value for `agent.session`: the conversation's id, or `new` or `latest` until there is one."""


def binding_of_agent(store: Store, agent: str) -> Binding | None:
    row = store.one("SELECT agent, adapter, session FROM room_bindings WHERE agent = ?", agent)
    return Binding(**row) if row else None


def binding_of_seat(store: Store, seat: str) -> Binding | None:
    row = store.one("SELECT agent, adapter, session FROM room_bindings WHERE seat = ?", seat)
    return Binding(**row) if row else None


def bind(store: Store, seat: str, binding: Binding) -> None:
    with store.transaction() as db:
        db.execute("INSERT OR REPLACE INTO room_bindings VALUES (?, ?, ?, ?)", (seat, *binding))
        move_binding(store, binding)


def move_binding(store: Store, binding: Binding) -> None:
    with store.transaction() as db:
        query = "UPDATE room_bindings SET adapter = :adapter, session = :session WHERE agent = :agent"
        db.execute(query, binding._asdict())
