"""Following a Room: its messages, by long poll or by push, and whether it is still open."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from adapters.room.client import RoomClient
from adapters.room.faults import Blocked, Closed, Passing, RoomFault, fault_for
from adapters.room.wire import LONGEST_WAIT, name_of, sender_of
from adapters.waiting import until_set
from cw_tui.rooms.batch import Batch, Rules
from cw_tui.rooms.health import Monitor
from cw_tui.rooms.joining import place
from cw_tui.rooms.seats import former_ids
from cw_tui.rooms.wakes import Wakes

T = TypeVar("T")

# A proxy that cuts every long poll short must not make this a busy loop.
SHORTEST_EMPTY_POLL = 1.0
# What a request may take after a stop, or past `wait --timeout`, so that a timeout of 0 still looks once.
TIMEOUT_GRACE = 10.0


@dataclass(frozen=True)
class Push:
    url: str
    port: int


class Reader:
    batch: Batch

    def __init__(
        self, client: RoomClient, wakes: Wakes, monitor: Monitor, changed: Callable[[], None], give_up_at: float | None
    ) -> None:
        self._client, self._wakes, self._monitor, self._changed = client, wakes, monitor, changed
        self._give_up_at = give_up_at
        self._rung = asyncio.Event()
        self.closed: Closed | None = None
        """Set once the Room is closed and read to its end."""

    async def connect(self, rules: Rules) -> int:
        """Reads what is waiting. Returns the server's ack."""
        seat = self._wakes.seat
        me = await self._retrying(self._client.whoami)
        await self._retrying(lambda: place(self._client, self._wakes))
        server_acked = await self._retrying(self._client.acked_through) or 0
        self._refuse_rival(server_acked)
        names = [seat.id, seat.name, me["instance"].get("display_name"), (me.get("agent") or {}).get("handle")]
        former = former_ids(self._wakes.store.project, seat)
        self.batch = Batch(rules, seat.id, names, self._wakes.frozen_through(), former)
        await self._read(0)
        await self._look_at_room()
        return server_acked

    async def keep_reading(self, catch_up_every: float | None) -> None:
        """With an interval it waits for rings; without one it polls."""
        self._monitor.set(catch_up_every=catch_up_every or 0)
        while True:
            began = time.monotonic()
            self._rung.clear()
            got_any = await self._read(0 if catch_up_every else LONGEST_WAIT)
            if catch_up_every:
                await until_set(self._rung, catch_up_every)
            elif not got_any:
                await asyncio.sleep(SHORTEST_EMPTY_POLL - (time.monotonic() - began))

    async def keep_looking_at_room(self, interval: float) -> None:
        """Reading succeeds in a closed Room too."""
        while not self.closed:
            await asyncio.sleep(interval)
            await self._look_at_room()

    @contextlib.asynccontextmanager
    async def pushed(self, push: Push) -> AsyncIterator[None]:
        from cw_tui.rooms.doorbell import Doorbell
        from cw_tui.rooms.host.server import on_loopback

        doorbell = Doorbell(self._rung)
        async with on_loopback(doorbell.application(), push.port):
            doorbell.secret = await self._retrying(lambda: self._client.set_push(push.url))
            try:
                yield
            finally:
                with contextlib.suppress(RoomFault, TimeoutError):
                    await asyncio.wait_for(self._client.set_push(None), TIMEOUT_GRACE)

    def ended(self, fault: Closed) -> None:
        if fault.code != "room_closed":
            raise fault
        self.closed = fault
        self._changed()

    async def _look_at_room(self) -> None:
        if (await self._retrying(self._client.room))["room"]["state"] == "closed":
            await self._read(0)
            fault = fault_for(409, "room_closed", "")
            assert isinstance(fault, Closed)
            self.ended(fault)

    async def _read(self, timeout: int) -> bool:
        before = self.batch.read_through
        while not self.batch.is_full:
            after = self.batch.read_through
            # After a fault it looks once, so that the connection shows as mended without waiting for a message.
            timeouts = itertools.chain([timeout], itertools.repeat(0))
            page = await self._retrying(lambda: self._client.wait(after, next(timeouts)))  # noqa: B023
            self._refuse_rival((page.get("subscription") or {}).get("acked_through", 0))
            for message in self.batch.add(page["items"], time.time()):
                sender = f"{name_of(message)} ({sender_of(message)})"
                self._monitor.note(f"Passed over #{message['sequence']}: {sender} is not in room.allow.")
            self._monitor.set(ring=False, polled_at=time.time(), read_through=self.batch.read_through)
            if not (page["has_more"] and self.batch.read_through > after):
                break
        if got_any := self.batch.read_through > before:
            self._changed()
        return got_any

    def _refuse_rival(self, server_acked: int) -> None:
        """cw stores its ack before it sends it, so the server can be ahead only through somebody else."""
        if server_acked > (own := self._wakes.acked_through()):
            raise Blocked(
                f"Another listener has acked this seat through #{server_acked}, and cw only through #{own}. Stop that "
                f"one and run `cw room ack {server_acked}` to go on from there, or give it a seat of its own."
            )

    async def _retrying(self, call: Callable[[], Awaitable[T]]) -> T:
        failures = 0
        while True:
            try:
                async with asyncio.timeout(self._give_up_at and max(self._give_up_at - time.time(), 0) + TIMEOUT_GRACE):
                    result = await call()
            except TimeoutError:
                raise Passing(f"No answer from {self._wakes.seat.base} in time. Check the Room's host.") from None
            except Passing as fault:
                failures += 1
                delay = fault.delay(failures)
                if self._give_up_at and time.time() + delay > self._give_up_at:
                    raise
                self._monitor.failing("connection", fault)
                await asyncio.sleep(delay)
            else:
                self._monitor.working("connection")
                return result
