"""What the `cw room` subcommands share."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import signal
import sys
import time
from collections.abc import Callable, Coroutine, Iterator
from pathlib import Path
from typing import Any

from adapters.errors import Problem, UsageProblem
from adapters.room.wire import LONGEST_SEARCH, Filters, Json, is_id, name_of, posted_at, sender_of
from adapters.text import one_line, plain
from cw_tui.cli.common import project_of, say
from cw_tui.rooms.seats import NO_SEAT, Seat, all_seats, choose_seat
from cw_tui.store.database import Store


@contextlib.contextmanager
def seated_store(args: argparse.Namespace) -> Iterator[Store]:
    if not (store := Store.existing(project_of(args))):
        raise Problem(NO_SEAT)
    with store:
        yield store


@contextlib.contextmanager
def seat_of(
    args: argparse.Namespace, is_meant: Callable[[Store, Seat], bool] | None = None
) -> Iterator[tuple[Store, Seat]]:
    """The one that is named, else the only one that can be meant."""
    with seated_store(args) as store:
        meant = [seat for seat in all_seats(store) if is_meant(store, seat)] if is_meant and not args.seat else []
        yield store, meant[0] if len(meant) == 1 else choose_seat(store, args.seat)


def from_here(args: argparse.Namespace, name: str = ".") -> Path:
    return (Path(args.cwd or ".").expanduser() / Path(name).expanduser()).absolute()


def filters_of(args: argparse.Namespace) -> Filters:
    if args.grep is not None and not (0 < len(args.grep) <= LONGEST_SEARCH and args.grep.isprintable()):
        raise UsageProblem(f"--grep takes 1 to {LONGEST_SEARCH} characters on one line.")
    if args.from_instance is not None and not is_id("i", args.from_instance):
        raise UsageProblem("--from-instance takes an id such as i_Ab12Cd34Ef. `cw room whoami` lists the members'.")
    if args.from_agent not in (None, "default") and not is_id("a", args.from_agent):
        raise UsageProblem("--from-agent takes an id such as a_Ab12Cd34Ef, or default for senders without a tag.")
    return Filters(args.grep, args.from_instance, args.from_agent)


def show_messages(messages: list[Json]) -> None:
    for message in messages:
        at = time.strftime("%b %d %H:%M", time.localtime(posted_at(message)))
        heading = f"#{message['sequence']} {at} {name_of(message)} ({sender_of(message)}) {message['id']}"
        # Indented, so that no text can pass for another message's heading.
        say("\n    ".join([one_line(heading), *plain(message["content"]).splitlines()]))


def until_terminated(work: Coroutine[Any, Any, object]) -> None:
    """SIGTERM, which is how a service manager stops it, is a clean end."""

    async def guarded() -> None:
        task = asyncio.ensure_future(work)
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await task

    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(guarded())
