"""One seat's durable record: its wakes, its outbox, and the only code that moves its ack.

    pending → accepted → running → completed → replied
       ▲──────────┴─────────┴─► set-aside

A wake is *frozen* when it is stored: its range of messages then never changes.
It is *settled* once nothing is left to do for it. The ack stands before the oldest wake that is not.
"""

from __future__ import annotations

import hashlib
import json
import time
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from adapters.errors import UsageProblem
from adapters.room.wire import Json, posted_at
from cw_tui.rooms.seats import Seat, withdraw
from cw_tui.store import ledger
from cw_tui.store.database import Store, to_json

WakeStatus = Literal["pending", "accepted", "running", "completed", "replied", "set-aside"]

HOUR = 3600
KEPT_SECONDS = 14 * 24 * HOUR
_JSON_COLUMNS = ("fired", "cues", "messages", "events")


@dataclass
class Wake:
    """A range of the Room's log, from `after` (exclusive) to `through`."""

    seat: str
    after: int
    through: int
    fired: list[str]
    cues: list[int]
    """The sequences of the messages that would each have fired a trigger alone."""
    messages: list[Json]
    events: list[Json] = field(default_factory=list)
    """The timers, checks and closing that fired."""
    id: str = ""
    status: WakeStatus = "pending"
    attempts: int = 0
    failures: int = 0
    next_retry_at: float = 0
    last_error: str | None = None
    receipt: str | None = None
    """The id of the current attempt's dispatch in the project's ledger."""
    posted_at: float = 0
    accepted_at: float | None = None
    settled_at: float | None = None

    def __post_init__(self) -> None:
        if not self.id:
            identity = to_json([self.seat, self.after, self.through, self.fired, self.events])
            self.id = f"wk_{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        if not self.posted_at:
            self.posted_at = posted_at(self.to_answer[0]) if self.to_answer else time.time()

    @property
    def to_answer(self) -> list[Json]:
        """The cues, or without any all messages. Messages that a timer only carries along need no answer."""
        cue_sequences = set(self.cues)
        cues = [message for message in self.messages if message["sequence"] in cue_sequences]
        if cues or self.events:
            return cues
        return self.messages

    def one_per_cue(self) -> list[Wake]:
        """The same range, cut after each cue. The last part takes the rest, and the events."""
        parts = []
        after = self.after
        for cue in self.cues:
            is_last = cue == self.cues[-1]
            through = self.through if is_last else cue
            events = self.events if is_last else []
            messages = [message for message in self.messages if after < message["sequence"] <= through]
            parts.append(Wake(self.seat, after, through, self.fired, [cue], messages, events))
            after = through
        return parts


@dataclass(frozen=True)
class OutboxReply:
    key: str
    wake: str
    content: str
    reply_to: str | None
    first_sent_at: float | None


class Wakes:
    def __init__(self, store: Store, seat: Seat) -> None:
        self.store = store
        self.seat = seat

    def acked_through(self) -> int:
        return int(self._first_value("SELECT acked_through FROM room_seats WHERE id = ?"))

    def frozen_through(self) -> int:
        """Everything up to here is acked or in a stored wake, so reading continues from here."""
        return int(self._first_value("SELECT frozen_through FROM room_seats WHERE id = ?"))

    def has(self, wake_id: str) -> bool:
        return bool(self._select("id = ?", wake_id))

    def get(self, wake_id: str) -> Wake:
        found = self._select("id = ?", wake_id)
        if not found:
            raise UsageProblem(f'This seat has no wake "{wake_id}". `cw room wait` and `cw room status` print the ids.')
        return found[0]

    def unsettled(self) -> list[Wake]:
        return self._select("settled_at IS NULL")

    def unfinished(self, besides: Iterable[str] = ()) -> list[Wake]:
        """Those whose work is still to be done, oldest first."""
        condition = "settled_at IS NULL AND status IN ('pending', 'accepted', 'running')"
        return self._select(f"{condition} AND id NOT IN (SELECT value FROM json_each(?))", to_json(list(besides)))

    def all_set_aside(self) -> list[Wake]:
        return self._select("status = 'set-aside'")

    def freeze(self, wake: Wake) -> None:
        row = asdict(wake)
        for name in _JSON_COLUMNS:
            row[name] = to_json(row[name])
        columns = ", ".join(row)
        placeholders = ", ".join(f":{name}" for name in row)
        with self.store.transaction() as db:
            db.execute(f"INSERT INTO room_wakes ({columns}) VALUES ({placeholders})", row)
            self._raise_mark("frozen_through", wake.through)

    def update(self, wake: Wake, **columns: Any) -> None:
        with self.store.transaction() as db:
            assignments = ", ".join(f"{name} = ?" for name in columns)
            db.execute(f"UPDATE room_wakes SET {assignments} WHERE id = ?", [*columns.values(), wake.id])
        vars(wake).update(columns)

    def count_turn(self, mode: str) -> None:
        """Call it when a turn ends."""
        with self.store.transaction() as db:
            db.execute("DELETE FROM room_turns WHERE at < ?", (time.time() - HOUR,))
            db.execute("INSERT INTO room_turns VALUES (?, ?, ?)", (self.seat.id, mode, time.time()))

    def budget_frees_at(self, mode: str, turns: int) -> float:
        """The time at which fewer than `turns` turns will have ended within the last hour."""
        query = "SELECT at FROM room_turns WHERE seat = ? AND kind = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        oldest = self._first_value(query, mode, turns - 1)
        return float(oldest + HOUR) if oldest else 0

    def complete(self, wake: Wake, reply: str | None) -> None:
        with self.store.transaction():
            self.update(wake, status="completed")
            self._reply_or_settle(wake, reply)

    def set_aside(self, wake: Wake, reason: str, notice: str | None) -> None:
        with self.store.transaction():
            self.update(wake, status="set-aside", last_error=reason, receipt=None)
            self._reply_or_settle(wake, notice)

    def split(self, wake: Wake) -> None:
        with self.store.transaction() as db:
            db.execute("DELETE FROM room_wakes WHERE id = ?", (wake.id,))
            for part in wake.one_per_cue():
                self.freeze(part)

    def retry(self, wake: Wake) -> None:
        if wake.status != "set-aside":
            raise UsageProblem(f"{wake.id} is {wake.status}, not set aside. `cw room status` lists those that are.")
        with self.store.transaction():
            self._delete_unsent_reply(wake)
            self.update(wake, status="pending", failures=0, next_retry_at=0, settled_at=None)

    def dismiss(self, wake: Wake) -> None:
        """For a wake that the owner says is dealt with."""
        with self.store.transaction():
            self._delete_unsent_reply(wake)
            withdraw(self.store, self.seat, wake.id)
            if wake.status != "replied":
                self.complete(wake, None)

    def skip_through(self, sequence: int) -> None:
        """Dismisses everything up to that sequence."""
        with self.store.transaction():
            self._raise_mark("frozen_through", sequence)
            for wake in self.unsettled():
                if wake.through <= sequence:
                    self.dismiss(wake)
            self._advance_ack()

    def outbox(self) -> list[OutboxReply]:
        """The replies that the Room has not confirmed, oldest first."""
        query = (
            "SELECT key, wake, content, reply_to, first_sent_at FROM room_outbox"
            " WHERE seat = ? AND stored_at IS NULL ORDER BY rowid"
        )
        return [OutboxReply(**row) for row in self.store.all(query, self.seat.id)]

    def mark_sending(self, reply: OutboxReply) -> None:
        if reply.first_sent_at is None:
            with self.store.transaction(ring=False) as db:
                db.execute("UPDATE room_outbox SET first_sent_at = ? WHERE key = ?", (time.time(), reply.key))

    def confirm(self, reply: OutboxReply, message_id: str) -> None:
        with self.store.transaction() as db:
            query = "UPDATE room_outbox SET message_id = ?, stored_at = ? WHERE key = ?"
            updated = db.execute(query, (message_id, time.time(), reply.key)).rowcount
            if not updated:
                return  # a notice, whose wake the owner has retried meanwhile
            wake = self.get(reply.wake)
            if wake.status == "completed":
                self.update(wake, status="replied")
                if wake.receipt:
                    ledger.mark_replied(self.store, wake.receipt)
            self._settle(wake)

    def is_confirmed_reply(self, message_id: str) -> bool:
        return bool(self._first_value("SELECT 1 FROM room_outbox WHERE seat = ? AND message_id = ?", message_id))

    def mark_refused(self, reply: OutboxReply, reason: str) -> None:
        with self.store.transaction() as db:
            db.execute("DELETE FROM room_outbox WHERE key = ?", (reply.key,))
            self.set_aside(self.get(reply.wake), reason, None)

    def prune(self) -> None:
        """Deletes what was settled long ago. Wakes that are set aside stay."""
        old = "FROM room_wakes WHERE seat = :seat AND settled_at < :limit AND status != 'set-aside'"
        values = {"seat": self.seat.id, "limit": time.time() - KEPT_SECONDS}
        with self.store.transaction(ring=False) as db:
            # A dispatch's id is its wake's, a dash and the attempt.
            wake_of_dispatch = "substr(id, 1, instr(id, '-') - 1)"
            db.execute(
                f"DELETE FROM dispatches WHERE kind = 'mention' AND {wake_of_dispatch} IN (SELECT id {old})", values
            )
            db.execute(f"DELETE FROM room_outbox WHERE wake IN (SELECT id {old})", values)
            db.execute(f"DELETE {old}", values)
            db.execute("DELETE FROM room_faults WHERE seat = :seat AND at < :limit", values)

    def _delete_unsent_reply(self, wake: Wake) -> None:
        self.store.db.execute("DELETE FROM room_outbox WHERE wake = ? AND stored_at IS NULL", (wake.id,))

    def _reply_or_settle(self, wake: Wake, reply: str | None) -> None:
        if not reply:
            self._settle(wake)
            return
        reply_to = wake.to_answer[-1]["id"] if wake.to_answer else None
        self.store.db.execute(
            "INSERT INTO room_outbox (key, seat, wake, content, reply_to) VALUES (?, ?, ?, ?, ?)",
            (str(uuid.uuid4()), self.seat.id, wake.id, reply, reply_to),
        )

    def _settle(self, wake: Wake) -> None:
        self.update(wake, settled_at=time.time())
        if wake.status != "set-aside":  # the Room has the messages, and nothing will need them again
            self.store.db.execute("UPDATE room_wakes SET messages = '[]' WHERE id = ?", (wake.id,))
        self._advance_ack()

    def _advance_ack(self) -> None:
        query = "SELECT min(after) FROM room_wakes WHERE seat = ? AND settled_at IS NULL AND after < through"
        first_open = self._first_value(query)
        self._raise_mark("acked_through", self.frozen_through() if first_open is None else first_open)

    def _raise_mark(self, mark: str, sequence: int) -> None:
        self.store.db.execute(f"UPDATE room_seats SET {mark} = max({mark}, ?) WHERE id = ?", (sequence, self.seat.id))

    def _first_value(self, query: str, *values: object) -> Any:
        """The query's first parameter is the seat's id."""
        rows = self.store.db.execute(query, (self.seat.id, *values)).fetchall()
        return rows[0][0] if rows else None

    def _select(self, condition: str, *values: object) -> list[Wake]:
        query = f"SELECT * FROM room_wakes WHERE seat = ? AND {condition} ORDER BY through, rowid"
        rows = self.store.all(query, self.seat.id, *values)
        return [_wake_from(row) for row in rows]


def _wake_from(row: dict[str, Any]) -> Wake:
    decoded = {name: json.loads(row[name]) for name in _JSON_COLUMNS}
    return Wake(**(row | decoded))
