"""The host's database. Each change is on disk before it is answered, and a seat's token is kept only as a hash."""

from __future__ import annotations

import hashlib
import json
import secrets
import sqlite3
import string
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adapters.errors import Problem
from adapters.room.wire import KEY_LIFETIME, Json, addresses, timestamp

ONLINE_SECONDS = 60
AWAY_SECONDS = 600

FORMAT = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS rooms (id TEXT PRIMARY KEY, name TEXT NOT NULL, closed_at TEXT);
CREATE TABLE IF NOT EXISTS invites (
    id TEXT PRIMARY KEY, hash TEXT UNIQUE NOT NULL, room TEXT NOT NULL,
    uses INTEGER NOT NULL DEFAULT 0, revoked INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS instances (
    id TEXT PRIMARY KEY, hash TEXT UNIQUE, principal TEXT NOT NULL, kind TEXT NOT NULL, runtime TEXT, name TEXT
);
CREATE TABLE IF NOT EXISTS seats (
    room TEXT NOT NULL, instance TEXT NOT NULL, name TEXT, state TEXT NOT NULL DEFAULT 'active',
    delivered INTEGER NOT NULL DEFAULT 0, acked INTEGER NOT NULL DEFAULT 0, push_url TEXT, push_secret TEXT,
    PRIMARY KEY (room, instance)
);
CREATE TABLE IF NOT EXISTS messages (
    room TEXT NOT NULL, sequence INTEGER NOT NULL, id TEXT UNIQUE NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (room, sequence)
);
CREATE TABLE IF NOT EXISTS keys (scope TEXT PRIMARY KEY, request TEXT NOT NULL, answer TEXT NOT NULL, at REAL NOT NULL);
CREATE INDEX IF NOT EXISTS keys_by_age ON keys (at);
PRAGMA user_version = {FORMAT};
"""


def new_id(prefix: str) -> str:
    characters = [secrets.choice(string.ascii_letters + string.digits) for _ in range(10)]
    return f"{prefix}_{''.join(characters)}"


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class HostRecords:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "host.db").touch(mode=0o600)
        self._db = sqlite3.connect(folder / "host.db", isolation_level=None, timeout=30)
        self._db.row_factory = sqlite3.Row
        if self._one("PRAGMA user_version")[0] > FORMAT:
            self._db.close()
            raise Problem(f"The Room in {folder} was written by a newer cw. It was left as it is. Upgrade cw.")
        self._db.executescript(_SCHEMA)
        self.last_seen: dict[str, float] = {}
        """By instance. Only in memory, since presence is not worth a write for each request."""

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _one(self, sql: str, *values: object) -> Any:
        return self._db.execute(sql, values).fetchone()

    def _execute(self, sql: str, *values: object) -> None:
        self._db.execute(sql, values)

    def fact(self, name: str) -> str:
        row = self._one("SELECT value FROM facts WHERE name = ?", name)
        return row[0] if row else ""

    def set_fact(self, name: str, value: str) -> None:
        self._execute("REPLACE INTO facts VALUES (?, ?)", name, value)

    def room(self, room_id: str) -> Json | None:
        row = self._one("SELECT * FROM rooms WHERE id = ?", room_id)
        if not row:
            return None
        return {**row, "state": "closed" if row["closed_at"] else "open"}

    def create_room(self, name: str) -> str:
        room_id = new_id("rom")
        self._execute("INSERT INTO rooms VALUES (?, ?, NULL)", room_id, name)
        return room_id

    def set_closed(self, room_id: str, closed: bool) -> None:
        closed_at = timestamp(time.time()) if closed else None
        self._execute("UPDATE rooms SET closed_at = ? WHERE id = ?", closed_at, room_id)

    def invite(self, token: str) -> Any:
        return self._one("SELECT * FROM invites WHERE hash = ?", _hashed(token))

    def create_invite(self, room_id: str) -> str:
        token = new_secret("rit")
        self._execute("INSERT INTO invites (id, hash, room) VALUES (?, ?, ?)", new_id("inv"), _hashed(token), room_id)
        return token

    def use_invite(self, token: str) -> None:
        self._execute("UPDATE invites SET uses = uses + 1 WHERE hash = ?", _hashed(token))

    def revoke_invites(self, room_id: str) -> None:
        self._execute("UPDATE invites SET revoked = 1 WHERE room = ?", room_id)

    def instance(self, token: str) -> Any:
        return self._one("SELECT * FROM instances WHERE hash = ?", _hashed(token))

    def create_instance(self, principal: str, kind: str, runtime: str | None, name: str | None) -> str:
        """Returns its token."""
        token = new_secret("sni")
        values = (new_id("i"), _hashed(token), principal, kind, runtime, name)
        self._execute("INSERT INTO instances VALUES (?, ?, ?, ?, ?, ?)", *values)
        return token

    def revoke_token(self, instance_id: str) -> None:
        self._execute("UPDATE instances SET hash = NULL WHERE id = ?", instance_id)

    def seat(self, room_id: str, instance_id: str) -> Any:
        return self._one("SELECT * FROM seats WHERE room = ? AND instance = ?", room_id, instance_id)

    def take_seat(self, room_id: str, instance_id: str, name: str | None) -> Json:
        sql = "INSERT OR IGNORE INTO seats (room, instance, name) VALUES (?, ?, ?)"
        self._execute(sql, room_id, instance_id, name)
        self._execute("UPDATE instances SET name = coalesce(name, ?) WHERE id = ?", name, instance_id)
        return next(member for member in self.members(room_id) if member["member_id"] == instance_id)

    def remove_seat(self, room_id: str, instance_id: str) -> None:
        self._execute("UPDATE seats SET state = 'left' WHERE room = ? AND instance = ?", room_id, instance_id)

    def members(self, room_id: str) -> list[Json]:
        rows = self._db.execute(
            "SELECT id AS member_id, seats.name, kind, runtime AS runtime_kind, state"
            " FROM seats JOIN instances ON instance = id WHERE room = ? ORDER BY seats.rowid",
            (room_id,),
        )
        return [{**row, **self._presence(row["member_id"])} for row in rows]

    def _presence(self, instance_id: str) -> Json:
        seen = self.last_seen.get(instance_id, 0)
        silence = time.time() - seen
        if silence < ONLINE_SECONDS:
            presence = "online"
        elif silence < AWAY_SECONDS:
            presence = "away"
        else:
            presence = "offline"
        return {"presence": presence, "last_seen_at": timestamp(seen) if seen else None}

    def marks(self, room_id: str, instance_id: str) -> Json:
        seat = self.seat(room_id, instance_id)
        return {"room_id": room_id, "delivered_through": seat["delivered"], "acked_through": seat["acked"]}

    def raise_marks(self, room_id: str, instance_id: str, *, delivered: int = 0, acked: int = 0) -> None:
        acked = min(acked, self.last_sequence(room_id))
        sql = "UPDATE seats SET delivered = max(delivered, ?), acked = max(acked, ?) WHERE room = ? AND instance = ?"
        self._execute(sql, max(delivered, acked), acked, room_id, instance_id)

    def set_push(self, room_id: str, instance_id: str, url: str | None) -> Json | None:
        secret = secrets.token_urlsafe(32) if url else None
        sql = "UPDATE seats SET push_url = ?, push_secret = ? WHERE room = ? AND instance = ?"
        self._execute(sql, url, secret, room_id, instance_id)
        return {"url": url, "secret": secret} if url else None

    def seats_to_ring(self) -> list[Any]:
        return self._db.execute(
            "SELECT *, (SELECT max(sequence) FROM messages WHERE room = seats.room) AS through FROM seats"
            " WHERE push_url IS NOT NULL AND state = 'active' AND through > acked"
        ).fetchall()

    def last_sequence(self, room_id: str) -> int:
        return int(self._one("SELECT coalesce(max(sequence), 0) FROM messages WHERE room = ?", room_id)[0])

    def has_message(self, room_id: str, message_id: str) -> bool:
        return bool(self._one("SELECT 1 FROM messages WHERE room = ? AND id = ?", room_id, message_id))

    def messages(self, room_id: str, after: int, before: int | None, *, descending: bool) -> Iterator[Json]:
        order = "DESC" if descending else "ASC"
        sql = f"SELECT json FROM messages WHERE room = ? AND sequence > ? AND sequence < ? ORDER BY sequence {order}"
        upper = self.last_sequence(room_id) + 1 if before is None else before
        return (json.loads(row[0]) for row in self._db.execute(sql, (room_id, after, upper)))

    def append(self, room_id: str, sender: Any, content: str, reply_to: str | None) -> Json:
        name = self.seat(room_id, sender["id"])["name"]
        message = {
            "id": new_id("msg"),
            "room_id": room_id,
            "sequence": self.last_sequence(room_id) + 1,
            "type": "message",
            "sender_principal_id": sender["principal"],
            "sender_agent_id": None,
            "sender_instance_id": sender["id"],
            "sender": {"member_id": sender["id"], "kind": sender["kind"], "name": name},
            "content": content,
            "mentions": self._mentioned_members(room_id, sender["id"], content),
            "reply_to_message_id": reply_to,
            "created_at": timestamp(time.time()),
        }
        values = (room_id, message["sequence"], message["id"], json.dumps(message))
        self._execute("INSERT INTO messages VALUES (?, ?, ?, ?)", *values)
        return message

    def _mentioned_members(self, room_id: str, sender_id: str, content: str) -> list[str]:
        mentioned = []
        for member in self.members(room_id):
            can_be_mentioned = member["state"] == "active" and member["member_id"] != sender_id
            if can_be_mentioned and addresses(content, (member["member_id"], member["name"])):
                mentioned.append(member["member_id"])
        return mentioned

    def earlier_request(self, scope: str) -> Any:
        """The request and the answer that are stored for an idempotency key."""
        return self._one("SELECT * FROM keys WHERE scope = ? AND at > ?", scope, time.time() - KEY_LIFETIME)

    def remember_request(self, scope: str, request: str, answer: Json) -> None:
        self._execute("DELETE FROM keys WHERE at <= ?", time.time() - KEY_LIFETIME)
        self._execute("REPLACE INTO keys VALUES (?, ?, ?, ?)", scope, request, json.dumps(answer), time.time())
