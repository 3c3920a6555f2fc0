"""A driver whose work is done by a fixed script in the system's own language.

Each call starts the script, writes one JSON request to its standard input and reads one JSON reply. No text is ever
put into the script or its command line, so a whip cannot become code.
"""

from __future__ import annotations

import json
from abc import abstractmethod
from pathlib import Path
from typing import Any

from adapters.channels.desktop.driver import Attention, DesktopFault, Driver, Key, Window
from adapters.process.commands import run
from adapters.text import one_line

SCRIPT_TIMEOUT = 60
REPLY_LIMIT = 200 << 20  # a saved clipboard may hold a picture


class ScriptedDriver(Driver):
    keys: dict[Key, Any]
    """Each key as the script takes it."""
    remedy: str

    @abstractmethod
    def command(self) -> list[str]: ...

    async def check(self) -> None:
        await self._ask("check")

    async def windows(self) -> list[Window]:
        return [Window(**window) for window in await self._ask("windows")]

    async def attention(self) -> Attention:
        return Attention(**await self._ask("attention"))

    async def focus(self, window_id: str) -> None:
        await self._ask("focus", window=window_id)

    async def click(self, x: int, y: int) -> None:
        await self._ask("click", x=x, y=y)

    async def press(self, *keys: Key) -> None:
        await self._ask("press", keys=[self.keys[key] for key in keys])

    async def type(self, text: str) -> None:
        await self._ask("type", text=text)

    async def read_clipboard(self) -> str:
        return await self._ask("readClipboard") or ""

    async def write_clipboard(self, text: str) -> None:
        await self._ask("writeClipboard", text=text)

    async def clipboard_stamp(self) -> str:
        return str(await self._ask("clipboardStamp"))

    async def save_clipboard(self) -> Any:
        return await self._ask("saveClipboard")

    async def restore_clipboard(self, saved: Any) -> None:
        await self._ask("restoreClipboard", saved=saved)

    async def capture(self, window: Window, png: Path) -> None:
        await self._ask("capture", window=window.id, file=str(png))

    async def accessible_text(self, window: Window) -> str:
        return await self._ask("accessibleText", window=window.id) or ""

    async def _ask(self, action: str, **data: Any) -> Any:
        argv = self.command()
        # json.dumps writes ASCII, so the console's code page does not matter.
        request = json.dumps({"action": action, **data})
        try:
            done = await run(argv, stdin=request, timeout=SCRIPT_TIMEOUT, limit=REPLY_LIMIT)
        except OSError as error:
            raise DesktopFault(f"{argv[0]} does not start ({error.strerror}). Put it on PATH.") from error
        try:
            return json.loads(done.stdout.encode())["result"]
        except (ValueError, KeyError, TypeError) as error:
            said = "no answer" if done.exit_code is None else one_line(done.stderr or done.stdout)
            raise DesktopFault(f"The desktop refused {action} ({said}). {self.remedy}") from error
