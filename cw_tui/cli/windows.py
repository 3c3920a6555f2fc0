"""`cw windows`: what `window_match` can choose from."""

from __future__ import annotations

import argparse
import asyncio
import json
import time
from dataclasses import asdict

from adapters.channels.desktop.driver import Attention, DesktopFault, Window
from adapters.channels.desktop.drivers import system_driver
from adapters.errors import Problem
from adapters.text import one_line
from cw_tui.cli.common import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the same as one JSON object")


def main(args: argparse.Namespace) -> int:
    try:
        windows, attention = asyncio.run(_look())
    except DesktopFault as fault:
        raise Problem(str(fault)) from fault
    idle = None if attention.last_input is None else round(max(0, time.time() - attention.last_input), 1)
    if args.json:
        listed = [asdict(window) | {"focused": window.id == attention.foreground} for window in windows]
        print(json.dumps({"idle_seconds": idle, "windows": listed}, indent=2))
        return 0
    say(f"  {'PROCESS':<20} {'SIZE AND PLACE':<22} TITLE" if windows else "No window is open.")
    for window in windows:
        mark = "*" if window.id == attention.foreground else " "
        place = f"{window.width}x{window.height} at {window.x},{window.y}"
        say(f"{mark} {one_line(window.process or '?', 20):<20} {place:<22} {one_line(window.title)}")
    if idle is None:
        say("\nThe idle time of keyboard and mouse cannot be read, which counts as a person at work.")
    else:
        say(f"\nKeyboard and mouse have been idle for {idle:.0f} s. * has the focus.")
    return 0


async def _look() -> tuple[list[Window], Attention]:
    driver = system_driver()
    await driver.check()
    return await driver.windows(), await driver.attention()
