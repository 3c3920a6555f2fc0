"""Push: the server rings when there is something to read. A ring is a hint, and authorises nothing."""

from __future__ import annotations

import asyncio
import hmac
import time

from aiohttp import web

from adapters.room.wire import is_number, ring_signature

LARGEST_RING = 4096
LARGEST_SKEW = 300


class Doorbell:
    def __init__(self, rung: asyncio.Event) -> None:
        self._rung = rung
        self.secret = ""

    def application(self) -> web.Application:
        app = web.Application(client_max_size=LARGEST_RING)
        app.router.add_post("/{path:.*}", self._answer)
        return app

    async def _answer(self, request: web.Request) -> web.Response:
        sent_at = request.headers.get("x-sharednet-timestamp", "")
        if not (self.secret and is_number(sent_at)):
            return web.Response(status=401)
        signature = request.headers.get("x-sharednet-signature", "").encode(errors="replace")
        expected = ring_signature(self.secret, sent_at, await request.read()).encode()
        if not hmac.compare_digest(signature, expected) or abs(time.time() - int(sent_at)) > LARGEST_SKEW:
            return web.Response(status=401)
        self._rung.set()
        return web.Response(status=204)
