"""`cw rewind`."""

from __future__ import annotations

import argparse

from cw_tui.cli.common import confirm, one_card, project_of
from cw_tui.store.status import project_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The present files are checkpointed first. Your .git, ignored files and very large files are left alone."
    )
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("round", nargs="?", type=int, metavar="ROUND", help="the round to go back to; 0 is the start")
    target.add_argument("--undo", action="store_true", help="take the last rewind back")
    parser.add_argument("--name", metavar="AGENT", help="which of several agents")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.control import rewind

    project = project_of(args)
    card = one_card(project_status(project), args.name)
    confirm(rewind(project, card["name"], "undo" if args.undo else args.round))
    return 0
