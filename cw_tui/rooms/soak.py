"""One continuous observation of a listener from outside: probes go in, and the Room's own log says what came back."""

from __future__ import annotations

import asyncio
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from adapters.room.client import RoomClient
from adapters.room.faults import Passing, RoomFault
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
    started_at: float = field(default_factory=time.time)
    seen_until: float = field(default_factory=time.time)
    outcome: str = "unfinished: it is still running, or was killed"
    probes: list[Probe] = field(default_factory=list)
    faults: list[tuple[float, str]] = field(default_factory=list)
    largest_backlog: int = 0
    longest_wait: float = 0
    has_gap: bool = False

    def observe(self, now: float) -> None:
        """A machine that slept has not watched, however long the clock says that it lasted."""
        if now - self.seen_until > GAP_SECONDS:
            self.has_gap = True
            self.faults.append((self.seen_until, f"soak: nothing was observed for {now - self.seen_until:.0f} s"))
        self.seen_until = now

    @property
    def unanswered(self) -> list[Probe]:
        return [probe for probe in self.probes if not probe.seconds_to_replies]

    @property
    def doubled(self) -> list[Probe]:
        return [probe for probe in self.probes if len(probe.seconds_to_replies) > 1]

    @property
    def passed(self) -> bool:
        return (
            self.outcome == "finished" and bool(self.probes) and not (self.unanswered or self.doubled or self.has_gap)
        )


class Soaker:
    def __init__(self, client: RoomClient, store: Store, soak: Soak, save: Callable[[], None]) -> None:
        self._client, self._store, self._soak, self._save = client, store, soak, save
        self._cursor = 0
        self._ongoing: dict[str, str | None] = {}

    async def run(self, every: float, patience: float) -> None:
        """The report is saved at each step, so that it is true however this ends."""
        soak = self._soak
        try:
            await self._observe(every, patience)
            soak.outcome = "finished"
        except asyncio.CancelledError:
            soak.outcome = "interrupted"
            raise
        except RoomFault as fault:
            soak.outcome = f"ended early: {safe_line(fault)}"
        finally:
            soak.observe(time.time())
            self._save()

    async def _observe(self, every: float, patience: float) -> None:
        soak = self._soak
        end, next_probe = soak.started_at + soak.planned, soak.started_at
        while True:
            soak.observe(now := time.time())
            if next_probe <= now and next_probe < end:
                soak.probes.append(Probe(len(soak.probes) + 1))
                next_probe = now + every
            pause = min(STEP_SECONDS, (min(next_probe, end) if now < end else end + patience) - now)
            try:
                await self._exchange(pause)
                self._lasting("soak", None)
            except Passing as fault:
                self._lasting("soak", safe_line(fault))
                await asyncio.sleep(max(min(pause, 1), fault.retry_after or 0))
            self._sample()
            self._save()
            if time.time() >= end + (patience if soak.unanswered else 0):
                return

    async def _exchange(self, pause: float) -> None:
        soak = self._soak
        for probe in soak.probes:
            if probe.message is None:
                text = f"@{soak.target} Soak probe {probe.number}. Change nothing, and answer with one word."
                probe.message = await self._client.post(text, probe.key)
                self._cursor = self._cursor or probe.message["sequence"]
        page = await self._client.wait(self._cursor, max(0, int(pause)))
        by_id = {probe.message["id"]: probe for probe in soak.probes if probe.message}
        for message in page["items"]:
            self._cursor = message["sequence"]
            answered = by_id.get(message.get("reply_to_message_id"))
            if answered and answered.message and sender_of(message) == soak.target and not _is_notice(message):
                answered.seconds_to_replies.append(posted_at(message) - posted_at(answered.message))
        if pause < 1 and not page["items"]:
            await asyncio.sleep(pause)

    def _sample(self) -> None:
        soak = self._soak
        if soak.listener:
            status = seat_status(self._store, soak.listener)
            soak.largest_backlog = max(soak.largest_backlog, status["backlog"])
            soak.longest_wait = max(soak.longest_wait, time.time() - (status["oldest_waiting_at"] or time.time()))
            process = status["layers"]["process"]
            self._lasting("process", None if process["ok"] else process["evidence"])

    def _lasting(self, source: str, fault: str | None) -> None:
        """Notes when a fault begins, and when it is over."""
        if self._ongoing.get(source) != fault:
            self._ongoing[source] = fault
            self._soak.faults.append((time.time(), f"{source}: {fault or 'working again'}"))


def _is_notice(message: Json) -> bool:
    return message["content"] in (NO_ANSWER_NOTICE, SET_ASIDE_NOTICE)
