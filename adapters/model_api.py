"""One chat completion from an OpenAI-compatible service."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from adapters.agents.contract import Usage
from adapters.text import one_line
from adapters.web import is_loopback, retry_after

RESPONSE_LIMIT = 4 << 20


class ModelError(Exception):
    def __init__(self, message: str, *, retry_after: float | None) -> None:
        """`retry_after` is None where trying again cannot help."""
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool
    usage: Usage | None


async def complete(base_url: str, headers: Mapping[str, str], request: Mapping[str, Any], timeout: float) -> Completion:
    import httpx

    host, body = urlsplit(base_url).hostname, bytearray()
    content = json.dumps(request).encode()
    try:
        # A proxy from the environment would carry a local call off the machine.
        async with (
            asyncio.timeout(timeout or None),
            httpx.AsyncClient(timeout=None, trust_env=not is_loopback(base_url)) as client,
        ):
            url, sent = f"{base_url.rstrip('/')}/chat/completions", {"content-type": "application/json", **headers}
            async with client.stream("POST", url, headers=sent, content=content) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > RESPONSE_LIMIT:
                        raise ModelError(f"{host} sent a reply of over {RESPONSE_LIMIT >> 20} MB", retry_after=0)
    except TimeoutError:
        raise ModelError(f"{host} did not answer within {timeout:g} s", retry_after=0) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise ModelError(f"{host} cannot be reached ({type(error).__name__})", retry_after=1) from error
    if not response.is_success:
        passing = response.status_code in (408, 429) or response.status_code >= 500
        said = one_line(body[:2000].decode(errors="replace"), 120)
        asked = retry_after(response.headers.get("retry-after", ""), time.time())
        wait = (1 if asked is None else asked) if passing else None
        raise ModelError(f"{host} answered {response.status_code}: {said}", retry_after=wait)
    try:
        reply = json.loads(body)
        choice = reply["choices"][0]
        text = choice["message"].get("content")
        return Completion(text if isinstance(text, str) else "", choice.get("finish_reason") == "length", _usage(reply))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(f"{host} sent something that is no chat completion", retry_after=0) from None


def _usage(reply: dict[str, Any]) -> Usage | None:
    if not (usage := reply.get("usage")):
        return None
    prompt = int(usage.get("prompt_tokens") or 0)
    cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    return Usage("judge", prompt - cached, cached, int(usage.get("completion_tokens") or 0))
