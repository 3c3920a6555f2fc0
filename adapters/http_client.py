"""httpx clients that go through the owner's proxy. Import it late: httpx is slow to load."""

from __future__ import annotations

from typing import Any

import httpx
from socksio import SOCKSError

from adapters.proxies import proxy_for

# httpx lets the error of a proxy that does not speak SOCKS pass as it is.
REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, SOCKSError)


def client_for(url: str, **settings: Any) -> httpx.AsyncClient:
    """With no timeout of its own. Raises `UnusableProxy`."""
    # Loading the certificates takes longer than all the rest of a call to the local host.
    transport = httpx.AsyncHTTPTransport(proxy=proxy_for(url), verify=url.lower().startswith("https:"))
    return httpx.AsyncClient(transport=transport, timeout=None, **settings)
