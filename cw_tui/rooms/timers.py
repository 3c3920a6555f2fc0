"""The triggers that need no message. Each has a stored, absolute deadline and a count of its firings."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adapters.process.commands import run
from adapters.room.wire import Json, timestamp
from adapters.text import plain
from cw_tui.config.secrets import Secrets
from cw_tui.rooms.seats import Seat
from cw_tui.rooms.triggers import CLOCKS, TIMERS, Trigger
from cw_tui.store.database import Store, to_json

CHECK_OUTPUT = 4000
ARMED = 0.0
"""The deadline of a check that may fire. A deadline of None is that of anything that has fired and must not again."""


class Timers:
    def __init__(self, store: Store, seat: Seat, triggers: list[Trigger], secrets: Secrets, *, rearm: bool) -> None:
        self._store, self._seat, self._secrets = store, seat, secrets
        self._triggers = {trigger.key: trigger for trigger in triggers if trigger.kind in TIMERS}
        self._passed: dict[str, Json] = {}
        with store.transaction() as db:
            kept = to_json([] if rearm else list(self._triggers))
            query = "DELETE FROM room_timers WHERE seat = ? AND key NOT IN (SELECT value FROM json_each(?))"
            db.execute(query, (seat.id, kept))
            for key, trigger in self._triggers.items():
                deadline = ARMED if trigger.kind == "check" else trigger.deadline(time.time())
                db.execute("INSERT OR IGNORE INTO room_timers VALUES (?, ?, ?, 0)", (seat.id, key, deadline))

    def describe(self) -> list[str]:
        return [
            f"{key}: next at {timestamp(row['deadline'])}" if row["deadline"] else f"{key}: has fired (see --rearm)"
            for key, row in self._rows().items()
            if self._triggers[key].kind in CLOCKS
        ]

    def due_at(self) -> float | None:
        rows = self._rows()
        deadlines = (rows[key]["deadline"] for key, trigger in self._triggers.items() if trigger.kind in CLOCKS)
        return min((deadline for deadline in deadlines if deadline is not None), default=None)

    def fire(self, now: float) -> list[Json]:
        """Call it in the transaction that stores the wake. Occurrences that were missed collapse into one."""
        events = []
        for key, row in self._rows().items():
            trigger = self._triggers[key]
            is_due = key in self._passed if trigger.kind == "check" else row["deadline"] is not None
            if is_due and (row["deadline"] or 0) <= now:
                event = {"kind": "timer", "trigger": self._secrets(trigger.label), "at": timestamp(now)}
                events.append(event | {"occurrence": row["firings"] + 1} | self._passed.pop(key, {}))
                self._set(key, trigger.deadline(now) if trigger.kind in ("every", "cron") else None, fired=True)
        return events

    def run_ended(self) -> None:
        for key, trigger in self._triggers.items():
            if trigger.kind == "every":
                self._set(key, trigger.deadline(time.time()))

    def forget_spent(self) -> None:
        """A `wait` has had its answer, and the next one is a new question."""
        with self._store.transaction() as db:
            db.execute("DELETE FROM room_timers WHERE seat = ? AND deadline IS NULL", (self._seat.id,))

    async def keep_checking(
        self, trigger: Trigger, interval: float, timeout: float, cwd: Path, passed: Callable[[], None]
    ) -> None:
        while True:
            result = await run(trigger.argument, timeout=timeout, cwd=cwd, merge_output=True, limit=4 * CHECK_OUTPUT)
            is_armed = self._rows()[trigger.key]["deadline"] is not None
            if result.ok and is_armed:
                self._secrets.refresh()
                output = self._secrets(plain(result.stdout))[-CHECK_OUTPUT:]
                self._passed[trigger.key] = {
                    "kind": "check",
                    "command": self._secrets(trigger.argument),
                    "exit_code": 0,
                    "output": output,
                }
                passed()
            elif not (result.ok or is_armed):
                self._set(trigger.key, ARMED)
            await asyncio.sleep(interval)

    def _rows(self) -> dict[str, dict[str, Any]]:
        rows = self._store.all("SELECT * FROM room_timers WHERE seat = ?", self._seat.id) if self._triggers else []
        return {row["key"]: row for row in rows}

    def _set(self, key: str, deadline: float | None, *, fired: bool = False) -> None:
        with self._store.transaction(ring=False) as db:
            query = "UPDATE room_timers SET deadline = ?, firings = firings + ? WHERE seat = ? AND key = ?"
            db.execute(query, (deadline, fired, self._seat.id, key))
