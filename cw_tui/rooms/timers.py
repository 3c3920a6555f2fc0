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

CHECK_OUTPUT_CHARACTERS = 4000
ARMED = 0.0
"""The deadline of a check that may fire. A timer or check that has fired, and must not again, has the deadline None."""


class Timers:
    def __init__(self, store: Store, seat: Seat, triggers: list[Trigger], secrets: Secrets, *, rearm: bool) -> None:
        """Deadlines that are stored for these triggers are kept, unless `rearm` sets them anew."""
        self._store = store
        self._seat = seat
        self._secrets = secrets
        self._triggers = {trigger.key: trigger for trigger in triggers if trigger.kind in TIMERS}
        self._passed_checks: dict[str, Json] = {}
        """By the trigger's key, the results that are in no wake yet."""
        with store.transaction() as db:
            kept = to_json([] if rearm else list(self._triggers))
            query = "DELETE FROM room_timers WHERE seat = ? AND key NOT IN (SELECT value FROM json_each(?))"
            db.execute(query, (seat.id, kept))
            for key, trigger in self._triggers.items():
                deadline = ARMED if trigger.kind == "check" else trigger.deadline(time.time())
                db.execute("INSERT OR IGNORE INTO room_timers VALUES (?, ?, ?, 0)", (seat.id, key, deadline))

    def describe(self) -> list[str]:
        return [
            f"{key}: next at {timestamp(deadline)}" if deadline else f"{key}: has fired (see --rearm)"
            for key, deadline in self._clock_deadlines().items()
        ]

    def due_at(self) -> float | None:
        deadlines = self._clock_deadlines().values()
        return min((deadline for deadline in deadlines if deadline is not None), default=None)

    def fire(self, now: float) -> list[Json]:
        """Call it in the transaction that stores the wake. Occurrences that were missed collapse into one."""
        events = []
        for key, row in self._rows().items():
            trigger = self._triggers[key]
            if not self._is_due(trigger, row["deadline"], now):
                continue
            event = {
                "kind": "timer",
                "trigger": self._secrets(trigger.label),
                "at": timestamp(now),
                "occurrence": row["firings"] + 1,
            }
            events.append(event | self._passed_checks.pop(key, {}))
            repeats = trigger.kind in ("every", "cron")
            self._set_deadline(key, trigger.deadline(now) if repeats else None, new_firings=1)
        return events

    def restart_intervals(self) -> None:
        """`every` counts from the end of the last wake."""
        for key, trigger in self._triggers.items():
            if trigger.kind == "every":
                self._set_deadline(key, trigger.deadline(time.time()))

    def forget_fired(self) -> None:
        """For the end of a `wait`, so that the next one sets its timers anew."""
        with self._store.transaction() as db:
            db.execute("DELETE FROM room_timers WHERE seat = ? AND deadline IS NULL", (self._seat.id,))

    async def keep_checking(
        self, trigger: Trigger, interval: float, timeout: float, cwd: Path, on_pass: Callable[[], None]
    ) -> None:
        """A check fires when it passes, and must fail before it can fire again."""
        output_bytes = 4 * CHECK_OUTPUT_CHARACTERS
        while True:
            result = await run(trigger.argument, timeout=timeout, cwd=cwd, merge_output=True, limit=output_bytes)
            is_armed = self._rows()[trigger.key]["deadline"] is not None
            if result.ok and is_armed:
                self._passed_checks[trigger.key] = self._check_event(trigger, result.stdout)
                on_pass()
            elif not result.ok and not is_armed:
                self._set_deadline(trigger.key, ARMED)
            await asyncio.sleep(interval)

    def _check_event(self, trigger: Trigger, output: str) -> Json:
        self._secrets.refresh()
        return {
            "kind": "check",
            "command": self._secrets(trigger.argument),
            "exit_code": 0,
            "output": self._secrets(plain(output))[-CHECK_OUTPUT_CHARACTERS:],
        }

    def _is_due(self, trigger: Trigger, deadline: float | None, now: float) -> bool:
        if trigger.kind == "check":
            return trigger.key in self._passed_checks
        return deadline is not None and deadline <= now

    def _clock_deadlines(self) -> dict[str, float | None]:
        return {key: row["deadline"] for key, row in self._rows().items() if self._triggers[key].kind in CLOCKS}

    def _rows(self) -> dict[str, dict[str, Any]]:
        if not self._triggers:
            return {}
        rows = self._store.all("SELECT * FROM room_timers WHERE seat = ?", self._seat.id)
        return {row["key"]: row for row in rows}

    def _set_deadline(self, key: str, deadline: float | None, *, new_firings: int = 0) -> None:
        with self._store.transaction(ring=False) as db:
            query = "UPDATE room_timers SET deadline = ?, firings = firings + ? WHERE seat = ? AND key = ?"
            db.execute(query, (deadline, new_firings, self._seat.id, key))
