"""The child of `network.post`: reads one order, and prints `[number, fault]` as each job ends.

A fault is written in cw's own words. A library's message or a server's answer may quote the URL.
"""

from __future__ import annotations

import json
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed


def to_webhook(url: str, title: str, text: str, seconds: float) -> str:
    import httpx

    message = f"{title}\n{text}".strip()
    body = {"msgtype": "text", "title": title, "text": message, "content": message, "message": message}
    try:
        with httpx.stream("POST", url, json=body, timeout=seconds) as answer:
            return "" if answer.is_success else f"it answered HTTP {answer.status_code}"
    except httpx.TimeoutException:
        return f"no answer within {seconds} s"
    except httpx.ConnectError:
        return "cannot connect; check the host, the port and the certificate"


def to_service(url: str, title: str, text: str, seconds: float) -> str:
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        return "apprise does not understand the address; check its scheme and its tokens"
    sent = services.notify(title=title, body=text or title, body_format=apprise.NotifyFormat.TEXT)
    return "" if sent else "the service refused it or cannot be reached"


def main() -> None:
    order = json.load(sys.stdin)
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
