"""`cw watch`."""

from __future__ import annotations

import argparse

from cw_tui.cli.dry_run import add_dry_run_flags, show_dry_run
from cw_tui.cli.flags import project_of
from cw_tui.cli.setting_flags import request_of
from cw_tui.client.start.run import prepare_run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The verify commands do run. For a backlog they run in a workspace, and the whip is the next ready task's. "
        "For the live panel, use `cw status --watch`."
    )
    parser.add_argument("--headless", action="store_true", help=argparse.SUPPRESS)
    add_dry_run_flags(parser)


def main(args: argparse.Namespace) -> int:
    run = prepare_run(project_of(args), request_of(args))
    show_dry_run(run, args)
    return 0
