"""One chat completion from an OpenAI-compatible service."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from adapters.agents.contract import Usage
from adapters.proxies import UnusableProxy, proxy_hint
from adapters.text import one_line
from adapters.web import retry_after

RESPONSE_LIMIT = 4 << 20
# Reasoning models refuse these. Each has what is sent in its place, if anything.
_SUBSTITUTES = {"max_tokens": "max_completion_tokens", "max_completion_tokens": None, "temperature": None}
_THOUGHTS = re.compile(r"(?!\s*[{`]).*?</think(?:ing)?>|\s*<think(?:ing)?>.*", re.DOTALL)


class ModelError(Exception):
    def __init__(self, message: str, *, retry_after: float | None, status: int | None = None, said: str = "") -> None:
        """`retry_after` is None where trying the same again cannot help."""
        super().__init__(message)
        self.retry_after, self.status, self.said = retry_after, status, said


@dataclass(frozen=True)
class Completion:
    text: str
    """Without the model's thoughts."""
    cut_off: bool
    usage: Usage | None


async def complete(base_url: str, headers: Mapping[str, str], request: Mapping[str, Any], timeout: float) -> Completion:
    """A parameter that the service refuses by name is renamed or left out, and the request sent again."""
    request = dict(request)
    while True:
        try:
            return await _complete_once(base_url, headers, request, timeout)
        except ModelError as error:
            refused = [name for name in _SUBSTITUTES if name in request and name in error.said.lower()]
            if error.status not in (400, 422) or not refused:
                raise
        for name in refused:
            value = request.pop(name)
            if substitute := _SUBSTITUTES[name]:
                request[substitute] = value


async def _complete_once(
    base_url: str, headers: Mapping[str, str], request: Mapping[str, Any], timeout: float
) -> Completion:
    from adapters.http_client import REQUEST_ERRORS, client_for

    host, body = urlsplit(base_url).hostname, bytearray()
    content = json.dumps(request).encode()
    try:
        async with asyncio.timeout(timeout or None), client_for(base_url) as client:
            url, sent = f"{base_url.rstrip('/')}/chat/completions", {"content-type": "application/json", **headers}
            async with client.stream("POST", url, headers=sent, content=content) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > RESPONSE_LIMIT:
                        raise ModelError(f"{host} sent a reply of over {RESPONSE_LIMIT >> 20} MB", retry_after=0)
    except UnusableProxy as fault:
        raise ModelError(str(fault), retry_after=None) from None
    except TimeoutError:
        raise ModelError(f"{host} did not answer within {timeout:g} s{proxy_hint(base_url)}", retry_after=0) from None
    except (*REQUEST_ERRORS, UnicodeError) as error:
        cause = type(error).__name__
        raise ModelError(f"{host} cannot be reached{proxy_hint(base_url)} ({cause})", retry_after=1) from error
    if not response.is_success:
        status, said = response.status_code, body[:2000].decode(errors="replace")
        passing = status in (408, 429) or status >= 500
        asked = retry_after(response.headers.get("retry-after", ""), time.time())
        wait = (1 if asked is None else asked) if passing else None
        message = f"{host} answered {status}: {one_line(said, 120)}"
        raise ModelError(message, retry_after=wait, status=status, said=said)
    try:
        reply = json.loads(body)
        choice = reply["choices"][0]
        text = _answer_in(choice["message"].get("content"))
        return Completion(text, choice.get("finish_reason") == "length", _usage(reply))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(f"{host} sent something that is no chat completion", retry_after=0) from None


def _answer_in(content: object) -> str:
    """Thoughts come as parts of their own, or before `</think>`. The opening tag may have been part of the prompt."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str):
        return ""
    thoughts = _THOUGHTS.match(content)
    return content[thoughts.end() :] if thoughts else content


def _usage(reply: dict[str, Any]) -> Usage | None:
    if not (usage := reply.get("usage")):
        return None
    prompt = int(usage.get("prompt_tokens") or 0)
    cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    return Usage("judge", prompt - cached, cached, int(usage.get("completion_tokens") or 0))
