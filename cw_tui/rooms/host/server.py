"""Running the host: its one Room, its port, and the rings for seats that asked for push."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from aiohttp import web

from adapters.errors import Problem
from adapters.proxies import UnusableProxy
from adapters.room.wire import encode, ring_signature
from adapters.waiting import until_set
from cw_tui.rooms.host.records import HostRecords, new_id, new_secret
from cw_tui.rooms.host.routes import Routes

log = logging.getLogger(__name__)

RING_AGAIN_SECONDS = 10
RING_TIMEOUT = 5


def set_up_host(records: HostRecords, room_name: str) -> str:
    """Gives a new host its owner, its Room and an invite, all of which it keeps. Returns the Room's name."""
    with records.transaction():
        if not records.fact("room"):
            records.set_fact("principal", new_id("p"))
            records.set_fact("account_key", new_secret("snk"))
            records.set_fact("room", records.create_room(room_name))
            records.set_fact("name", room_name)
            records.set_fact("invite", records.create_invite(records.fact("room")))
    return records.fact("name")


def replace_invite(records: HostRecords) -> None:
    with records.transaction():
        records.revoke_invites(records.fact("room"))
        records.set_fact("invite", records.create_invite(records.fact("room")))


def invite_line(records: HostRecords) -> str:
    return f"ROOM={records.fact('room')} TOKEN={records.fact('invite')} BASE=http://127.0.0.1:{records.fact('port')}"


@contextlib.asynccontextmanager
async def on_loopback(app: web.Application, port: int) -> AsyncIterator[int]:
    """Serves the application, and yields the port that it got."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise Problem(f"Cannot listen on port {port} ({error.strerror}). Free it, or name another.") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def serve(records: HostRecords, port: int | None, ready: Callable[[], None]) -> None:
    """Without a port it takes the one that it had before, since each seat is tied to its origin."""
    if port is None:
        port = int(records.fact("port") or 0)
    ring_due = asyncio.Event()
    async with on_loopback(Routes(records, ring_due.set).application(), port) as bound_port:
        records.set_fact("port", str(bound_port))
        ready()
        await _keep_ringing(records, ring_due)


async def _keep_ringing(records: HostRecords, ring_due: asyncio.Event) -> None:
    """A seat is rung again and again until it has acked."""
    while True:
        ring_due.clear()
        seats = records.seats_to_ring()
        await asyncio.gather(*map(_ring, seats))
        await until_set(ring_due, RING_AGAIN_SECONDS if seats else None)


async def _ring(seat: Any) -> None:
    from adapters.http_client import REQUEST_ERRORS, client_for

    marks = {"through": seat["through"], "acked_through": seat["acked"]}
    body = encode({"room_id": seat["room"], "member_id": seat["instance"], **marks})
    now = str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "x-sharednet-timestamp": now,
        "x-sharednet-signature": ring_signature(seat["push_secret"], now, body),
    }
    url = seat["push_url"]
    try:
        async with asyncio.timeout(RING_TIMEOUT), client_for(url) as http:
            request = http.build_request("POST", url, content=body, headers=headers)
            response = await http.send(request, stream=True)  # its body is never read
            await response.aclose()
    except (*REQUEST_ERRORS, TimeoutError, ValueError):
        pass  # it is rung again
    except UnusableProxy as error:
        log.warning("A seat was not rung: %s.", error)
