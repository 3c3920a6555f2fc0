"""`cw clean`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It names the unmerged work that it keeps, and refuses during a run. An agent cannot call it."
    parser.add_argument("--force", action="store_true", help="also remove a backlog's unmerged work, for good")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.backlog.cleaning import clean

    say("\n".join(asyncio.run(clean(project_of(args), force=args.force))))
    return 0
