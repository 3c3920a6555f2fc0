"""What clients ask of the engine, and its replies."""

from __future__ import annotations

import json
import time
from typing import Any, Literal, NamedTuple, cast

from cw_tui.store.database import Store, to_json

Kind = Literal[
    "stop",
    "continue",
    "resume",
    "accept",
    "edit-plan",
    "limits",
    "decide",
    "rewind",
    "hand-over",
    "answer-task",
    "accept-task",
    "drop-task",
    "mark-merged",
]

KEPT_COMMANDS = 100
# The reply that tells a client to start a supervising engine in this one's place.
NOT_SUPERVISING = "not supervising"


class Command(NamedTuple):
    id: int
    kind: Kind
    agent: str | None
    arguments: dict[str, Any]


class Reply(NamedTuple):
    refused: bool
    text: str


def send(store: Store, kind: Kind, agent: str | None, /, **arguments: object) -> int:
    with store.transaction() as db:
        query = "INSERT INTO commands (at, kind, agent, arguments) VALUES (?, ?, ?, ?)"
        command = cast("int", db.execute(query, (time.time(), kind, agent, to_json(arguments))).lastrowid)
        db.execute("DELETE FROM commands WHERE id <= ?", (command - KEPT_COMMANDS,))
    return command


def unanswered(store: Store, after: int = 0) -> list[Command]:
    rows = store.all("SELECT * FROM commands WHERE id > ? AND reply IS NULL ORDER BY id", after)
    return [Command(row["id"], row["kind"], row["agent"], json.loads(row["arguments"])) for row in rows]


def answer(store: Store, command: int, text: str, *, refused: bool = False) -> None:
    with store.transaction() as db:
        db.execute("UPDATE commands SET reply = ?, refused = ? WHERE id = ?", (to_json(text), refused, command))


def reply_to(store: Store, command: int) -> Reply | None:
    row = store.one("SELECT refused, reply FROM commands WHERE id = ? AND reply IS NOT NULL", command)
    return Reply(bool(row["refused"]), json.loads(row["reply"])) if row else None


def withdraw(store: Store, command: int) -> None:
    """If it has no reply yet, so that a later engine does not act on it."""
    if not reply_to(store, command):
        _withdraw(store, "id = ?", command)


def withdraw_older_than(store: Store, moment: float) -> None:
    _withdraw(store, "at < ?", moment)


def _withdraw(store: Store, condition: str, value: float) -> None:
    with store.transaction(ring=False) as db:
        query = f"UPDATE commands SET reply = ?, refused = 1 WHERE reply IS NULL AND {condition}"
        db.execute(query, (to_json("withdrawn"), value))
