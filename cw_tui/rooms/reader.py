"""Following a Room: its messages, by long poll or by push, and whether it is still open."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from adapters.room.client import RoomClient
from adapters.room.errors import RoomBlocked, RoomClosed, RoomError, TemporaryRoomError, error_for
from adapters.room.wire import LONGEST_WAIT, Json, name_of, sender_of
from adapters.waiting import until_set
from cw_tui.rooms.batch import Batch, WakeRules
from cw_tui.rooms.health import HealthMonitor
from cw_tui.rooms.joining import set_start_position
from cw_tui.rooms.retrying import retry_delay
from cw_tui.rooms.seats import former_ids
from cw_tui.rooms.wakes import Wakes

T = TypeVar("T")

# A proxy that cuts every long poll short must not make this a busy loop.
SHORTEST_EMPTY_POLL = 1.0
# What a request may take after a stop, or past `wait --timeout`, so that a timeout of 0 still looks once.
TIMEOUT_GRACE = 10.0


@dataclass(frozen=True)
class PushTarget:
    url: str
    port: int


class RoomReader:
    batch: Batch
    """Set by `connect`."""

    def __init__(
        self,
        client: RoomClient,
        wakes: Wakes,
        health: HealthMonitor,
        on_change: Callable[[], None],
        give_up_at: float | None,
    ) -> None:
        self._client = client
        self._wakes = wakes
        self._health = health
        self._on_change = on_change
        self._give_up_at = give_up_at
        self._rung = asyncio.Event()
        self.closed: RoomClosed | None = None
        """Set once the Room is closed and read to its end."""

    async def connect(self, rules: WakeRules) -> int:
        """Reads what is waiting. Returns the server's ack."""
        seat = self._wakes.seat
        identity = await self._retrying(self._client.whoami)
        await self._retrying(lambda: set_start_position(self._client, self._wakes))
        server_acked = await self._retrying(self._client.acked_through) or 0
        self._refuse_second_listener(server_acked)
        agent = identity.get("agent") or {}
        names = [seat.id, seat.name, identity["instance"].get("display_name"), agent.get("handle")]
        former = former_ids(self._wakes.store.project, seat)
        self.batch = Batch(rules, seat.id, names, self._wakes.frozen_through(), former)
        await self._read(timeout=0)
        await self._check_if_closed()
        return server_acked

    async def keep_reading(self, catch_up_every: float | None) -> None:
        """With an interval it waits for rings; without one it uses long polls."""
        self._health.update(catch_up_every=catch_up_every or 0)
        while True:
            if catch_up_every:
                self._rung.clear()
                await self._read(timeout=0)
                await until_set(self._rung, catch_up_every)
            else:
                await self._long_poll()

    async def keep_checking_if_closed(self, interval: float) -> None:
        """Reading does not show it, since that succeeds in a closed Room too."""
        while not self.closed:
            await asyncio.sleep(interval)
            await self._check_if_closed()

    @contextlib.asynccontextmanager
    async def receiving_push(self, push: PushTarget) -> AsyncIterator[None]:
        from cw_tui.rooms.doorbell import Doorbell  # aiohttp is slow to import
        from cw_tui.rooms.host.server import on_loopback

        doorbell = Doorbell(self._rung)
        async with on_loopback(doorbell.application(), push.port):
            doorbell.secret = await self._retrying(lambda: self._client.set_push(push.url))
            try:
                yield
            finally:
                with contextlib.suppress(RoomError, TimeoutError):
                    async with asyncio.timeout(TIMEOUT_GRACE):
                        await self._client.set_push(None)

    def room_ended(self, error: RoomClosed) -> None:
        """In a closed Room the listener finishes its wakes. If the Room or the seat is gone, it ends at once."""
        if error.code != "room_closed":
            raise error
        self.closed = error
        self._on_change()

    async def _check_if_closed(self) -> None:
        response = await self._retrying(self._client.room)
        if response["room"]["state"] == "closed":
            await self._read(timeout=0)
            error = error_for(409, "room_closed", "")
            assert isinstance(error, RoomClosed)
            self.room_ended(error)

    async def _long_poll(self) -> None:
        began = time.monotonic()
        got_messages = await self._read(LONGEST_WAIT)
        if not got_messages:
            await asyncio.sleep(SHORTEST_EMPTY_POLL - (time.monotonic() - began))

    async def _read(self, timeout: int) -> bool:
        """Reads to the end of the log, or until the batch is full. Returns whether there were new messages."""
        start = self.batch.read_through
        while not self.batch.is_full:
            after = self.batch.read_through
            page = await self._poll(after, timeout)
            self._add_page(page)
            has_advanced = self.batch.read_through > after
            if not (page["has_more"] and has_advanced):
                break
        got_messages = self.batch.read_through > start
        if got_messages:
            self._on_change()
        return got_messages

    async def _poll(self, after: int, timeout: int) -> Json:
        """A retry does not wait for a message, so that the connection shows as working again at once."""
        timeouts = iter([timeout])
        return await self._retrying(lambda: self._client.wait(after, next(timeouts, 0)))

    def _add_page(self, page: Json) -> None:
        marks = page.get("subscription") or {}
        self._refuse_second_listener(marks.get("acked_through", 0))
        ignored_mentions = self.batch.add(page["items"], time.time())
        for message in ignored_mentions:
            sender = f"{name_of(message)} ({sender_of(message)})"
            self._health.log(f"Passed over #{message['sequence']}: {sender} is not in room.allow.")
        self._health.update(ring=False, polled_at=time.time(), read_through=self.batch.read_through)

    def _refuse_second_listener(self, server_acked: int) -> None:
        """cw stores its ack before it sends it, so the server can be ahead only through somebody else."""
        own = self._wakes.acked_through()
        if server_acked > own:
            raise RoomBlocked(
                f"Another listener has acked this seat through #{server_acked}, and cw only through #{own}. Stop that "
                f"one and run `cw room ack {server_acked}` to continue from there, or give it a seat of its own."
            )

    async def _retrying(self, call: Callable[[], Awaitable[T]]) -> T:
        """Tries until it works, or until `wait --timeout` is over."""
        failures = 0
        while True:
            try:
                async with asyncio.timeout(self._seconds_left()):
                    result = await call()
            except TimeoutError:
                raise TemporaryRoomError(
                    f"No answer from {self._wakes.seat.base} in time. Check the Room's host."
                ) from None
            except TemporaryRoomError as error:
                failures += 1
                delay = retry_delay(error, failures)
                if self._give_up_at and time.time() + delay > self._give_up_at:
                    raise
                self._health.mark_failing("connection", error)
                await asyncio.sleep(delay)
            else:
                self._health.mark_working("connection")
                return result

    def _seconds_left(self) -> float | None:
        if self._give_up_at is None:
            return None
        return max(self._give_up_at - time.time(), 0) + TIMEOUT_GRACE
