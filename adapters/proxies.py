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

    parts, proxies = urlsplit(url), getproxies()
    kind = parts.scheme if parts.scheme in proxies else "all"
    if kind not in proxies or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return _address(kind, proxies[kind])


def check_proxies() -> None:
    """Raises `UnusableProxy` if the one for hosted services is."""
    from urllib.request import getproxies

    proxies = getproxies()
    kind = "https" if "https" in proxies else "all"
    if kind in proxies:
        _address(kind, proxies[kind])


def proxy_hint(url: str) -> str:
    """To follow the words that a call has failed."""
    return " through the proxy that the environment names" if proxy_for(url) else ""


def _address(kind: str, given: str) -> str:
    scheme, _, rest = given.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    # GNOME writes socks://. The proxy looks the name up, since where one is needed the local DNS often fails too.
    address = f"{'socks5h' if scheme in ('socks', 'socks5') else scheme}://{rest}"
    try:
        parts = urlsplit(address)
        is_usable = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise UnusableProxy(
            f"{kind}_proxy is not an address such as http://host:port or socks5://host:port; correct or unset it"
        )
    return address
