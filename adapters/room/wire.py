"""Facts of the protocol that the client and the local host share. Standard library only."""

from __future__ import annotations

import hashlib
import hmac
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

API = "/api/v1"
CONTENT_BYTES = 32_768
BODY_BYTES = 65_536
PAGE_SIZE = 100
LONGEST_WAIT = 25
LONGEST_NAME = 64
LONGEST_SEARCH = 256
LONGEST_PUSH_URL = 512
LARGEST_NUMBER = 2**53 - 1
KEY_LIFETIME = 24 * 3600
UUID4 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}", re.IGNORECASE)

_SECRET = re.compile(r"(sni|rmt|rit|snk)_[A-Za-z0-9_-]{43}")


def id_pattern(prefix: str) -> str:
    return rf"^{prefix}_[A-Za-z0-9]{{10}}$"


def is_id(prefix: str, text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(id_pattern(prefix), text))


def is_number(text: str) -> bool:
    """A whole number that JSON carries exactly."""
    return bool(re.fullmatch(r"[0-9]{1,15}", text))


def is_secret(text: str, *prefixes: str) -> bool:
    return bool(_SECRET.fullmatch(text)) and text[:3] in prefixes


def without_secrets(text: str) -> str:
    return _SECRET.sub(r"\1_[hidden]", text)


def encode(body: Json) -> bytes:
    """Escaping non-ASCII text would push a legal message over the size limit."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def addresses(content: str, names: Iterable[str | None]) -> bool:
    """Whether the text has an @mention of one of the names."""
    return any(re.search(rf"@{re.escape(name)}(?![\w-])", content, re.IGNORECASE) for name in names if name)


def ring_signature(secret: str, sent_at: str, body: bytes) -> str:
    signed = f"{sent_at}.".encode() + body
    return "sha256=" + hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()


def sender_of(message: Json) -> str:
    sender = message.get("sender") or {}
    return str(message.get("sender_instance_id") or sender.get("member_id"))


def name_of(message: Json) -> str:
    sender = message.get("sender") or {}
    return str(sender.get("name") or sender_of(message))


def posted_at(message: Json) -> float:
    return datetime.fromisoformat(message["created_at"]).timestamp()


@dataclass(frozen=True)
class Filters:
    """Named as the query's parameters are. All that are set must hold."""

    q: str | None = None
    sender_instance_id: str | None = None
    sender_agent_id: str | None = None

    def admit(self, message: Json) -> bool:
        if self.q and self.q.lower() not in message["content"].lower():
            return False
        if self.sender_instance_id not in (None, sender_of(message)):
            return False
        agent_id = message.get("sender_agent_id") or "default"
        return self.sender_agent_id in (None, agent_id)
