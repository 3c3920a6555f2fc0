"""Linux and the BSDs: X11, and the XWayland windows of a Wayland session."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import psutil

from adapters.channels.desktop.driver import Attention, DesktopFault, Driver, Key, Window
from adapters.process.commands import DETACHED
from adapters.text import one_line

TOOL_TIMEOUT = 30
PACKAGES = {
    "xdotool": "xdotool",
    "xclip": "xclip",
    "xprintidle": "xprintidle",
    "xprop": "x11-utils",
    "xwininfo": "x11-utils",
    "import": "imagemagick",
}
KEYS = {
    Key.SELECT_ALL: "ctrl+a",
    Key.COPY: "ctrl+c",
    Key.PASTE: "ctrl+v",
    Key.UNDO: "ctrl+z",
    Key.RIGHT: "Right",
    Key.BACKSPACE: "BackSpace",
    Key.ESCAPE: "Escape",
    Key.NEW_LINE: "shift+Return",
    Key.ENTER: "Return",
}
TEXT = "UTF8_STRING"
# xclip can offer one format only. These are the ones worth keeping, best first.
KEPT_FORMATS = ("x-special/gnome-copied-files", TEXT, "image/png", "text/uri-list", "STRING")
XCLIP = ("xclip", "-selection", "clipboard")


class ToolFailed(DesktopFault):
    """The tool ran and said no, which is also how it reports a closed window or an empty clipboard."""


class X11(Driver):
    name = "x11"

    async def check(self) -> None:
        if not os.environ.get("DISPLAY"):
            raise DesktopFault("There is no display: DISPLAY is not set. Start cw in a desktop session.")
        if missing := [tool for tool in PACKAGES if tool != "import" and not shutil.which(tool)]:
            raise _not_installed(*missing)
        await self._window_ids()

    async def windows(self) -> list[Window]:
        found = await asyncio.gather(*map(self._window, await self._window_ids()))
        return [window for window in found if window]

    async def attention(self) -> Attention:
        # The clock is read first, so that a slow start of the tool cannot make cw's own keys look like later ones.
        asked_at, idle = time.time(), await _answer("xprintidle")
        foreground = await _answer("xdotool", "getactivewindow")
        return Attention(foreground or None, asked_at - int(idle) / 1000 if idle.isdigit() else None)

    async def focus(self, window_id: str) -> None:
        await _tool("xdotool", "windowactivate", window_id)

    async def click(self, x: int, y: int) -> None:
        await _tool("xdotool", "mousemove", "--", str(x), str(y), "click", "--delay", "0", "1")

    async def press(self, *keys: Key) -> None:
        await _tool("xdotool", "key", "--clearmodifiers", *(KEYS[key] for key in keys))

    async def type(self, text: str) -> None:
        # For a character that no key has, xdotool rebinds a spare key, and the program needs time to notice.
        delay = "12" if text.isascii() else "200"
        await _tool("xdotool", "type", "--clearmodifiers", "--delay", delay, "--file", "-", stdin=text.encode())

    async def read_clipboard(self) -> str:
        with contextlib.suppress(ToolFailed):
            return (await _tool(*XCLIP, "-out", "-target", TEXT)).decode(errors="replace")
        return ""

    async def write_clipboard(self, text: str) -> None:
        await self.restore_clipboard((TEXT, text.encode()))

    async def clipboard_stamp(self) -> str:
        return await _answer(*XCLIP, "-out", "-target", "TARGETS")

    async def save_clipboard(self) -> tuple[str, bytes]:
        offered = (await self.clipboard_stamp()).split("\n")
        for kind in (*KEPT_FORMATS, *(kind for kind in offered if "/" in kind)):
            if kind in offered:
                with contextlib.suppress(ToolFailed):
                    return kind, await _tool(*XCLIP, "-out", "-target", kind)
        return TEXT, b""

    async def restore_clipboard(self, saved: tuple[str, bytes]) -> None:
        # xclip stays behind to serve the content, and would hold a pipe open for as long.
        await _tool(*XCLIP, "-in", "-target", saved[0], stdin=saved[1], output=subprocess.DEVNULL)

    async def capture(self, window: Window, png: Path) -> None:
        await _tool("import", "-silent", "-window", window.id, f"png:{png}")

    async def _window_ids(self) -> list[str]:
        try:
            listed = (await _tool("xprop", "-root", "_NET_CLIENT_LIST")).decode()
        except ToolFailed as fault:
            display = os.environ.get("DISPLAY")
            raise DesktopFault(f"The display {display} cannot be opened. Check DISPLAY and XAUTHORITY.") from fault
        if "(WINDOW)" not in listed:
            raise DesktopFault("No window manager lists the windows of this display. Start one, such as openbox.")
        return [str(int(number, 16)) for number in re.findall(r"0x[0-9a-f]+", listed)]

    async def _window(self, window_id: str) -> Window | None:
        title, pid, names, info = await asyncio.gather(
            _answer("xdotool", "getwindowname", window_id),
            _answer("xdotool", "getwindowpid", window_id),
            _answer("xprop", "-id", window_id, "WM_CLASS"),
            # xdotool's own geometry counts the title bar twice.
            _answer("xwininfo", "-id", window_id),
        )
        box = re.findall(r"^ +(?:Absolute upper-left [XY]|Width|Height): +(-?\d+)$", info, re.MULTILINE)[-4:]
        process = kind = "".join(re.findall(r'"([^"]*)"$', names))
        with contextlib.suppress(ValueError, psutil.Error):
            process = psutil.Process(int(pid)).name()
        if len(box) < 4:
            return None
        x, y, width, height = map(int, box)
        return Window(window_id, title, process, x, y, width, height, kind)


async def _answer(*argv: str) -> str:
    """What a tool prints, or nothing if it says no."""
    with contextlib.suppress(ToolFailed):
        return (await _tool(*argv)).decode(errors="replace").strip()
    return ""


async def _tool(*argv: str, stdin: bytes = b"", output: int = subprocess.PIPE) -> bytes:
    """Unlike `commands.run`, this carries bytes and leaves the tool's background process alive."""
    try:
        done = await asyncio.to_thread(
            lambda: subprocess.run(argv, input=stdin, stdout=output, stderr=output, timeout=TOOL_TIMEOUT, **DETACHED)
        )
    except OSError as error:
        raise _not_installed(argv[0]) from error
    except subprocess.TimeoutExpired as error:
        raise DesktopFault(f"{argv[0]} gave no answer in {TOOL_TIMEOUT} s. Check that the desktop responds.") from error
    if done.returncode:
        said = one_line((done.stderr or b"").decode(errors="replace")) or f"exit {done.returncode}"
        raise ToolFailed(f"{argv[0]} failed ({said}). Run `cw doctor`.")
    printed: bytes = done.stdout or b""
    return printed


def _not_installed(*tools: str) -> DesktopFault:
    packages = " ".join(dict.fromkeys(PACKAGES[tool] for tool in tools))
    return DesktopFault(f"Not found on PATH: {', '.join(tools)}. On Debian or Ubuntu, run: apt install {packages}")
