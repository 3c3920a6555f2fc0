"""`cw diff`."""

from __future__ import annotations

import argparse
import asyncio
import sys

from adapters.errors import Problem
from cw_tui.cli.flags import add_run_number, number, project_of
from cw_tui.cli.output import say
from cw_tui.client.agent_names import choose_card
from cw_tui.store.status import project_status

LIMIT_MB = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("round", nargs="?", type=number, metavar="ROUND", help="which round (default: the latest)")
    parser.add_argument("--name", metavar="AGENT", help="which of several agents")
    add_run_number(parser)


def main(args: argparse.Namespace) -> int:
    from adapters.git.checkpoints import CUT_NOTE
    from cw_tui.client.look.rounds import round_diff

    project = project_of(args)
    status = project_status(project, args.run)
    card = choose_card(status, args.name)
    diff = asyncio.run(round_diff(project, status["run"] or 0, card, args.round, LIMIT_MB << 20))
    if diff.endswith(CUT_NOTE):  # half a patch must not be applied
        raise Problem(f"That round's diff is over {LIMIT_MB} MB. The panel's Diff tab shows its start.")
    if not diff:
        print("That round changed no file.", file=sys.stderr)
    elif sys.stdout.isatty():
        say(diff.removesuffix("\n"))
    else:
        sys.stdout.write(diff)  # unchanged, for `git apply`
    return 0
