"""What a listener tells about itself: to its log, and through the store to `cw room status`."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Any, Literal, TextIO

from adapters.room.wire import without_secrets
from adapters.text import one_line
from cw_tui.rooms.seats import Seat
from cw_tui.store.database import Store, to_json

Layer = Literal["process", "connection", "delivery", "reply"]


def read_health(store: Store, seat: Seat) -> dict[str, Any]:
    row = store.one("SELECT health FROM room_seats WHERE id = ?", seat.id)
    return dict(json.loads(row["health"])) if row else {}


def safe_line(text: object) -> str:
    return one_line(without_secrets(str(text)), 400)


@dataclass(frozen=True)
class Log:
    stream: TextIO
    faults_only: bool

    def write(self, line: str, *, is_fault: bool = False) -> None:
        if is_fault or not self.faults_only:
            print(f"{time.strftime('%H:%M:%S')} {safe_line(line)}", file=self.stream, flush=True)


class Health:
    def __init__(self, store: Store, seat: Seat, log: Log) -> None:
        self._store, self._seat, self._log = store, seat, log
        self._facts: dict[str, Any] = {}

    def note(self, text: str) -> None:
        self._log.write(text)

    def set(self, *, ring: bool = True, **facts: Any) -> None:
        if self._facts | facts != self._facts:
            self._facts |= facts
            with self._store.transaction(durable=False, ring=ring) as db:
                db.execute("UPDATE room_seats SET health = ? WHERE id = ?", (to_json(self._facts), self._seat.id))

    def record(self, layer: Layer, fault: object) -> None:
        with self._store.transaction(durable=False) as db:
            values = (self._seat.id, time.time(), layer, safe_line(fault))
            db.execute("INSERT INTO room_faults VALUES (?, ?, ?, ?)", values)

    def fault(self, layer: Layer, fault: object) -> None:
        self.record(layer, fault)
        self._log.write(f"{layer}: {fault}", is_fault=True)

    def failing(self, layer: Layer, fault: object) -> None:
        """Until `working`. An outage is one fault, however many requests it fails."""
        if self._facts.get(f"{layer}_fault") != safe_line(fault):
            self.set(ring=True, **{f"{layer}_fault": safe_line(fault)})
            self.fault(layer, fault)

    def working(self, layer: Layer) -> None:
        if self._facts.get(f"{layer}_fault"):
            self.set(ring=True, **{f"{layer}_fault": None})
            self.note(f"{layer}: working again")
