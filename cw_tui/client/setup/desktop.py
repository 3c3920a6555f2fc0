"""The visible windows, and how long the keyboard and the mouse have been idle."""

from __future__ import annotations

import time
from dataclasses import dataclass

from adapters.channels.desktop.driver import DesktopError, DesktopWindow
from adapters.channels.desktop.drivers import system_driver
from adapters.errors import Problem


@dataclass(frozen=True)
class DesktopState:
    windows: list[DesktopWindow]
    focused_id: str | None
    idle_seconds: float | None
    """None if it cannot be read."""

    def has_focus(self, window: DesktopWindow) -> bool:
        return window.id == self.focused_id


async def read_desktop() -> DesktopState:
    try:
        driver = system_driver()
        await driver.check()
        windows = await driver.windows()
        attention = await driver.attention()
    except DesktopError as error:
        raise Problem(str(error)) from error
    idle_seconds = None
    if attention.last_input is not None:
        idle_seconds = round(max(0, time.time() - attention.last_input), 1)
    return DesktopState(windows, attention.foreground, idle_seconds)
