"""Push: the server rings when there is something to read. A ring is a hint, and authorises nothing."""

from __future__ import annotations

import asyncio
import hmac
import time

from aiohttp import web

from adapters.room.wire import is_number, ring_signature

LARGEST_RING_BYTES = 4096
LARGEST_CLOCK_SKEW = 300


class Doorbell:
    def __init__(self, rung: asyncio.Event) -> None:
        self._rung = rung
        self.secret = ""

    def application(self) -> web.Application:
        app = web.Application(client_max_size=LARGEST_RING_BYTES)
        app.router.add_post("/{path:.*}", self._answer)
        return app

    async def _answer(self, request: web.Request) -> web.Response:
        if not await self._is_genuine(request):
            return web.Response(status=401)
        self._rung.set()
        return web.Response(status=204)

    async def _is_genuine(self, request: web.Request) -> bool:
        sent_at = request.headers.get("x-sharednet-timestamp", "")
        if not self.secret or not is_number(sent_at):
            return False
        signature = request.headers.get("x-sharednet-signature", "").encode(errors="replace")
        expected = ring_signature(self.secret, sent_at, await request.read()).encode()
        is_fresh = abs(time.time() - int(sent_at)) <= LARGEST_CLOCK_SKEW
        return hmac.compare_digest(signature, expected) and is_fresh
