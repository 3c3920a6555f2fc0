"""`cw answer`."""

from __future__ import annotations

import argparse

from cw_tui.cli.backlog.decided import tell_and_offer_to_go_on
from cw_tui.cli.flags import project_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no engine running, the answer is recorded and `cw run` goes on. An agent cannot call it."
    parser.add_argument("id", metavar="ID", help="the task, or in a plan run the agent (`cw inbox`)")
    parser.add_argument("text", metavar="TEXT", help="your answer, of at most 20,000 characters")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.backlog.deciding import answer

    project = project_of(args)
    return tell_and_offer_to_go_on(project, answer(project, args.id, args.text))
