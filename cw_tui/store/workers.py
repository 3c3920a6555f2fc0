"""The workers of a run: one for each agent in its settings."""

from collections.abc import Mapping

from cw_tui.store.database import Store, to_json


def enrol(store: Store, run: int, names: list[str]) -> None:
    """A worker that has left the settings keeps its history, and only loses its position."""
    query = (
        "INSERT INTO workers (run, name, position) VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET position = excluded.position"
    )
    with store.transaction() as db:
        db.execute("UPDATE workers SET position = NULL WHERE run = ?", (run,))
        db.executemany(query, [(run, name, position) for position, name in enumerate(names)])


def enrolled(store: Store, run: int) -> list[str]:
    return [row["name"] for row in store.all("SELECT name FROM workers WHERE run = ? AND position IS NOT NULL", run)]


def held_assignment(store: Store, run: int, name: str) -> str | None:
    """The key of the assignment that the worker took last."""
    row = store.one("SELECT assignment FROM workers WHERE run = ? AND name = ?", run, name)
    return row["assignment"] if row else None


def hold_assignment(store: Store, run: int, name: str, key: str) -> None:
    with store.transaction(durable=False, ring=False) as db:  # the first booking flushes it
        db.execute("UPDATE workers SET assignment = ? WHERE run = ? AND name = ?", (key, run, name))


def save_card(store: Store, run: int, name: str, card: Mapping[str, object]) -> None:
    with store.transaction(durable=False) as db:
        db.execute("UPDATE workers SET card = ? WHERE run = ? AND name = ?", (to_json(card), run, name))
