"""Who may reach the panel. Whoever does can run commands as the owner, so every request is checked."""

from __future__ import annotations

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from adapters.web import LOOPBACK_HOST

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def gate(token: str) -> Middleware:
    """The token is in the URL and never in a cookie, which a browser would also send to this machine's other ports."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if not LOOPBACK_HOST.fullmatch(host):
            raise web.HTTPForbidden(text="cw ui answers only to 127.0.0.1 and localhost. From afar, use `ssh -L`.")
        if (origin is not None or "Upgrade" in request.headers) and (origin or "").lower() != f"http://{host.lower()}":
            raise web.HTTPForbidden(text="cw ui answers only to its own page.")
        given = request.match_info.get("token") or request.query.get("token", "")
        if not (given.isascii() and hmac.compare_digest(given, token)):
            raise web.HTTPUnauthorized(text="The token is missing or wrong. Open the address that `cw ui` printed.")
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
