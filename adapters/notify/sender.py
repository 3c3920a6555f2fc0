"""The child of `network.post`: reads one order, and prints `[number, fault]` as each job ends.

A fault is written in cw's own words. A library's message or a server's answer may quote the URL.
"""

from __future__ import annotations

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import ContextVar
from typing import Any

from adapters.notify.refusals import ANSWER_LIMIT, refusal_in
from adapters.proxies import UnusableProxy, proxy_for, proxy_hint

# The fault of each request of one job, or "". Apprise passes the context on to its threads.
_faults: ContextVar[list[str]] = ContextVar("faults")


def to_webhook(url: str, title: str, text: str, seconds: float) -> str:
    import httpx

    from adapters.http_client import REQUEST_ERRORS, client_for

    message = f"{title}\n{text}".strip()
    body = {"msgtype": "text", "title": title, "text": message, "content": message, "message": message}

    async def post() -> str:
        async with asyncio.timeout(seconds), client_for(url) as client, client.stream("POST", url, json=body) as answer:
            if not answer.is_success:
                return f"it answered HTTP {answer.status_code}"
            return refusal_in(await anext(answer.aiter_bytes(ANSWER_LIMIT), b""))

    try:
        return asyncio.run(post())
    except UnusableProxy as fault:
        return str(fault)
    except TimeoutError:
        return f"no answer within {seconds} s{proxy_hint(url)}"
    except httpx.InvalidURL:
        return "the address is malformed"
    except REQUEST_ERRORS:
        return f"cannot connect{proxy_hint(url)}; check the host, the port and the certificate"


def to_service(url: str, title: str, text: str, seconds: float) -> str:
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        return "apprise does not understand the address; check its scheme and its tokens"
    faults = [""]
    _faults.set(faults)
    sent = services.notify(title=title, body=text or title, body_format=apprise.NotifyFormat.TEXT)
    return faults[-1] or ("" if sent else "the service refused it or cannot be reached")


def follow_apprises_requests() -> None:
    """Apprise reads no answer of most services, and has no setting for a proxy. All its requests pass here."""
    from requests import PreparedRequest, RequestException, Response, Session

    send = Session.send

    def send_and_read(session: Session, request: PreparedRequest, **settings: Any) -> Response:
        url, faults = request.url or "", _faults.get([])
        try:
            proxy = proxy_for(url)
            answer = send(session, request, **settings | {"proxies": {"all": proxy} if proxy else {}})
        except UnusableProxy as fault:
            faults.append(str(fault))
            raise RequestException from fault
        except RequestException:
            faults.append(f"cannot connect{proxy_hint(url)}" if proxy else "")
            raise
        faults.append(refusal_in(answer.content[:ANSWER_LIMIT]) if answer.ok else "")
        return answer

    Session.send = send_and_read  # type: ignore[method-assign, assignment]


def main() -> None:
    order = json.load(sys.stdin)
    if any(kind == "apprise" for kind, _ in order["jobs"]):
        follow_apprises_requests()
    ways = {"webhook": to_webhook, "apprise": to_service}
    with ThreadPoolExecutor(len(order["jobs"])) as pool:
        jobs = [
            pool.submit(ways[kind], url, order["title"], order["text"], order["seconds"]) for kind, url in order["jobs"]
        ]
        for job in as_completed(jobs):
            error = job.exception()
            print(
                json.dumps([jobs.index(job), f"sending failed ({type(error).__name__})" if error else job.result()]),
                flush=True,
            )


if __name__ == "__main__":
    main()
