"""`cw sessions`."""

from __future__ import annotations

import argparse
import gc
import json

from adapters.errors import UsageProblem
from cw_tui.cli.flags import config_of, project_of
from cw_tui.cli.output import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Newest first, from every folder. To use one, give its id or the start of it: cw poke --session ID."
    parser.add_argument("--live", action="store_true", help="only those open, working, waiting or under 30 minutes old")
    parser.add_argument("--limit", metavar="N", type=int, help="only the newest N")
    parser.add_argument("--adapter", "--agent", metavar="ID", help="only this agent's")
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def main(args: argparse.Namespace) -> int:
    gc.disable()  # it makes almost no cycles, and collecting would take a tenth of its time
    from cw_tui.client.look.conversations import find_conversations

    if args.limit is not None and args.limit < 0:
        raise UsageProblem("--limit should be 0 or more.")
    found = find_conversations(project_of(args), config_of(args), args.adapter)
    matching = found.live() if args.live else found.conversations
    shown = matching[: args.limit]
    if args.json:
        print(json.dumps([{"adapter": adapter, **vars(session)} for adapter, session in shown]))
    elif shown:
        from cw_tui.cli.look.sessions_table import table_lines

        all_ids = [session.id for _, session in found.conversations]
        say("\n".join(table_lines(shown, all_ids)))
    elif args.limit != 0:
        what = "live conversation" if args.live else "conversation"
        say(f"No {what} of {', '.join(found.adapters)} was found.")
    return 0
