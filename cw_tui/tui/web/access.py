"""Who may reach the panel. Whoever does can run commands as the owner, so every request is checked."""

from __future__ import annotations

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from adapters.web import LOOPBACK_HOST

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def access_check(token: str) -> Middleware:
    """The token is in the URL and never in a cookie, which a browser would also send to this machine's other ports."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
            raise web.HTTPForbidden(text="cw ui answers only to 127.0.0.1 and localhost. From afar, use `ssh -L`.")
        if not _has_own_origin(request):
            raise web.HTTPForbidden(text="cw ui answers only to its own page.")
        if not _has_token(request, token):
            raise web.HTTPUnauthorized(text="The token is missing or wrong. Open the address that `cw ui` printed.")
        return await handler(request)

    return check


def _has_own_origin(request: web.Request) -> bool:
    """A plain request may come without an Origin. A WebSocket must have one."""
    origin = request.headers.get("Origin")
    if origin is None:
        return "Upgrade" not in request.headers
    return origin.lower() == f"http://{request.headers['Host'].lower()}"


def _has_token(request: web.Request, token: str) -> bool:
    given = request.match_info.get("token") or request.query.get("token", "")
    return given.isascii() and hmac.compare_digest(given, token)


async def add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)
