"""What a listener tells about itself: to its log, and through the store to `cw room status`."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Literal, TextIO, TypedDict, Unpack, cast

from adapters.room.wire import without_secrets
from adapters.text import one_line, plain
from cw_tui.core.masking.mask import Mask
from cw_tui.rooms.seats import Seat
from cw_tui.store.database import Store, to_json

LayerName = Literal["process", "connection", "delivery", "reply"]
Mode = Literal["wait", "watch", "serve"]


class Health(TypedDict, total=False):
    """Empty for a seat that has had no listener. The first five are there together."""

    mode: Mode
    process: tuple[int, float]
    """Its pid, and when that process started."""
    service: str | None
    started_at: float
    end: Literal["stopped", "blocked", "closed", "failed"] | None
    end_reason: str
    faults: dict[LayerName, str]
    """Those that still last."""
    polled_at: float
    catch_up_every: float
    """The time between polls under push, else 0."""
    read_through: int
    waiting: int
    """Cues that lie in no wake yet."""
    oldest_at: float | None
    held_until: float | None
    """By the hourly budget."""


def read_health(store: Store, seat: Seat) -> Health:
    row = store.one("SELECT health FROM room_seats WHERE id = ?", seat.id)
    return cast("Health", json.loads(row["health"]) if row else {})


def safe_line(text: object, mask: Mask = without_secrets) -> str:
    return one_line(mask(plain(str(text))), 400)


@dataclass(frozen=True)
class Log:
    stream: TextIO
    faults_only: bool
    mask: Mask

    def write(self, line: str, *, is_fault: bool = False) -> None:
        if is_fault or not self.faults_only:
            print(f"{time.strftime('%H:%M:%S')} {safe_line(line, self.mask)}", file=self.stream, flush=True)


class Monitor:
    def __init__(self, store: Store, seat: Seat, log: Log) -> None:
        self._store, self._seat, self._log = store, seat, log
        self._health = Health(faults={})

    def note(self, text: str) -> None:
        self._log.write(text)

    def set(self, *, ring: bool = True, **facts: Unpack[Health]) -> None:
        if self._health | facts != self._health:
            self._health |= facts
            with self._store.transaction(durable=False, ring=ring) as db:
                db.execute("UPDATE room_seats SET health = ? WHERE id = ?", (to_json(self._health), self._seat.id))

    def record(self, layer: LayerName, fault: object) -> None:
        with self._store.transaction(durable=False) as db:
            values = (self._seat.id, time.time(), layer, safe_line(fault, self._log.mask))
            db.execute("INSERT INTO room_faults VALUES (?, ?, ?, ?)", values)

    def fault(self, layer: LayerName, fault: object) -> None:
        self.record(layer, fault)
        self._log.write(f"{layer}: {fault}", is_fault=True)

    def failing(self, layer: LayerName, fault: object) -> None:
        """Until `working`. An outage is one fault, however many requests it fails."""
        line = safe_line(fault, self._log.mask)
        if self._health["faults"].get(layer) != line:
            self.set(faults=self._health["faults"] | {layer: line})
            self.fault(layer, fault)

    def working(self, layer: LayerName) -> None:
        if layer in self._health["faults"]:
            self.set(faults={name: text for name, text in self._health["faults"].items() if name != layer})
            self.note(f"{layer}: working again")
