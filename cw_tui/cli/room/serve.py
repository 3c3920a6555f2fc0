"""`cw room serve`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from adapters.room.errors import RoomBlocked
from adapters.text import one_line
from cw_tui.cli.flags import project_of
from cw_tui.cli.output import in_terminal, say, warn
from cw_tui.cli.room.listen import listener_flags
from cw_tui.client.room.mention_server import ServeFlags, serve_in_background, serve_in_foreground
from cw_tui.config.secrets import mask_without_project
from cw_tui.rooms.binding import Offer
from cw_tui.store.project import Project
from cw_tui.store.rooms import Binding

TITLE_LIMIT = 40


def serve(args: argparse.Namespace) -> int:
    project = project_of(args)
    flags = serve_flags(args)
    if in_terminal() and not args.headless:
        _serve_with_panel(project, flags)
    else:
        serve_in_foreground(project, flags, ask_which_conversation, warn)
    return 0


def serve_flags(args: argparse.Namespace) -> ServeFlags:
    return ServeFlags(
        listener=listener_flags(args),
        agent=args.name,
        adapter=args.adapter,
        session=args.session,
        allow_anyone=args.allow_anyone,
        prompt=args.prompt,
    )


def ask_which_conversation(offers: Sequence[Offer]) -> Binding | None:
    """None is a new one. With nobody to answer, it raises `RoomBlocked`."""
    choices: dict[str, Binding | None] = {"new": None}
    lines = ["The whole Room reads the answers, which can draw on all that a conversation holds. In use here:"]
    for number, (binding, title) in enumerate(offers, 1):
        choices[str(number)] = binding
        short_title = one_line(mask_without_project(title), TITLE_LIMIT)
        lines.append(f"  {number}  {binding.adapter}  {binding.session}  {short_title}")
    listing = "\n".join(lines)
    if in_terminal():
        say(listing)
        print('Which one answers the Room? Type its number, or "new": ', end="", flush=True)
        while line := sys.stdin.readline():
            answer = line.strip().lower()
            if answer in choices:
                return choices[answer]
            print(f'Type a number from 1 to {len(offers)}, or "new": ', end="", flush=True)
    raise RoomBlocked(f"{listing}\nName one with --session ID, or take --session new.")


def _serve_with_panel(project: Project, flags: ServeFlags) -> None:
    listener = serve_in_background(project, flags, ask_which_conversation, sys.argv[1:])
    notices = []
    if listener.was_already_running:
        notices.append("The listener was already running, with the flags that it started with.")

    from cw_tui.tui.app import open_panel

    open_panel(project, notices)
    if listener.is_running():
        say("The listener keeps running. `cw room status` shows it, and `cw room stop` ends it.")
