"""Which proxy a call goes through. httpx would read the variables itself, but fails on any that it does not know."""

from __future__ import annotations

from urllib.parse import urlsplit

from adapters.web import is_loopback

_SCHEMES = ("http", "https", "socks5", "socks5h")


class UnusableProxy(Exception):
    """Its message names the variable, and never the address, which may hold a password."""


def proxy_for(url: str) -> str | None:
    """Raises `UnusableProxy`."""
    if is_loopback(url):  # a proxy would carry a local call, and its token, off the machine
        return None
    from urllib.request import getproxies, proxy_bypass  # slow to import

    parts = urlsplit(url)
    proxies = getproxies()
    kind = parts.scheme if parts.scheme in proxies else "all"
    host_and_port = parts.netloc.rpartition("@")[2]
    if kind not in proxies or proxy_bypass(host_and_port):
        return None
    return _proxy_url(kind, proxies[kind])


def check_proxies() -> None:
    """Raises `UnusableProxy` if the proxy for HTTPS calls is malformed."""
    from urllib.request import getproxies

    proxies = getproxies()
    kind = "https" if "https" in proxies else "all"
    if kind in proxies:
        _proxy_url(kind, proxies[kind])


def proxy_hint(url: str) -> str:
    """Words to append to the message that a call has failed."""
    return " through the proxy that the environment names" if proxy_for(url) else ""


def _proxy_url(kind: str, given: str) -> str:
    scheme, _, rest = given.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    # GNOME writes socks://. With socks5h the proxy looks the name up: where one is needed, local DNS often fails too.
    if scheme in ("socks", "socks5"):
        scheme = "socks5h"
    url = f"{scheme}://{rest}"
    if not _is_usable(url):
        raise UnusableProxy(
            f"{kind}_proxy is not an address such as http://host:port or socks5://host:port; correct or unset it"
        )
    return url


def _is_usable(proxy_url: str) -> bool:
    try:
        parts = urlsplit(proxy_url)
        return parts.scheme in _SCHEMES and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
