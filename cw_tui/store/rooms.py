"""What the project's store holds about Rooms. Tokens are not here: each has an owner-only file."""

from __future__ import annotations

from typing import NamedTuple

from cw_tui.store.database import Store


class Binding(NamedTuple):
    """Where a seat's mentions go. An agent has one conversation, however many seats it answers for."""

    agent: str
    adapter: str
    session: str
    """A value for `agent.session`: the conversation's id, or `new` or `latest` until there is one."""


def has_seats(store: Store) -> bool:
    return store.one("SELECT 1 FROM room_seats LIMIT 1") is not None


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
