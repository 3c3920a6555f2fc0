"""The child of `network.post`: reads one request, and prints `[number, error]` as each job ends.

The error is "" for a success, and otherwise in cw's own words: a library's message or a server's answer
may quote the URL.
"""

from __future__ import annotations

import asyncio
import json
import re
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextvars import ContextVar
from typing import Any

from adapters.notify.parts import in_parts
from adapters.notify.refusals import ANSWER_LIMIT, refusal_in
from adapters.proxies import UnusableProxy, proxy_for, proxy_hint

# It takes 2,000 characters, with the title.
DISCORD_BYTES = 1800
_DISCORD = re.compile(r"https://(?:\w+\.)?discord(?:app)?\.com/", re.IGNORECASE)
# The error of each HTTP request of one job, or "". Apprise passes the context on to its threads.
_request_errors: ContextVar[list[str]] = ContextVar("request_errors")


def send_to_webhook(url: str, title: str, text: str, seconds: float) -> str:
    import httpx

    from adapters.http_client import REQUEST_ERRORS, client_for

    async def post(title: str, text: str) -> str:
        message = f"{title}\n{text}".strip()
        body = {"msgtype": "text", "title": title, "text": message, "content": message, "message": message}
        async with asyncio.timeout(seconds), client_for(url) as client, client.stream("POST", url, json=body) as answer:
            if not answer.is_success:
                return f"it answered HTTP {answer.status_code}"
            return refusal_in(await anext(answer.aiter_bytes(ANSWER_LIMIT), b""))

    parts = in_parts(title, text, DISCORD_BYTES) if _DISCORD.match(url) else [(title, text)]
    try:
        return _first_error(asyncio.run(post(*part)) for part in parts)
    except UnusableProxy as error:
        return str(error)
    except TimeoutError:
        return f"no answer within {seconds} s{proxy_hint(url)}"
    except httpx.InvalidURL:
        return "the address is malformed"
    except REQUEST_ERRORS:
        return f"cannot connect{proxy_hint(url)}; check the host, the port and the certificate"


def send_to_service(url: str, title: str, text: str, seconds: float) -> str:
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        return "apprise does not understand the address; check its scheme and its tokens"
    if "overflow=" not in url:  # Apprise knows the limit of each service, and by default ignores it
        for service in services:
            service.overflow_mode = apprise.OverflowMode.SPLIT

    def send(title: str, text: str) -> str:
        errors: list[str] = []
        _request_errors.set(errors)
        was_sent = services.notify(title=title, body=text or title, body_format=apprise.NotifyFormat.TEXT)
        if errors and errors[-1]:
            return errors[-1]
        return "" if was_sent else "the service refused it or cannot be reached"

    return _first_error(send(*part) for part in in_parts(title, text))


def _first_error(errors: Iterable[str]) -> str:
    return next(filter(None, errors), "")


def intercept_apprise_requests() -> None:
    """Apprise ignores the answers of most services, and has no setting for a proxy. All its requests pass here."""
    from requests import PreparedRequest, RequestException, Response, Session

    send = Session.send

    def send_and_read(session: Session, request: PreparedRequest, **settings: Any) -> Response:
        url = request.url or ""
        errors = _request_errors.get([])
        try:
            proxy = proxy_for(url)
            settings["proxies"] = {"all": proxy} if proxy else {}
            answer = send(session, request, **settings)
        except UnusableProxy as error:
            errors.append(str(error))
            raise RequestException from error
        except RequestException:
            errors.append(f"cannot connect{proxy_hint(url)}" if proxy else "")
            raise
        errors.append(refusal_in(answer.content[:ANSWER_LIMIT]) if answer.ok else "")
        return answer

    Session.send = send_and_read  # type: ignore[method-assign, assignment]


def main() -> None:
    request = json.load(sys.stdin)
    jobs = request["jobs"]
    if any(kind == "apprise" for kind, _ in jobs):
        intercept_apprise_requests()
    senders = {"webhook": send_to_webhook, "apprise": send_to_service}
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = []
        for kind, url in jobs:
            futures.append(pool.submit(senders[kind], url, request["title"], request["text"], request["seconds"]))
        for future in as_completed(futures):
            print(json.dumps([futures.index(future), _error_of(future)]), flush=True)


def _error_of(future: Future[str]) -> str:
    exception = future.exception()
    if exception:
        return f"sending failed ({type(exception).__name__})"
    return future.result()


if __name__ == "__main__":
    main()
