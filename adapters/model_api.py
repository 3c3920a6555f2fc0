"""One chat completion from an OpenAI-compatible service."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from adapters.agents.contract import Usage
from adapters.proxies import UnusableProxy, proxy_hint
from adapters.text import one_line
from adapters.web import retry_after

if TYPE_CHECKING:
    import httpx

RESPONSE_LIMIT = 4 << 20
# Reasoning models refuse these parameters. Each maps to the name that is sent in its place, if any.
_SUBSTITUTES = {"max_tokens": "max_completion_tokens", "max_completion_tokens": None, "temperature": None}
_THOUGHTS = re.compile(r"(?!\s*[{`]).*?</think(?:ing)?>|\s*<think(?:ing)?>.*", re.DOTALL)


class ModelError(Exception):
    def __init__(self, message: str, *, retry_after: float | None, status: int | None = None, body: str = "") -> None:
        """`retry_after` is None if sending the same request again cannot help."""
        super().__init__(message)
        self.retry_after = retry_after
        self.status = status
        self.body = body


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
            refused = _refused_parameters(error, request)
            if not refused:
                raise
        for name in refused:
            value = request.pop(name)
            substitute = _SUBSTITUTES[name]
            if substitute:
                request[substitute] = value


def _refused_parameters(error: ModelError, request: Mapping[str, Any]) -> list[str]:
    if error.status not in (400, 422):
        return []
    return [name for name in _SUBSTITUTES if name in request and name in error.body.lower()]


async def _complete_once(
    base_url: str, headers: Mapping[str, str], request: Mapping[str, Any], timeout: float
) -> Completion:
    from adapters.http_client import REQUEST_ERRORS

    host = urlsplit(base_url).hostname
    content = json.dumps(request).encode()
    try:
        async with asyncio.timeout(timeout or None):
            response, body = await _post(base_url, headers, content)
    except UnusableProxy as error:
        raise ModelError(str(error), retry_after=None) from None
    except TimeoutError:
        raise ModelError(f"{host} did not answer within {timeout:g} s{proxy_hint(base_url)}", retry_after=0) from None
    except (*REQUEST_ERRORS, UnicodeError) as error:
        cause = type(error).__name__
        raise ModelError(f"{host} cannot be reached{proxy_hint(base_url)} ({cause})", retry_after=1) from error

    if not response.is_success:
        text = body[:2000].decode(errors="replace")
        message = f"{host} answered {response.status_code}: {one_line(text, 120)}"
        raise ModelError(message, retry_after=_retry_delay(response), status=response.status_code, body=text)
    try:
        return _parse_completion(body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError(f"{host} sent something that is no chat completion", retry_after=0) from None


async def _post(base_url: str, headers: Mapping[str, str], content: bytes) -> tuple[httpx.Response, bytearray]:
    from adapters.http_client import client_for

    url = f"{base_url.rstrip('/')}/chat/completions"
    all_headers = {"content-type": "application/json", **headers}
    body = bytearray()
    async with (
        client_for(base_url) as client,
        client.stream("POST", url, headers=all_headers, content=content) as response,
    ):
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > RESPONSE_LIMIT:
                host = urlsplit(base_url).hostname
                raise ModelError(f"{host} sent a reply of over {RESPONSE_LIMIT >> 20} MB", retry_after=0)
    return response, body


def _retry_delay(response: httpx.Response) -> float | None:
    is_temporary = response.status_code in (408, 429) or response.status_code >= 500
    if not is_temporary:
        return None
    requested = retry_after(response.headers.get("retry-after", ""), time.time())
    return 1 if requested is None else requested


def _parse_completion(body: bytearray) -> Completion:
    reply = json.loads(body)
    choice = reply["choices"][0]
    text = _answer_in(choice["message"].get("content"))
    return Completion(text, cut_off=choice.get("finish_reason") == "length", usage=_usage(reply))


def _answer_in(content: object) -> str:
    """Thoughts come as parts of their own, or before `</think>`. The opening tag may have been part of the prompt."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str):
        return ""
    thoughts = _THOUGHTS.match(content)
    return content[thoughts.end() :] if thoughts else content


def _usage(reply: dict[str, Any]) -> Usage | None:
    usage = reply.get("usage")
    if not usage:
        return None
    prompt = int(usage.get("prompt_tokens") or 0)
    prompt_details = usage.get("prompt_tokens_details") or {}
    cached = int(prompt_details.get("cached_tokens") or 0)
    output = int(usage.get("completion_tokens") or 0)
    return Usage("judge", input_tokens=prompt - cached, cached_tokens=cached, output_tokens=output)
