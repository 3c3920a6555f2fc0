"""Publishing to an ntfy topic, and reading it. Import it late: httpx is slow to load."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import httpx

from adapters.errors import Problem
from adapters.http_client import REQUEST_ERRORS, client_for
from adapters.notify.network import REQUEST_SECONDS
from adapters.notify.ntfy_topic import Topic
from adapters.proxies import UnusableProxy, proxy_hint

# The server sends a sign of life every 45 s. Without one the connection has died unnoticed.
SILENCE_SECONDS = 120
_QUIET_PRIORITY = 2
_DEFAULT_PRIORITY = 3
_NOT_NTFY = "the answer is not ntfy's; check the address"
_HINTS = {401: "; check the token", 403: "; the token must allow reading and writing", 429: ", too many requests"}


class NtfyError(Problem):
    """In cw's own words, since a library's or a server's may quote the address."""


class MessageRejected(NtfyError):
    """Sending it again would not help."""


class Button(NamedTuple):
    label: str
    text: str
    """What a tap publishes to the topic."""


class Message(NamedTuple):
    id: str
    time: int
    """On the server's clock, in whole seconds."""
    text: str
    title: str
    tags: Sequence[str]
    has_attachment: bool
    """The server also makes one of a text that is too long."""


async def publish(
    topic: Topic, title: str, text: str, *, tag: str = "", buttons: Sequence[Button] = (), is_quiet: bool = False
) -> Message:
    """ntfy takes at most three buttons."""
    body = {
        "topic": topic.name,
        "title": title,
        "message": text,
        "tags": [tag] if tag else [],
        "priority": _QUIET_PRIORITY if is_quiet else _DEFAULT_PRIORITY,
        "actions": [_action(topic, button) for button in buttons],
    }
    async with _request(topic, "POST", f"{topic.server}/", json=body, timeout=REQUEST_SECONDS) as response:
        return _message(json.loads(await response.aread()))


async def kept_messages(topic: Topic, since: int) -> list[Message]:
    """Those that the server still has, from that second on."""
    return [message async for message in _read(topic, REQUEST_SECONDS, since=since, poll=1)]


def follow(topic: Topic, since: int) -> AsyncGenerator[Message, None]:
    """The kept messages, and then each new one, until the connection ends."""
    return _read(topic, SILENCE_SECONDS, since=since)


async def _read(topic: Topic, patience: float, **parameters: int) -> AsyncGenerator[Message, None]:
    timeout = httpx.Timeout(REQUEST_SECONDS, read=patience)
    async with _request(topic, "GET", f"{topic.url}/json", params=parameters, timeout=timeout) as response:
        async for line in _lines(response):
            event = json.loads(line)
            if event["event"] == "message":
                yield _message(event)


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """httpx's own lines also end at characters that JSON may hold as they are, such as U+0085."""
    unfinished = b""
    async for data in response.aiter_bytes():
        *lines, unfinished = (unfinished + data).split(b"\n")
        for line in lines:
            yield line


@asynccontextmanager
async def _request(topic: Topic, method: str, url: str, **options: Any) -> AsyncIterator[httpx.Response]:
    try:
        async with client_for(url, headers=topic.headers) as client, client.stream(method, url, **options) as response:
            _require_success(response.status_code)
            yield response
    except UnusableProxy as error:
        raise NtfyError(str(error)) from None
    except httpx.TimeoutException:
        raise NtfyError(f"no answer in time{proxy_hint(url)}") from None
    except (*REQUEST_ERRORS, OSError):
        raise NtfyError(f"cannot connect{proxy_hint(url)}; check the host, the port and the certificate") from None
    except (ValueError, LookupError, TypeError):
        raise NtfyError(_NOT_NTFY) from None


def _require_success(status: int) -> None:
    if status != 200:
        error = MessageRejected if status in (400, 413) else NtfyError
        raise error(f"it answered HTTP {status}{_HINTS.get(status, '')}")


def _action(topic: Topic, button: Button) -> dict[str, object]:
    """The app adds no login of its own to a button's request."""
    request = {"method": "POST", "url": topic.url, "headers": topic.headers, "body": button.text}
    return {"action": "http", "label": button.label, "clear": True, **request}


def _message(event: dict[str, Any]) -> Message:
    return Message(
        id=event["id"],
        time=int(event["time"]),
        text=event.get("message", ""),
        title=event.get("title", ""),
        tags=event.get("tags", []),
        has_attachment="attachment" in event,
    )
