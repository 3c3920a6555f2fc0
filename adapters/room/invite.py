"""Reading an invite, and deciding where a credential may be sent."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from adapters.errors import UsageProblem
from adapters.room.wire import is_id, is_secret, without_secrets
from adapters.text import one_line

HOSTED = "https://www.sharednet.ai"
DEFAULT_PORTS = {"https": 443, "http": 80}


@dataclass(frozen=True)
class Invite:
    base: str
    token: str = field(repr=False)
    room_id: str | None
    """A link does not name its Room."""


def origin(url: str) -> str:
    """The URL in its canonical form, if it is a bare origin to which a token may be sent."""
    shown = one_line(without_secrets(url), 80)
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        parts = None
    if parts is None or not _is_bare_origin(parts):
        raise UsageProblem(f'"{shown}" is not a Room server\'s address. Give a bare origin, such as {HOSTED}.')
    is_loopback = parts.scheme == "http" and parts.hostname == "127.0.0.1"
    if parts.scheme != "https" and not is_loopback:
        raise UsageProblem(f'"{shown}" would carry the token unencrypted. Use https, or http://127.0.0.1.')
    without_port = f"{parts.scheme}://{_canonical_host(parts)}"
    return without_port if port in (None, DEFAULT_PORTS[parts.scheme]) else f"{without_port}:{port}"


def _is_bare_origin(parts: SplitResult) -> bool:
    has_plain_host = bool(re.fullmatch(r"[a-z0-9.:-]+", parts.hostname or ""))
    has_more = "@" in parts.netloc or parts.path.strip("/") or parts.query or parts.fragment
    return has_plain_host and not has_more


def _canonical_host(parts: SplitResult) -> str:
    host = parts.hostname or ""
    if host == "sharednet.ai":  # the bare domain redirects, and a redirect loses the token
        return "www.sharednet.ai"
    is_ipv6 = ":" in host
    return f"[{host}]" if is_ipv6 else host


def default_origin() -> str:
    """Where an invite without `BASE=` points, and the only place to which the account key goes."""
    return origin(os.environ.get("SHAREDNET_BASE_URL") or HOSTED)


def parse_invite(text: str) -> Invite:
    # Chat programs and shells wrap an invite in quotes, and a sentence may end right after it.
    found = re.findall(r"\b(ROOM|TOKEN|BASE)=[\"'`]?([^\s\"'`]*)", text)
    fields = {key: value.rstrip(".,;)>") for key, value in found}
    link = re.search(r"(https?://[^\s/]+)/join/(rit_[\w-]+)", text)
    if link and "TOKEN" not in fields:
        fields = {"BASE": link[1], "TOKEN": link[2]}
    elif not is_id("rom", fields.get("ROOM")):
        raise UsageProblem("The invite names no Room. Paste all of it: ROOM=rom_... TOKEN=rit_... [BASE=...]")
    if not is_secret(fields.get("TOKEN", ""), "rit"):
        raise UsageProblem("The invite's TOKEN is missing or cut short. It is rit_ and 43 more characters.")
    base = origin(fields["BASE"]) if "BASE" in fields else default_origin()
    return Invite(base, fields["TOKEN"], fields.get("ROOM"))
