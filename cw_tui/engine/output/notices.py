"""Sending one notice in every way that the settings ask for."""

from __future__ import annotations

import asyncio
import contextlib
import sys

from adapters.errors import Problem
from adapters.notify import network, toast
from adapters.text import one_line, plain
from cw_tui.config.notify import NotifySettings, ToastSettings
from cw_tui.core.units import shortened

TITLE_LIMIT = 150
# Room for a summary with each of its questions at their longest.
TEXT_LIMIT = 50_000


async def send_notice(settings: NotifySettings, title: str, text: str) -> list[str]:
    """Returns a warning for each way that failed. Never raises."""
    title = one_line(title, TITLE_LIMIT)
    text = shortened(plain(text), TEXT_LIMIT)
    if settings.beep:
        _ring()
    outcomes = await asyncio.gather(
        _show_toast(settings, title, text), network.post(addresses(settings), title, text), return_exceptions=True
    )
    return [warning for outcome in outcomes for warning in _warnings(outcome)]


def addresses(settings: NotifySettings) -> list[network.Address]:
    webhook = [network.Address("notify.webhook", "webhook", settings.webhook)] if settings.webhook else []
    return webhook + [network.Address(f"notify.urls[{n}]", "apprise", url) for n, url in enumerate(settings.urls, 1)]


def toast_for(settings: NotifySettings, title: str, text: str) -> toast.Toast:
    table = settings.toast if isinstance(settings.toast, ToastSettings) else ToastSettings()
    if table.title:
        text = f"{title}\n{text}"
        title = one_line(table.title)
    return toast.Toast(title, text, settings.toast_app_id, table.duration == "long", table.silent)


def _ring() -> None:
    """A detached engine has no terminal; its panel rings."""
    with contextlib.suppress(OSError, ValueError):  # the terminal has gone
        for stream in (sys.stderr, sys.stdout):
            if stream and stream.isatty():
                print("\a", end="", file=stream, flush=True)
                return


async def _show_toast(settings: NotifySettings, title: str, text: str) -> list[str]:
    is_wanted = toast.has_desktop() if settings.toast == "auto" else settings.toast
    if is_wanted:
        await toast.show(toast_for(settings, title, text))
    return []


def _warnings(outcome: list[str] | BaseException) -> list[str]:
    if isinstance(outcome, list):
        return outcome
    # Any other error's own words might quote an address.
    return [str(outcome) if isinstance(outcome, Problem) else f"A notice was not sent ({type(outcome).__name__})."]
