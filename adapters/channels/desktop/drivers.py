"""This system's driver."""

from __future__ import annotations

import sys

from adapters.agents.contract import Availability
from adapters.channels.desktop.driver import DesktopDriver, DesktopError
from adapters.channels.desktop.macos import MacOs
from adapters.channels.desktop.windows import Windows
from adapters.channels.desktop.x11 import X11


def system_driver() -> DesktopDriver:
    drivers: dict[str, type[DesktopDriver]] = {"darwin": MacOs, "win32": Windows}
    return drivers.get(sys.platform, X11)()


async def desktop_availability() -> Availability:
    driver = system_driver()
    try:
        await driver.check()
        attention = await driver.attention()
    except DesktopError as error:
        return Availability(False, detail=str(error))
    detail = ""
    if attention.last_input is None:
        detail = "The keyboard's idle time cannot be read here, so cw types only if guard.require_human_idle is 0."
    return Availability(True, channels=(driver.name,), detail=detail)
