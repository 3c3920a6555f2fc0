"""What cw's HTTP clients share. It imports no HTTP library, since those are slow to load."""

from __future__ import annotations

import ipaddress
import re
from urllib.parse import urlsplit

# Any port, so that `ssh -L` may choose its own. Any other host name may be a DNS rebinding attack.
LOOPBACK_HOST = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.IGNORECASE)


def is_loopback(url: str) -> bool:
    """Whether it is a web address on this machine."""
    try:
        parts = urlsplit(url)
        is_local = parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname or "").is_loopback
        return is_local and parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        return False


def retry_after(header: str, now: float) -> float | None:
    """The seconds that a `Retry-After` header asks for. None if it is neither a number nor a date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - now)
    except (ValueError, OverflowError):
        return None
