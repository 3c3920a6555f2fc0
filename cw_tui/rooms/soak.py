"""One continuous observation of a listener from outside: probes go in, and the Room's own log says what came back."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from adapters.room.client import RoomClient
from adapters.room.errors import RoomError, TemporaryRoomError
from adapters.room.wire import Json, posted_at, sender_of
from cw_tui.rooms.health import safe_line
from cw_tui.rooms.outbox import NO_ANSWER_NOTICE, SET_ASIDE_NOTICE
from cw_tui.rooms.seats import Seat
from cw_tui.rooms.status import seat_status
from cw_tui.store.database import Store

STEP_SECONDS = 5
# Longer than any one request may take.
GAP_SECONDS = 120


@dataclass
class Probe:
    number: int
    key: str = field(default_factory=lambda: str(uuid.uuid4()))
    message: Json | None = None
    seconds_to_replies: list[float] = field(default_factory=list)


@dataclass
class Soak:
    prober: Seat
    target: str
    listener: Seat | None
    """The target's seat, if it is this project's. Otherwise only what shows in the Room is known."""
    planned: float
    """In seconds."""
    started_at: float = field(default_factory=time.time)
    seen_until: float = field(default_factory=time.time)
    outcome: str = "unfinished: it is still running, or was killed"
    probes: list[Probe] = field(default_factory=list)
    faults: list[tuple[float, str]] = field(default_factory=list)
    largest_backlog: int = 0
    longest_wait: float = 0
    has_gap: bool = False

    def observe(self, now: float) -> None:
        """A machine that slept has not watched, however long the clock says that the soak lasted."""
        if now - self.seen_until > GAP_SECONDS:
            self.has_gap = True
            self.faults.append((self.seen_until, f"soak: nothing was observed for {now - self.seen_until:.0f} s"))
        self.seen_until = now

    @property
    def seconds(self) -> float:
        return self.seen_until - self.started_at

    @property
    def unanswered(self) -> list[Probe]:
        return [probe for probe in self.probes if not probe.seconds_to_replies]

    @property
    def doubled(self) -> list[Probe]:
        return [probe for probe in self.probes if len(probe.seconds_to_replies) > 1]

    @property
    def passed(self) -> bool:
        if self.outcome != "finished" or self.has_gap or not self.probes:
            return False
        return not self.unanswered and not self.doubled


class SoakRunner:
    def __init__(self, client: RoomClient, store: Store, soak: Soak, save: Callable[[], None]) -> None:
        self._client = client
        self._store = store
        self._soak = soak
        self._save_report = save
        self._read_through = 0
        self._error_by_source: dict[str, str | None] = {}

    async def run(self, every: float, patience: float) -> None:
        """Probes `every` so many seconds, and after the end waits `patience` seconds for missing answers.

        The report is saved at each step, so that it is true however this ends.
        """
        soak = self._soak
        try:
            await self._probe_until_end(every, patience)
            soak.outcome = "finished"
        except asyncio.CancelledError:
            soak.outcome = "interrupted"
            raise
        except RoomError as error:
            soak.outcome = f"ended early: {safe_line(error)}"
        finally:
            soak.observe(time.time())
            self._save_report()

    async def _probe_until_end(self, every: float, patience: float) -> None:
        soak = self._soak
        end = soak.started_at + soak.planned
        next_probe_at = soak.started_at
        while True:
            now = time.time()
            soak.observe(now)
            if next_probe_at <= now and next_probe_at < end:
                soak.probes.append(Probe(len(soak.probes) + 1))
                next_probe_at = now + every
            next_event_at = min(next_probe_at, end) if now < end else end + patience
            await self._step(min(STEP_SECONDS, next_event_at - now))
            stop_at = end + patience if soak.unanswered else end
            if time.time() >= stop_at:
                return

    async def _step(self, seconds: float) -> None:
        try:
            await self._post_new_probes()
            await self._read_replies(seconds)
            self._track_error("soak", None)
        except TemporaryRoomError as error:
            self._track_error("soak", safe_line(error))
            await asyncio.sleep(max(min(seconds, 1), error.retry_after or 0))
        self._sample_listener()
        self._save_report()

    async def _post_new_probes(self) -> None:
        for probe in self._soak.probes:
            if probe.message is None:
                text = f"@{self._soak.target} Soak probe {probe.number}. Change nothing, and answer with one word."
                probe.message = await self._client.post(text, probe.key)
                self._read_through = self._read_through or probe.message["sequence"]

    async def _read_replies(self, seconds: float) -> None:
        page = await self._client.wait(self._read_through, max(0, int(seconds)))
        for message in page["items"]:
            self._read_through = message["sequence"]
            if sender_of(message) == self._soak.target and not _is_notice(message):
                self._record_reply(message)
        if seconds < 1 and not page["items"]:  # the server waits only for whole seconds
            await asyncio.sleep(seconds)

    def _record_reply(self, reply: Json) -> None:
        for probe in self._soak.probes:
            if probe.message and probe.message["id"] == reply.get("reply_to_message_id"):
                probe.seconds_to_replies.append(posted_at(reply) - posted_at(probe.message))

    def _sample_listener(self) -> None:
        soak = self._soak
        if not soak.listener:
            return
        status = seat_status(self._store, soak.listener)
        soak.largest_backlog = max(soak.largest_backlog, status["backlog"])
        if status["oldest_waiting_at"]:
            soak.longest_wait = max(soak.longest_wait, time.time() - status["oldest_waiting_at"])
        process = status["layers"]["process"]
        self._track_error("process", None if process["ok"] else process["evidence"])

    def _track_error(self, source: str, error: str | None) -> None:
        """Records when an error begins, and when it is over."""
        if self._error_by_source.get(source) != error:
            self._error_by_source[source] = error
            self._soak.faults.append((time.time(), f"{source}: {error or 'working again'}"))


def _is_notice(message: Json) -> bool:
    return message["content"] in (NO_ANSWER_NOTICE, SET_ASIDE_NOTICE)
