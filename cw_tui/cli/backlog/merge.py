"""`cw merge`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import config_of, project_of
from cw_tui.cli.output import confirm, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It changes nothing on a conflict, a red check, a task that awaits review, or uncommitted changes to a file "
        "that it would touch. Your other uncommitted changes stay. An agent cannot call it."
    )
    parser.add_argument("--ready", action="store_true", help="leave out the tasks that await review or need one")
    parser.add_argument("--no-tick", action="store_true", help="leave the task file alone")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.backlog.merging import MergeOptions, merge_backlog

    options = MergeOptions(config_of(args), ready=args.ready, ticks=not args.no_tick)
    outcome = merge_backlog(project_of(args), options, on_progress=confirm)
    confirm("\n".join(outcome.lines))
    for warning in outcome.warnings:
        warn(warning)
    return 0
