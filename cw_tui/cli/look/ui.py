"""`cw ui`."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say
from cw_tui.client.look.browser import choose_token, listen_on_loopback, open_in_browser, panel_url

SHUTDOWN_SECONDS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=7717, metavar="N", help="where to listen (7717; 0 takes a free one)"
    )
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="a loopback address (127.0.0.1)")
    parser.add_argument("--no-open", action="store_true", help="print the address, and open no browser")
    parser.add_argument("--token", metavar="T", help="the secret in the address (default: a new random one)")


def main(args: argparse.Namespace) -> int:
    project = project_of(args)
    token = choose_token(args.token)
    with (
        listen_on_loopback(args.host, args.port) as listener,
        tempfile.TemporaryDirectory(prefix="cw-ui-") as private_folder,
    ):
        from aiohttp import web

        from cw_tui.tui.web.server import PanelServer

        url = panel_url(listener, token)

        def announce(*aiohttp_banner: object) -> None:
            say(f"The panel is at {url}")
            say("Whoever has this address can run commands as you. Ctrl+C ends the server; runs keep going.")
            if not args.no_open:
                open_in_browser(url, Path(private_folder))

        app = PanelServer(project, token).application()
        web.run_app(app, sock=listener, print=announce, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
    return 0
