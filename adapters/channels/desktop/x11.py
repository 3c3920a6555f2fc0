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

from adapters.channels.desktop.driver import Attention, DesktopDriver, DesktopError, DesktopWindow, Keystroke
from adapters.channels.desktop.window_input import poll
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
    Keystroke.SELECT_ALL: "ctrl+a",
    Keystroke.COPY: "ctrl+c",
    Keystroke.PASTE: "ctrl+v",
    Keystroke.UNDO: "ctrl+z",
    Keystroke.RIGHT: "Right",
    Keystroke.BACKSPACE: "BackSpace",
    Keystroke.ESCAPE: "Escape",
    Keystroke.NEW_LINE: "shift+Return",
    Keystroke.ENTER: "Return",
}
TEXT = "UTF8_STRING"
# xclip can offer one format only. These are the ones worth keeping, best first.
KEPT_FORMATS = ("x-special/gnome-copied-files", TEXT, "image/png", "text/uri-list", "STRING")
TAKE_OVER_SECONDS = 0.5
XCLIP = ("xclip", "-selection", "clipboard")
_GEOMETRY_VALUE = re.compile(r"^ +(?:Absolute upper-left [XY]|Width|Height): +(-?\d+)$", re.MULTILINE)


class ToolFailed(DesktopError):
    """The tool exited with an error, which is also how it reports a closed window or an empty clipboard."""


class X11(DesktopDriver):
    name = "x11"

    async def check(self) -> None:
        if not os.environ.get("DISPLAY"):
            raise DesktopError("There is no display: DISPLAY is not set. Start cw in a desktop session.")
        # `import` takes pictures, which typing does not need.
        missing = [tool for tool in PACKAGES if tool != "import" and not shutil.which(tool)]
        if missing:
            raise _not_installed_error(*missing)
        await self._window_ids()

    async def windows(self) -> list[DesktopWindow]:
        found = await asyncio.gather(*map(self._window, await self._window_ids()))
        return [window for window in found if window]

    async def attention(self) -> Attention:
        # The clock is read first, so that a slow start of the tool cannot make cw's own keys look like later ones.
        asked_at = time.time()
        idle_ms = await _output_or_empty("xprintidle")
        foreground = await _output_or_empty("xdotool", "getactivewindow")
        last_input = asked_at - int(idle_ms) / 1000 if idle_ms.isdigit() else None
        return Attention(foreground or None, last_input)

    async def focus(self, window_id: str) -> None:
        await _run_tool("xdotool", "windowactivate", window_id)

    async def click(self, x: int, y: int) -> None:
        await _run_tool("xdotool", "mousemove", "--", str(x), str(y), "click", "--delay", "0", "1")

    async def press(self, *keys: Keystroke) -> None:
        await _run_tool("xdotool", "key", "--clearmodifiers", *(KEYS[key] for key in keys))

    async def type(self, text: str) -> None:
        # For a character that no key has, xdotool rebinds a spare key, and the program needs time to notice.
        delay = "12" if text.isascii() else "200"
        await _run_tool("xdotool", "type", "--clearmodifiers", "--delay", delay, "--file", "-", stdin=text.encode())

    async def read_clipboard(self) -> str:
        return (await _clipboard_as(TEXT)).decode(errors="replace")

    async def write_clipboard(self, text: str) -> None:
        await self.restore_clipboard((TEXT, text.encode()))

    async def clipboard_stamp(self) -> str:
        return await _output_or_empty(*XCLIP, "-out", "-target", "TARGETS")

    async def save_clipboard(self) -> tuple[str, bytes]:
        offered = (await self.clipboard_stamp()).split("\n")
        preferred = [kind for kind in KEPT_FORMATS if kind in offered]
        mime_types = [kind for kind in offered if "/" in kind]
        for kind in preferred + mime_types:
            with contextlib.suppress(ToolFailed):
                return kind, await _run_tool(*XCLIP, "-out", "-target", kind)
        return TEXT, b""

    async def restore_clipboard(self, saved: tuple[str, bytes]) -> None:
        kind, content = saved
        # xclip stays behind to serve the content, and would hold a pipe open for as long.
        await _run_tool(*XCLIP, "-in", "-target", kind, stdin=content, output=subprocess.DEVNULL)
        # It returns before the clipboard is its own.
        await poll(lambda: _clipboard_as(kind), lambda served: served == content, TAKE_OVER_SECONDS)

    async def capture(self, window: DesktopWindow, png: Path) -> None:
        await _run_tool("import", "-silent", "-window", window.id, f"png:{png}")

    async def _window_ids(self) -> list[str]:
        try:
            listed = (await _run_tool("xprop", "-root", "_NET_CLIENT_LIST")).decode()
        except ToolFailed as error:
            display = os.environ.get("DISPLAY")
            raise DesktopError(f"The display {display} cannot be opened. Check DISPLAY and XAUTHORITY.") from error
        if "(WINDOW)" not in listed:
            raise DesktopError("No window manager lists the windows of this display. Start one, such as openbox.")
        return [str(int(number, 16)) for number in re.findall(r"0x[0-9a-f]+", listed)]

    async def _window(self, window_id: str) -> DesktopWindow | None:
        title, pid, class_names, info = await asyncio.gather(
            _output_or_empty("xdotool", "getwindowname", window_id),
            _output_or_empty("xdotool", "getwindowpid", window_id),
            _output_or_empty("xprop", "-id", window_id, "WM_CLASS"),
            # xdotool's own geometry counts the title bar twice.
            _output_or_empty("xwininfo", "-id", window_id),
        )
        geometry = _GEOMETRY_VALUE.findall(info)[-4:]
        if len(geometry) < 4:
            return None
        x, y, width, height = map(int, geometry)
        kind = "".join(re.findall(r'"([^"]*)"$', class_names))
        try:
            process = psutil.Process(int(pid)).name()
        except (ValueError, psutil.Error):
            process = kind
        return DesktopWindow(window_id, title, process, x, y, width, height, kind)


async def _clipboard_as(kind: str) -> bytes:
    with contextlib.suppress(ToolFailed):
        return await _run_tool(*XCLIP, "-out", "-target", kind)
    return b""


async def _output_or_empty(*argv: str) -> str:
    with contextlib.suppress(ToolFailed):
        return (await _run_tool(*argv)).decode(errors="replace").strip()
    return ""


async def _run_tool(*argv: str, stdin: bytes = b"", output: int = subprocess.PIPE) -> bytes:
    """Unlike `commands.run`, this carries bytes and leaves the tool's background process alive."""
    try:
        result = await asyncio.to_thread(
            lambda: subprocess.run(argv, input=stdin, stdout=output, stderr=output, timeout=TOOL_TIMEOUT, **DETACHED)
        )
    except OSError as error:
        raise _not_installed_error(argv[0]) from error
    except subprocess.TimeoutExpired as error:
        raise DesktopError(f"{argv[0]} gave no answer in {TOOL_TIMEOUT} s. Check that the desktop responds.") from error
    if result.returncode:
        stderr = result.stderr or b""
        cause = one_line(stderr.decode(errors="replace")) or f"exit {result.returncode}"
        raise ToolFailed(f"{argv[0]} failed ({cause}). Run `cw doctor`.")
    printed: bytes = result.stdout or b""
    return printed


def _not_installed_error(*tools: str) -> DesktopError:
    packages = " ".join(dict.fromkeys(PACKAGES[tool] for tool in tools))
    return DesktopError(f"Not found on PATH: {', '.join(tools)}. On Debian or Ubuntu, run: apt install {packages}")
