"""`cw poke`."""

from __future__ import annotations

import argparse
import asyncio
from typing import TYPE_CHECKING

from adapters.errors import UsageProblem
from cw_tui.cli.dry_run import NOTHING_SENT, warn_before_dry_run
from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say
from cw_tui.cli.setting_flags import add_overrides, request_of
from cw_tui.cli.starting import add_start_flags, start
from cw_tui.client.start.run import PreparedRun

if TYPE_CHECKING:
    from cw_tui.client.look.dry_run import NextNudge

MAX_TIMES = 1_000_000
MIN_EVERY = 0.01
MAX_EVERY = 86_400


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Nothing is verified: it ends with 0 when the agent says CW:DONE, 13 when two nudges in a row change nothing, "
        "10 when the nudges are used up, and 17 when this folder has no conversation."
    )
    parser.add_argument("--times", metavar="N", type=int, help="how many nudges at most (30)")
    parser.add_argument(
        "--every", metavar="SEC", type=float, help="how often to poll an agent that gives no events (5)"
    )
    parser.add_argument("--text", metavar="MSG", help="what to say to an idle agent, in place of cw's own nudge")
    add_start_flags(parser)
    file_flags = ("--report", "--journal-dir", "--state-file")
    add_overrides(
        parser,
        "--adapter",
        "--session",
        "--dry-run",
        "--auto-approve",
        "--no-work-window",
        "--until",
        "--sandbox",
        *file_flags,
    )


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.start.poke import TIMES, as_poke, prepare_poke

    _check_flags(args)
    project = project_of(args)
    request = as_poke(request_of(args), args.times or TIMES, args.every, args.text)
    run = prepare_poke(project, request, args.cwd)
    if run.loaded.is_dry_run:
        warn_before_dry_run(run, args)
        _show_dry_run(run)
        return 0
    return start(project, run.request, args, may_attach=True)


def _check_flags(args: argparse.Namespace) -> None:
    if args.times is not None and not 1 <= args.times <= MAX_TIMES:
        raise UsageProblem(f"--times should be from 1 to {MAX_TIMES}.")
    if args.every is not None and not MIN_EVERY <= args.every <= MAX_EVERY:
        raise UsageProblem(f"--every should be from {MIN_EVERY} to {MAX_EVERY} seconds.")
    if args.text is not None and not args.text.strip():
        raise UsageProblem("--text is empty. Give a message, or leave the flag out.")


def _show_dry_run(run: PreparedRun) -> None:
    from cw_tui.client.look.dry_run import next_nudge

    for agent in run.loaded.agents:
        nudge = asyncio.run(next_nudge(run.project, agent))
        if run.loaded.several:
            say(f"== {agent.name}")
        _show_nudge(nudge)
    say(NOTHING_SENT)


def _show_nudge(nudge: NextNudge) -> None:
    say(f"agent    {nudge.adapter}")
    if nudge.conversation:
        say(f"session  {nudge.conversation.session or 'a new one'}")
        say(f"channel  {nudge.conversation.channel}")
        say(f"state    {nudge.conversation.state}")
    lead = "The nudge would be:" if nudge.is_due else "No nudge is due now. Once the agent is idle, it would be:"
    say(f"\n{lead}\n\n{nudge.text}\n")
