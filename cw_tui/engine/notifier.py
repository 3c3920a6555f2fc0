"""Sending one notice in every way that the settings ask for."""

from __future__ import annotations

import sys

from cw_tui.config.notify import NotifySettings


async def send_notice(settings: NotifySettings, title: str, text: str) -> list[str]:
    """Returns a warning for each way that failed. Never raises."""
    if settings.beep and sys.stderr and sys.stderr.isatty():
        print("\a", end="", file=sys.stderr, flush=True)
    return []
