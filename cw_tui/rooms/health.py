"""What a listener reports about itself: to its log, and through the store to `cw room status`."""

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
    """Empty for a seat that has had no listener. The first five fields are set together."""

    mode: Mode
    process: tuple[int, float]
    """Its pid, and when that process started."""
    service: str | None
    started_at: float
    end: Literal["stopped", "blocked", "closed", "failed"] | None
    end_reason: str
    faults: dict[LayerName, str]
    """The errors that are not over yet."""
    polled_at: float
    catch_up_every: float
    """The time between polls under push, else 0."""
    read_through: int
    waiting: int
    """Cues that are in no wake yet."""
    oldest_at: float | None
    held_until: float | None
    """Until when the hourly budget holds the next wake back."""


def read_health(store: Store, seat: Seat) -> Health:
    row = store.one("SELECT health FROM room_seats WHERE id = ?", seat.id)
    return cast("Health", json.loads(row["health"]) if row else {})


def safe_line(text: object, mask: Mask = without_secrets) -> str:
    return one_line(mask(plain(str(text))), 400)


@dataclass(frozen=True)
class ListenerLog:
    stream: TextIO
    errors_only: bool
    mask: Mask

    def write(self, line: str, *, is_error: bool = False) -> None:
        if is_error or not self.errors_only:
            print(f"{time.strftime('%H:%M:%S')} {safe_line(line, self.mask)}", file=self.stream, flush=True)


class HealthMonitor:
    def __init__(self, store: Store, seat: Seat, log: ListenerLog) -> None:
        self._store = store
        self._seat = seat
        self._log = log
        self._health = Health(faults={})

    def log(self, text: str) -> None:
        self._log.write(text)

    def update(self, *, ring: bool = True, **fields: Unpack[Health]) -> None:
        updated = self._health | fields
        if updated == self._health:
            return
        self._health = updated
        with self._store.transaction(durable=False, ring=ring) as db:
            db.execute("UPDATE room_seats SET health = ? WHERE id = ?", (to_json(updated), self._seat.id))

    def store_error(self, layer: LayerName, error: object) -> None:
        with self._store.transaction(durable=False) as db:
            values = (self._seat.id, time.time(), layer, safe_line(error, self._log.mask))
            db.execute("INSERT INTO room_faults VALUES (?, ?, ?, ?)", values)

    def report_error(self, layer: LayerName, error: object) -> None:
        self.store_error(layer, error)
        self._log.write(f"{layer}: {error}", is_error=True)

    def mark_failing(self, layer: LayerName, error: object) -> None:
        """Until `mark_working`. An outage is reported once, however many requests it fails."""
        line = safe_line(error, self._log.mask)
        if self._health["faults"].get(layer) != line:
            self.update(faults=self._health["faults"] | {layer: line})
            self.report_error(layer, error)

    def mark_working(self, layer: LayerName) -> None:
        if layer in self._health["faults"]:
            self.update(faults={name: text for name, text in self._health["faults"].items() if name != layer})
            self.log(f"{layer}: working again")
