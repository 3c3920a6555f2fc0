"""`cw whip`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import ignore_flags, project_of, refuse_flags
from cw_tui.cli.output import confirm, say
from cw_tui.cli.setting_flags import add_overrides, request_of
from cw_tui.cli.starting import run_in_foreground

_FLAGS_FOR_THE_TURN = ("--adapter", "--session", "--auto-approve", "--journal-dir", "--state-file")
_FLAGS_FOR_THE_GUARDS = ("--max-rounds", "--no-work-window")
_FLAGS_FOR_A_NEW_RUN = ("--plan", "--judge", "--model", "--report")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "While a run is going, the message is queued and goes first at the agent's next stop. "
        "Once the engine has left, it continues the last run, with that run's settings and limits: "
        "the turn is judged, cw whips on if need be, and the exit code is the run's. "
        "If there has been no run, it is sent now, and cw waits for the turn to end. "
        "In a backlog run it goes to the task that a worker has in hand; `cw answer` reaches any other."
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("message", nargs="?", metavar="TEXT", help="what to say; it is sent unchanged")
    what.add_argument("--text", metavar="TEXT", help="the same")
    what.add_argument("--default", action="store_true", help="send a general request to continue")
    whom = parser.add_mutually_exclusive_group()
    whom.add_argument("--name", metavar="AGENT", help="which of several agents")
    whom.add_argument("--all", action="store_true", help="every agent")
    add_overrides(parser, "--dry-run", *_FLAGS_FOR_THE_TURN, *_FLAGS_FOR_THE_GUARDS, hide_others=True)


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.steer.whip import WhipSender

    ignore_flags(args, _FLAGS_FOR_A_NEW_RUN, "a whip begins no run")
    sender = WhipSender(project_of(args), request_of(args))
    if sender.has_engine or not sender.has_run:
        ignore_flags(args, _FLAGS_FOR_THE_GUARDS, "it applies only where the whip starts the run's engine again")
    if sender.has_engine:
        refuse_flags(args, _FLAGS_FOR_THE_TURN, "cannot change a run that is going. Leave it out, or `cw stop`")
        if not args.default:
            ignore_flags(args, ["--config"], "the whip goes to the run that is going")
    agents = sender.recipients(args.name, everyone=args.all)
    text = sender.default_text() if args.default else _text_of(args)
    if args.dry_run or sender.is_dry_run:
        say(f"This would be sent to {', '.join(agents)}:\n\n{text}")
        return 0
    return sender.send(text, agents, run_engine=run_in_foreground, say=say, confirm=confirm)


def _text_of(args: argparse.Namespace) -> str:
    return args.text or args.message or ""
