"""The address at which `cw ui` serves the panel, and opening it in a browser."""

from __future__ import annotations

import errno
import ipaddress
import os
import re
import secrets
import socket
import sys
import threading
import webbrowser
from pathlib import Path

from adapters.errors import Problem, UsageProblem

MAX_PORT = 65535


def choose_token(given: str | None) -> str:
    if given is None:
        return secrets.token_urlsafe(24)
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", given):
        raise UsageProblem('--token may hold letters, digits, "-" and "_", up to 256. Leave it out for a random one.')
    return given


def listen_on_loopback(host: str, port: int) -> socket.socket:
    address = _loopback_address(host)
    if address is None:
        raise UsageProblem(
            f"cw ui listens on loopback only, and {host} is not such an address. "
            f"From another machine, use `ssh -L {port}:127.0.0.1:{port} THIS-MACHINE`."
        )
    if not 0 <= port <= MAX_PORT:
        raise UsageProblem(f"There is no port {port}. Choose one from 1 to {MAX_PORT}, or 0 for a free one.")
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        return socket.create_server((str(address), port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = "is in use, perhaps by another `cw ui`"
        else:
            cause = f"cannot be opened on {address} ({os.strerror(error.errno or 0)})"
        raise Problem(f"Port {port} {cause}. Choose another with --port, or --port 0 for a free one.") from error


def panel_url(listener: socket.socket, token: str) -> str:
    host, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        host = f"[{host}]"
    return f"http://{host}:{port}/?token={token}"


def open_in_browser(url: str, private_folder: Path) -> None:
    """Every user can read the browser's command line, so it gets a page that forwards to the URL with its token."""
    if not _has_browser():
        return
    page = private_folder / "open.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open cw</a>')
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()


def _loopback_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if host.lower() == "localhost":
        host = "127.0.0.1"
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
    return address if address.is_loopback else None


def _has_browser() -> bool:
    """With no desktop, `webbrowser` would start a text browser in this terminal."""
    if sys.platform in ("darwin", "win32"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
