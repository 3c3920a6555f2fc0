"""A driver whose work is result by a fixed script in the system's own language.

Each call starts the script, writes one JSON request to its standard input and reads one JSON reply. No text is ever
put into the script or its command line, so a whip cannot become code.
"""

from __future__ import annotations

import json
from abc import abstractmethod
from pathlib import Path
from typing import Any

from adapters.channels.desktop.driver import Attention, DesktopDriver, DesktopError, DesktopWindow, Keystroke
from adapters.process.commands import run
from adapters.text import one_line

SCRIPT_TIMEOUT = 60
REPLY_LIMIT = 200 << 20  # a saved clipboard may hold a picture


class ScriptedDriver(DesktopDriver):
    keys: dict[Keystroke, Any]
    """Each key as the script takes it."""
    remedy: str

    @abstractmethod
    def command(self) -> list[str]: ...

    async def check(self) -> None:
        await self._call("check")

    async def windows(self) -> list[DesktopWindow]:
        return [DesktopWindow(**window) for window in await self._call("windows")]

    async def attention(self) -> Attention:
        return Attention(**await self._call("attention"))

    async def focus(self, window_id: str) -> None:
        await self._call("focus", window=window_id)

    async def click(self, x: int, y: int) -> None:
        await self._call("click", x=x, y=y)

    async def press(self, *keys: Keystroke) -> None:
        await self._call("press", keys=[self.keys[key] for key in keys])

    async def type(self, text: str) -> None:
        await self._call("type", text=text)

    async def read_clipboard(self) -> str:
        return await self._call("readClipboard") or ""

    async def write_clipboard(self, text: str) -> None:
        await self._call("writeClipboard", text=text)

    async def clipboard_stamp(self) -> str:
        return str(await self._call("clipboardStamp"))

    async def save_clipboard(self) -> Any:
        return await self._call("saveClipboard")

    async def restore_clipboard(self, saved: Any) -> None:
        await self._call("restoreClipboard", saved=saved)

    async def capture(self, window: DesktopWindow, png: Path) -> None:
        await self._call("capture", window=window.id, file=str(png))

    async def accessible_text(self, window: DesktopWindow) -> str:
        return await self._call("accessibleText", window=window.id) or ""

    async def _call(self, action: str, **data: Any) -> Any:
        argv = self.command()
        # json.dumps writes ASCII, so the console's code page does not matter.
        request = json.dumps({"action": action, **data})
        try:
            result = await run(argv, stdin=request, timeout=SCRIPT_TIMEOUT, limit=REPLY_LIMIT)
        except OSError as error:
            raise DesktopError(f"{argv[0]} does not start ({error.strerror}). Put it on PATH.") from error
        try:
            return json.loads(result.stdout.encode())["result"]
        except (ValueError, KeyError, TypeError) as error:
            cause = "no answer" if result.exit_code is None else one_line(result.stderr or result.stdout)
            raise DesktopError(f"The desktop refused {action} ({cause}). {self.remedy}") from error
