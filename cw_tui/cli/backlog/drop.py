"""`cw drop`."""

from __future__ import annotations

import argparse

from cw_tui.cli.backlog.decided import tell
from cw_tui.cli.flags import project_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Its work is kept under refs/cw/, and the tasks that wait for it are parked. "
        "A landed task stays if another landed task needs it, or if the rest would fail without it."
    )
    parser.add_argument("id", metavar="ID", help="the task (`cw tasks`)")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.backlog.deciding import drop_task

    tell(drop_task(project_of(args), args.id))
    return 0
