"""`cw windows`: what `window_match` can choose from."""

from __future__ import annotations

import argparse
import asyncio
import json
from dataclasses import asdict

from adapters.text import one_line
from cw_tui.cli.output import say
from cw_tui.client.setup.desktop import DesktopState, read_desktop


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the same as one JSON object")


def main(args: argparse.Namespace) -> int:
    desktop = asyncio.run(read_desktop())
    if args.json:
        windows = [asdict(window) | {"focused": desktop.has_focus(window)} for window in desktop.windows]
        print(json.dumps({"idle_seconds": desktop.idle_seconds, "windows": windows}, indent=2))
        return 0
    _print_windows(desktop)
    if desktop.idle_seconds is None:
        say("\nThe idle time of keyboard and mouse cannot be read, which counts as a person at work.")
    else:
        say(f"\nKeyboard and mouse have been idle for {desktop.idle_seconds:.0f} s. * has the focus.")
    return 0


def _print_windows(desktop: DesktopState) -> None:
    if not desktop.windows:
        say("No window is open.")
        return
    say(f"  {'PROCESS':<20} {'SIZE AND PLACE':<22} TITLE")
    for window in desktop.windows:
        mark = "*" if desktop.has_focus(window) else " "
        process = one_line(window.process or "?", 20)
        place = f"{window.width}x{window.height} at {window.x},{window.y}"
        say(f"{mark} {process:<20} {place:<22} {one_line(window.title)}")
