"""`cw watch`."""

from __future__ import annotations

import argparse

from cw_tui.cli.common import project_of
from cw_tui.cli.rehearsing import add_rehearsal_flags, show
from cw_tui.cli.starting import request_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The verify commands do run. For the live panel, use `cw status --watch`."
    parser.add_argument("--headless", action="store_true", help=argparse.SUPPRESS)
    add_rehearsal_flags(parser)


def main(args: argparse.Namespace) -> int:
    from cw_tui.engine.run.opening import settings_of_request

    project = project_of(args)
    return show(project, settings_of_request(project, request_of(args)), args)
