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
from cw_tui.client.look.projects import ProjectEntry, local_entries, local_entry
from cw_tui.store.project import Project
from cw_tui.tui.web.access import access_check, add_security_headers

HERE = Path(__file__).parent
TEXTUAL_SERVE_ASSETS = Path(str(files("textual_serve"))) / "static"
ASSETS = {
    "page.js": HERE / "page.js",
    "page.css": HERE / "page.css",
    "textual.js": TEXTUAL_SERVE_ASSETS / "js" / "textual.js",
    "xterm.css": TEXTUAL_SERVE_ASSETS / "css" / "xterm.css",
    "mono.ttf": TEXTUAL_SERVE_ASSETS / "fonts" / "RobotoMono-VariableFont_wght.ttf",
}
LARGEST_SIDE = 1000
DEFAULT_SIZE = (80, 24)
HEARTBEAT_SECONDS = 15


class PanelServer:
    def __init__(self, home: Project, token: str) -> None:
        self._home = home
        self._token = token
        self._sockets: set[web.WebSocketResponse] = set()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[access_check(self._token)])
        app.router.add_get("/", self._page)
        app.router.add_get("/{token}/assets/{name}", self._asset)
        app.router.add_get("/{token}/projects", self._projects)
        app.router.add_get("/{token}/panel/{key}", self._panel)
        app.on_response_prepare.append(add_security_headers)
        app.on_shutdown.append(self._close_panels)
        return app

    def _find_project(self, key: str | None) -> Project:
        """The page names a project by its key, so it can open no other folder."""
        for project in (self._home, *Project.known()):
            if key is None or key == _key(project):
                return project
        raise web.HTTPNotFound(text="cw knows no such project. Open the address that `cw ui` printed.")

    async def _page(self, request: web.Request) -> web.Response:
        project = self._find_project(request.query.get("project"))
        page = Template((HERE / "page.html").read_text(encoding="utf-8")).substitute(
            name=html.escape(one_line(project.name)), token=self._token, key=_key(project), host=request.host
        )
        return web.Response(text=page, content_type="text/html")

    async def _asset(self, request: web.Request) -> web.FileResponse:
        path = ASSETS.get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def _projects(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._project_menu))

    def _project_menu(self) -> list[dict[str, str]]:
        entries = local_entries()
        if all(entry.path != str(self._home.root) for entry in entries):
            entries.append(local_entry(self._home))
        return [_menu_item(entry) for entry in entries]

    async def _panel(self, request: web.Request) -> web.WebSocketResponse:
        project = self._find_project(request.match_info["key"])
        socket = web.WebSocketResponse(heartbeat=HEARTBEAT_SECONDS)
        await socket.prepare(request)
        panel = _bridge_to(project, socket)
        self._sockets.add(socket)
        await panel.start(*_terminal_size(request.query.get("width"), request.query.get("height")))
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    with contextlib.suppress(ValueError):  # not from our page; there is nothing to do for it
                        await _forward_to_panel(message.json(), panel)
        finally:
            self._sockets.discard(socket)
            await panel.stop()
        return socket

    async def _close_panels(self, app: web.Application) -> None:
        await asyncio.gather(*(socket.close() for socket in self._sockets))


class _PanelBridge(AppService):
    async def run(self) -> None:
        """Closes the socket also when the panel crashes, so that the page does not keep showing its last frame."""
        try:
            await super().run()
        finally:
            await self.remote_close()


def _bridge_to(project: Project, socket: web.WebSocketResponse) -> _PanelBridge:
    # The panel's output must be read to its end, also when the tab has gone.
    async def write_bytes(data: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            await socket.send_bytes(data)

    async def write_str(data: str) -> None:
        with contextlib.suppress(ConnectionError):
            await socket.send_str(data)

    async def close() -> None:
        await socket.close()

    argv = python_module("cw_tui.tui.web.panel_process", str(project.root))
    command = subprocess.list2cmdline(argv) if sys.platform == "win32" else f"exec {shlex.join(argv)}"
    return _PanelBridge(
        command, write_bytes=write_bytes, write_str=write_str, close=close, download_manager=DownloadManager()
    )


async def _forward_to_panel(message: object, panel: AppService) -> None:
    match message:
        case ["stdin", str(keys)]:
            await panel.send_bytes(keys.encode(errors="replace"))
        case ["resize", {"width": width, "height": height}]:
            await panel.set_terminal_size(*_terminal_size(width, height))
        case ["focus"]:
            await panel.focus()
        case ["blur"]:
            await panel.blur()


def _terminal_size(width: object, height: object) -> tuple[int, int]:
    try:
        return _clamped_side(width), _clamped_side(height)
    except ValueError:  # a hidden tab measures NaN
        return DEFAULT_SIZE


def _clamped_side(cells: object) -> int:
    return max(1, min(int(str(cells)), LARGEST_SIDE))


def _key(project: Project) -> str:
    return project.state_dir.name


def _menu_item(entry: ProjectEntry) -> dict[str, str]:
    project = Project(Path(entry.path or ""))
    label = f"{project.name} · {entry.glyph} {entry.word} · {_short_path(project.root)}"
    return {"key": _key(project), "label": one_line(label)}


def _short_path(path: Path) -> str:
    if Path.home() in path.parents:
        return os.path.join("~", path.relative_to(Path.home()))
    return str(path)
