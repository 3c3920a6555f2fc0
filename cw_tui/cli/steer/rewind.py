"""`cw rewind`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import add_run_number, number, project_of, refuse_flags
from cw_tui.cli.output import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It lists what it restores, removes and cannot restore, and keeps a backup of all that it replaces. "
        "Your .git and ignored files are left alone."
    )
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument(
        "round",
        nargs="?",
        type=number,
        metavar="ROUND",
        help="the round to go back to; 0 is the start",
    )
    target.add_argument("--undo", action="store_true", help="undo the last rewind; repeat it to undo the one before")
    target.add_argument("--backup", type=number, metavar="N", help="restore a backup (`cw runs`)")
    add_run_number(parser)
    parser.add_argument("--name", metavar="AGENT", help="which of several agents")
    parser.add_argument("--all", action="store_true", help="every agent; with --name, all that share its folder")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.steer.control import rewind
    from cw_tui.engine.request import Rewind

    if args.round is None:
        refuse_flags(args, ["--run"], "goes with a round. Rewinds and backups are counted across all runs")
    target = Rewind(args.round, args.backup, args.undo, run=args.run, agent=args.name, everyone=args.all)
    say(rewind(project_of(args), target))
    return 0
