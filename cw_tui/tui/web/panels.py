"""The panel processes. Each belongs to one tab and one project, and waits for its tab to come back."""

from __future__ import annotations

import asyncio
import contextlib
import shlex
import subprocess
import sys
from pathlib import Path

from aiohttp import WSCloseCode, web
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from adapters.process.commands import python_module
from cw_tui.store.project import Project

KEEP_SECONDS = 24 * 3600
# After a close with one of these codes the page does not reconnect.
PANEL_ENDED = 4000
PANEL_MOVED = 4001


class KeptPanel(AppService):
    """One process, shown on at most one socket."""

    def __init__(self, project: Project) -> None:
        super().__init__(
            _shell_command(project),
            write_bytes=self._draw,
            write_str=_ignore,
            close=self._end,
            download_manager=DownloadManager(),
        )
        self.has_ended = False
        self._socket: web.WebSocketResponse | None = None
        self._expiry: asyncio.Task[None] | None = None

    async def attach(self, socket: web.WebSocketResponse) -> None:
        """After a laptop's sleep the tab may be back before its old socket is known to be dead."""
        if self._expiry:
            self._expiry.cancel()
        old_socket = self._socket
        self._socket = socket
        if old_socket is not None:
            await old_socket.close(code=PANEL_MOVED, drain=False)

    def detach(self, socket: web.WebSocketResponse) -> None:
        if socket is self._socket:
            self._socket = None
            self._expiry = asyncio.create_task(self._expire())

    async def repaint(self, width: int, height: int) -> None:
        await self.set_terminal_size(width, height)
        await self.send_meta({"type": "repaint"})

    async def disconnect(self, code: int) -> None:
        socket = self._socket
        self._socket = None
        if socket is not None:
            await socket.close(code=code)

    async def run(self) -> None:
        """Closes the socket also when the panel crashes, so that the page does not keep showing its last frame."""
        try:
            await super().run()
        finally:
            await self._end()
        assert self._process
        await self._process.wait()  # else the server may end first, and asyncio complains

    async def _draw(self, data: bytes) -> None:
        if self._socket is not None:
            with contextlib.suppress(ConnectionError):  # the output must be read on when the tab has gone
                await self._socket.send_bytes(data)

    async def _expire(self) -> None:
        await asyncio.sleep(KEEP_SECONDS)
        self.has_ended = True
        await self.stop()

    async def _end(self) -> None:
        self.has_ended = True
        await self.disconnect(PANEL_ENDED)


def _shell_command(project: Project) -> str:
    argv = python_module("cw_tui.tui.web.panel_process", str(project.root))
    if sys.platform == "win32":
        return subprocess.list2cmdline(argv)
    # Ctrl+C reaches the panels too. One that is still loading has no handler yet, and would print a traceback.
    return f"trap '' INT; exec {shlex.join(argv)}"


async def _ignore(request: str) -> None:
    """A Textual app may ask to open an address or to download a file. The panel does neither."""


class ServerEndingError(Exception):
    pass


class Panels:
    def __init__(self) -> None:
        self._panels: dict[tuple[str, Path], KeptPanel] = {}
        self._opening = asyncio.Lock()
        self._is_ending = False

    async def open(self, tab: str, project: Project, socket: web.WebSocketResponse, size: tuple[int, int]) -> KeptPanel:
        """The panel that this tab had for the project, or else a new one."""
        async with self._opening:
            if self._is_ending:
                raise ServerEndingError
            panel = self._panels.get((tab, project.root))
            if panel and not panel.has_ended:
                await panel.attach(socket)
                await panel.repaint(*size)
            else:
                panel = KeptPanel(project)
                await panel.attach(socket)
                await panel.start(*size)
                self._panels[tab, project.root] = panel
            return panel

    async def stop_all(self) -> None:
        async with self._opening:  # the server would wait for ever on a panel that this missed
            self._is_ending = True
        await asyncio.gather(*(_disconnect_and_stop(panel) for panel in self._panels.values()))


async def _disconnect_and_stop(panel: KeptPanel) -> None:
    await panel.disconnect(WSCloseCode.GOING_AWAY)
    await panel.stop()
