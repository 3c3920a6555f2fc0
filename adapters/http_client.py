"""httpx clients that go through the owner's proxy. Import it late: httpx is slow to load."""

from __future__ import annotations

from typing import Any

import httpx
from socksio import SOCKSError

from adapters.proxies import proxy_for

# httpx does not wrap the error of a proxy that does not speak SOCKS.
REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, SOCKSError)


def client_for(url: str, **settings: Any) -> httpx.AsyncClient:
    """The client has no timeout of its own. Raises `UnusableProxy`."""
    # Loading the certificates takes longer than all the rest of a call to the local host.
    needs_certificates = url.lower().startswith("https:")
    transport = httpx.AsyncHTTPTransport(proxy=proxy_for(url), verify=needs_certificates)
    return httpx.AsyncClient(transport=transport, timeout=None, **settings)
