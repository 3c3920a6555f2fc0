"""`cw ui`."""

from __future__ import annotations

import argparse
import errno
import ipaddress
import os
import re
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.cli.common import project_of, say

SHUTDOWN_SECONDS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=7717, metavar="N", help="where to listen (7717; 0 takes a free one)"
    )
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="a loopback address (127.0.0.1)")
    parser.add_argument("--no-open", action="store_true", help="print the address, and open no browser")
    parser.add_argument("--token", metavar="T", help="the secret in the address (default: a new random one)")


def main(args: argparse.Namespace) -> int:
    project, token = project_of(args), secrets.token_urlsafe(24) if args.token is None else args.token
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", token):
        raise UsageProblem('--token may hold letters, digits, "-" and "_", up to 256. Leave it out for a random one.')
    with _listen(args.host, args.port) as listener, tempfile.TemporaryDirectory(prefix="cw-ui-") as private:
        from aiohttp import web

        from cw_tui.tui.web.server import PanelServer

        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={token}"

        def announce(*ignored: object) -> None:
            say(f"The panel is at {url}")
            say("Whoever has this address can run commands as you. Ctrl+C ends the server; runs go on.")
            if not args.no_open and _has_browser():
                page = _forwarding_page(Path(private), url)
                threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()

        app = PanelServer(project, token).application()
        web.run_app(app, sock=listener, print=announce, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
    return 0


def _listen(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host.lower() == "localhost" else host.strip("[]"))
    except ValueError:
        address = None
    if not (address and address.is_loopback):
        raise UsageProblem(
            f"cw ui listens on loopback only, and {host} is not such an address. "
            f"From another machine, use `ssh -L {port}:127.0.0.1:{port} THIS-MACHINE`."
        )
    if not 0 <= port <= 65535:
        raise UsageProblem(f"There is no port {port}. Choose one from 1 to 65535, or 0 for a free one.")
    try:
        return socket.create_server(
            (str(address), port), family=socket.AF_INET if address.version == 4 else socket.AF_INET6
        )
    except OSError as error:
        cause = "is in use, perhaps by another `cw ui`" if error.errno == errno.EADDRINUSE else None
        cause = cause or f"cannot be opened on {address} ({os.strerror(error.errno or 0)})"
        raise Problem(f"Port {port} {cause}. Choose another with --port, or --port 0 for a free one.") from error


def _forwarding_page(private_folder: Path, url: str) -> Path:
    """Every user can read the browser's command line, so it gets this file in place of the address with its token."""
    page = private_folder / "open.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open cw</a>')
    return page


def _has_browser() -> bool:
    """With no desktop, `webbrowser` would start a text browser in this terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
