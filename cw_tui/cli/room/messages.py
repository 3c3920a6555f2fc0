"""Filtering and printing a Room's messages, for `cw room read` and the listeners."""

from __future__ import annotations

import argparse
import time

from adapters.errors import UsageProblem
from adapters.room.wire import LONGEST_SEARCH, Filters, Json, is_id, name_of, posted_at, sender_of
from adapters.text import one_line, plain
from cw_tui.cli.output import say


def filters_of(args: argparse.Namespace) -> Filters:
    if args.grep is not None and not _is_valid_search(args.grep):
        raise UsageProblem(f"--grep takes 1 to {LONGEST_SEARCH} characters on one line.")
    if args.from_instance is not None and not is_id("i", args.from_instance):
        raise UsageProblem("--from-instance takes an id such as i_Ab12Cd34Ef. `cw room whoami` lists the members'.")
    if args.from_agent not in (None, "default") and not is_id("a", args.from_agent):
        raise UsageProblem("--from-agent takes an id such as a_Ab12Cd34Ef, or default for senders without a tag.")
    return Filters(args.grep, args.from_instance, args.from_agent)


def show_messages(messages: list[Json]) -> None:
    for message in messages:
        when = time.strftime("%b %d %H:%M", time.localtime(posted_at(message)))
        heading = f"#{message['sequence']} {when} {name_of(message)} ({sender_of(message)}) {message['id']}"
        # Indented, so that no text can pass for another message's heading.
        body = [f"    {line}" for line in plain(message["content"]).splitlines()]
        say("\n".join([one_line(heading), *body]))


def _is_valid_search(text: str) -> bool:
    return 0 < len(text) <= LONGEST_SEARCH and text.isprintable()
