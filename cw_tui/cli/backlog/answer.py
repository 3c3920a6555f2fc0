"""`cw answer`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the task")
    parser.add_argument("text", metavar="TEXT", help="your answer")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.backlog.deciding import answer_task

    say(answer_task(project_of(args), args.id, args.text))
    return 0
