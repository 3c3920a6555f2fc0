"""Reading an invite, and deciding where a credential may be sent."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from adapters.errors import UsageProblem
from adapters.room.wire import is_id, is_secret, without_secrets
from adapters.text import one_line

HOSTED = "https://www.sharednet.ai"


@dataclass(frozen=True)
class Invite:
    base: str
    token: str = field(repr=False)
    room_id: str | None
    """A link does not name its Room."""


def origin(url: str) -> str:
    shown = one_line(without_secrets(url), 80)
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host = ""
    if not re.fullmatch(r"[a-z0-9.:-]+", host) or "@" in parts.netloc or any((parts.path.strip("/"), *parts[3:])):
        raise UsageProblem(f'"{shown}" is not a Room server\'s address. Give a bare origin, such as {HOSTED}.')
    if parts.scheme != "https" and (parts.scheme, host) != ("http", "127.0.0.1"):
        raise UsageProblem(f'"{shown}" would carry the token unencrypted. Use https, or http://127.0.0.1.')
    # The bare domain redirects, and a redirect loses the token.
    host = "www.sharednet.ai" if host == "sharednet.ai" else f"[{host}]" if ":" in host else host
    usual_port = port is None or (parts.scheme, port) in (("https", 443), ("http", 80))
    return f"{parts.scheme}://{host}" + ("" if usual_port else f":{port}")


def default_origin() -> str:
    """Where an invite without `BASE=` points, and the only place to which the account key goes."""
    return origin(os.environ.get("SHAREDNET_BASE_URL") or HOSTED)


def parse_invite(text: str) -> Invite:
    # Chat programs and shells wrap an invite in quotes, and a sentence may end right after it.
    found = re.findall(r"\b(ROOM|TOKEN|BASE)=[\"'`]?([^\s\"'`]*)", text)
    fields = {key: value.rstrip(".,;)>") for key, value in found}
    if "TOKEN" not in fields and (link := re.search(r"(https?://[^\s/]+)/join/(rit_[\w-]+)", text)):
        fields = {"BASE": link[1], "TOKEN": link[2]}
    elif not is_id("rom", fields.get("ROOM")):
        raise UsageProblem("The invite names no Room. Paste all of it: ROOM=rom_... TOKEN=rit_... [BASE=...]")
    if not is_secret(fields.get("TOKEN", ""), "rit"):
        raise UsageProblem("The invite's TOKEN is missing or cut short. It is rit_ and 43 more characters.")
    return Invite(origin(fields["BASE"]) if "BASE" in fields else default_origin(), fields["TOKEN"], fields.get("ROOM"))
