"""`cw diff`."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from cw_tui.cli.flags import add_run_number, number, project_of, refuse_flags
from cw_tui.cli.output import say

if TYPE_CHECKING:
    from cw_tui.client.look.patches import Change

_NOTHING_LANDED = "No change has landed. `cw diff --task ID` shows a task's work so far."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "By default it shows the latest round while the agent is at work. "
        "Once the run has ended, or if that round changed nothing, it shows --all. "
        "In a pipe it prints a patch for `git apply`."
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("round", nargs="?", type=number, metavar="ROUND", help="one round's change")
    which.add_argument("--task", metavar="ID", help="a task's commit, or its kept work if it has not landed")
    which.add_argument("--all", action="store_true", help="the whole run's change")
    parser.add_argument("--name", metavar="AGENT", help="which of several agents")
    add_run_number(parser)


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.look.patches import patch_of

    is_for_people = sys.stdout.isatty()
    change = asyncio.run(_chosen_change(args))
    patch = asyncio.run(patch_of(change, with_binary_files=not is_for_people))
    if not patch:
        is_of_branch = not change.is_of_checkpoints and args.task is None and args.round is None
        print(_NOTHING_LANDED if is_of_branch else f"{change.subject} changed no file.", file=sys.stderr)
    elif is_for_people:
        say(f"{change.subject} changed:")
        say(patch.decode(errors="replace").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(patch)
    return 0


async def _chosen_change(args: argparse.Namespace) -> Change:
    from cw_tui.client.look.changes import default_change, round_change, run_change, task_change
    from cw_tui.engine.ownership import require_owner

    project = project_of(args)
    if args.task is not None or args.all:
        require_owner(project, "The diff of a task or of a whole run")
    if args.task is not None:
        refuse_flags(args, ["--name"], "does not go with --task. Leave it out")
        return await task_change(project, args.run, args.task)
    if args.all:
        return await run_change(project, args.run, args.name)
    if args.round is None:
        return await default_change(project, args.run, args.name)
    return await round_change(project, args.run, args.name, args.round)
