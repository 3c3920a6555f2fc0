"""Serves one page, and behind its WebSocket a panel process for each tab.

textual-serve supplies the terminal's script and the bridge to the process. Its own server is not used: that one
checks nothing, and its page loads a font from the internet.
"""

from __future__ import annotations

import asyncio
import contextlib
import html
import os
from importlib.resources import files
from pathlib import Path
from string import Template

from aiohttp import WSCloseCode, WSMsgType, web
from textual_serve.app_service import AppService

from adapters.text import one_line
from cw_tui.client.look.projects import ProjectEntry, local_entries, local_entry
from cw_tui.store.project import Project
from cw_tui.tui.web.access import access_check, add_security_headers
from cw_tui.tui.web.panels import Panels, ServerEndingError

PAGE = Path(__file__).parent / "page"
TEXTUAL_SERVE_ASSETS = Path(str(files("textual_serve"))) / "static"
ASSETS = {
    **{script.name: script for script in PAGE.glob("*.js")},
    "page.css": PAGE / "page.css",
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
        self._panels = Panels()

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
        page = Template((PAGE / "index.html").read_text(encoding="utf-8")).substitute(
            name=html.escape(one_line(project.name)), token=self._token, key=_key(project)
        )
        return web.Response(text=page, content_type="text/html")

    async def _asset(self, request: web.Request) -> web.FileResponse:
        path = ASSETS.get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        # A browser runs a module only with this type, and Windows may know the file's ending as another.
        headers = {"Content-Type": "text/javascript"} if path.suffix == ".js" else {}
        return web.FileResponse(path, headers=headers)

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
        size = _terminal_size(request.query.get("width"), request.query.get("height"))
        try:
            panel = await self._panels.open(request.query.get("tab", ""), project, socket, size)
        except ServerEndingError:
            await socket.close(code=WSCloseCode.GOING_AWAY)
            return socket
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    with contextlib.suppress(ValueError):  # not from our page; there is nothing to do for it
                        await _forward_to_panel(message.json(), panel)
        finally:
            panel.detach(socket)
        return socket

    async def _close_panels(self, app: web.Application) -> None:
        await self._panels.stop_all()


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
