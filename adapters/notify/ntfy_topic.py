"""The address of an ntfy topic. It is a password, so no message here quotes it."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from adapters.notify.network import SHORTEST_SECRET

# Anyone may use a topic whose name they can guess.
UNGUESSABLE_LENGTH = 20
# Those that begin with `ntfy` are Apprise's, as in `notify.urls`.
_SCHEMES = {"https": "https", "http": "http", "ntfys": "https", "ntfy": "http"}
_NAME = re.compile(r"[-\w]{1,64}", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]*")


@dataclass(frozen=True, repr=False)
class Topic:
    server: str
    name: str
    authorization: str
    """The value of that header, or empty."""

    @classmethod
    def at(cls, address: str) -> Topic:
        """Raises `ValueError`, whose text may quote the address."""
        parts = _split(address)
        folder, _, name = parts.path.rstrip("/").rpartition("/")
        authorization = _authorization(parts)
        has_server = parts.scheme in _SCHEMES and bool(parts.hostname) and parts.port != 0
        if not (has_server and _NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(authorization)):
            raise ValueError("not a topic's address")
        host_and_port = parts.netloc.rpartition("@")[2]
        return cls(f"{_SCHEMES[parts.scheme]}://{host_and_port}{folder}", name, authorization)

    @property
    def url(self) -> str:
        return f"{self.server}/{self.name}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": self.authorization} if self.authorization else {}

    @property
    def is_guessable(self) -> bool:
        return len(self.name) < UNGUESSABLE_LENGTH

    @property
    def digest(self) -> str:
        """Tells it from another topic, and is too short to confirm a guess."""
        return hashlib.sha256(self.url.encode()).hexdigest()[:6]


def secrets_in(address: str) -> list[str]:
    """The parts that would give it away by themselves. A short name is an ordinary word."""
    try:
        topic = Topic.at(address)
    except ValueError:
        return []
    _, password = _user_and_password(_split(address))
    texts = [password, topic.authorization.partition(" ")[2], "" if topic.is_guessable else topic.name]
    return [text for text in texts if len(text) >= SHORTEST_SECRET]


def _split(address: str) -> SplitResult:
    """ntfy's own tools leave out `https://`."""
    return urlsplit(address if "://" in address else f"https://{address}")


def _authorization(parts: SplitResult) -> str:
    query = parse_qs(parts.query)
    if query.keys() - {"auth"}:
        raise ValueError("an unknown parameter")
    if query:
        return base64.urlsafe_b64decode(query["auth"][0] + "==").decode().strip()
    user, password = _user_and_password(parts)
    if user and password:
        return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    token = user or password
    return f"Bearer {token}" if token else ""


def _user_and_password(parts: SplitResult) -> tuple[str, str]:
    return unquote(parts.username or ""), unquote(parts.password or "")
