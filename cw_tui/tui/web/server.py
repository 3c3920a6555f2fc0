"""Serves one page, and behind its WebSocket one panel process for each open tab.

textual-serve supplies the terminal's script and the bridge to the process. Its own server is not used: that one
checks nothing, and its page loads a font from the internet.
"""

from __future__ import annotations

import asyncio
import contextlib
import html
import os
import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

from aiohttp import WSMsgType, web
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from adapters.process.commands import python_module
from adapters.text import one_line
from cw_tui.client.projects import local_entries, local_entry
from cw_tui.store.project import Project
from cw_tui.tui.web.gate import add_headers, gate

HERE = Path(__file__).parent
TERMINAL = Path(str(files("textual_serve"))) / "static"
ASSETS = {
    "page.js": HERE / "page.js",
    "page.css": HERE / "page.css",
    "textual.js": TERMINAL / "js" / "textual.js",
    "xterm.css": TERMINAL / "css" / "xterm.css",
    "mono.ttf": TERMINAL / "fonts" / "RobotoMono-VariableFont_wght.ttf",
}
LARGEST_SIDE = 1000


class PanelServer:
    def __init__(self, home: Project, token: str) -> None:
        self._home, self._token = home, token
        self._sockets: set[web.WebSocketResponse] = set()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[gate(self._token)])
        app.router.add_get("/", self._page)
        app.router.add_get("/{token}/assets/{name}", self._asset)
        app.router.add_get("/{token}/projects", self._projects)
        app.router.add_get("/{token}/panel/{key}", self._panel)
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(self._close_panels)
        return app

    def _project(self, key: str | None) -> Project:
        """The page names a project by its key, so it can open no other folder."""
        for project in (self._home, *Project.known()):
            if key in (None, _key(project)):
                return project
        raise web.HTTPNotFound(text="cw knows no such project. Open the address that `cw ui` printed.")

    async def _page(self, request: web.Request) -> web.Response:
        project = self._project(request.query.get("project"))
        page = Template((HERE / "page.html").read_text(encoding="utf-8")).substitute(
            name=html.escape(one_line(project.name)), token=self._token, key=_key(project), host=request.host
        )
        return web.Response(text=page, content_type="text/html")

    async def _asset(self, request: web.Request) -> web.FileResponse:
        if (path := ASSETS.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def _projects(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._choices))

    def _choices(self) -> list[dict[str, str]]:
        entries = local_entries()
        if all(entry.path != str(self._home.root) for entry in entries):
            entries.append(local_entry(self._home))
        return [
            {
                "key": _key(project),
                "label": one_line(f"{project.name} · {entry.glyph} {entry.word} · {_short(project)}"),
            }
            for entry in entries
            for project in [Project(Path(entry.path or ""))]
        ]

    async def _panel(self, request: web.Request) -> web.WebSocketResponse:
        project = self._project(request.match_info["key"])
        socket = web.WebSocketResponse(heartbeat=15)
        await socket.prepare(request)
        panel = _bridge(project, socket)
        self._sockets.add(socket)
        await panel.start(*_size(request.query.get("width"), request.query.get("height")))
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    with contextlib.suppress(ValueError):  # not from our page; there is nothing to do for it
                        await _forward(message.json(), panel)
        finally:
            self._sockets.discard(socket)
            await panel.stop()
        return socket

    async def _close_panels(self, app: web.Application) -> None:
        await asyncio.gather(*(socket.close() for socket in self._sockets))


class _Panel(AppService):
    async def run(self) -> None:
        """A panel that dies says no goodbye, and the page should not go on showing its last picture."""
        try:
            await super().run()
        finally:
            await self.remote_close()


def _bridge(project: Project, socket: web.WebSocketResponse) -> _Panel:
    # The panel's output must be read to its end, also when the tab has gone.
    async def write_bytes(data: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            await socket.send_bytes(data)

    async def write_str(data: str) -> None:
        with contextlib.suppress(ConnectionError):
            await socket.send_str(data)

    async def close() -> None:
        await socket.close()

    argv = python_module("cw_tui.tui.web.child", str(project.root))
    command = subprocess.list2cmdline(argv) if sys.platform == "win32" else f"exec {shlex.join(argv)}"
    return _Panel(
        command, write_bytes=write_bytes, write_str=write_str, close=close, download_manager=DownloadManager()
    )


async def _forward(message: object, panel: AppService) -> None:
    match message:
        case ["stdin", str(keys)]:
            await panel.send_bytes(keys.encode(errors="replace"))
        case ["resize", {"width": width, "height": height}]:
            await panel.set_terminal_size(*_size(width, height))
        case ["focus"]:
            await panel.focus()
        case ["blur"]:
            await panel.blur()


def _size(width: object, height: object) -> tuple[int, int]:
    try:
        columns, rows = (max(1, min(int(str(side)), LARGEST_SIDE)) for side in (width, height))
    except ValueError:  # a hidden tab measures NaN
        return 80, 24
    return columns, rows


def _key(project: Project) -> str:
    return project.state_dir.name


def _short(project: Project) -> str:
    home = Path.home()
    return os.path.join("~", project.root.relative_to(home)) if home in project.root.parents else str(project.root)
