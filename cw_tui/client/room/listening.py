"""Listening on a seat, for `cw room wait` and `cw room watch`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import replace

from adapters.room.errors import RoomClosed
from adapters.room.wire import Json
from cw_tui.client.room.listener_setup import ListenerFlags, set_up_listener
from cw_tui.client.room.seating import open_seat
from cw_tui.client.room.termination import run_until_terminated
from cw_tui.rooms.handler import ListenerOptions, WakeHandler
from cw_tui.rooms.health import ListenerLog
from cw_tui.rooms.joining import client_for
from cw_tui.rooms.listener import RoomListener
from cw_tui.rooms.script_handlers import CommandHandler, PrintHandler
from cw_tui.rooms.seats import as_listener
from cw_tui.rooms.wakes import Wakes
from cw_tui.store.project import Project


def wait_for_wake(
    project: Project, flags: ListenerFlags, show: Callable[[Json], None], *, acks: bool, timeout: float | None
) -> bool:
    """True if one came. Raises `RoomClosed` if the Room is."""
    setup = set_up_listener(project, flags)
    options = setup.options
    if timeout is not None:
        options = replace(options, give_up_at=time.time() + timeout)
    with open_seat(project, flags.seat) as (store, seat), as_listener(seat):
        wakes = Wakes(store, seat)
        handler = PrintHandler(wakes, show, acks=acks)
        _listen(wakes, handler, options, setup.log_to(sys.stderr, default_level="warn"))
    return bool(handler.printed)


def run_for_each_wake(
    project: Project, flags: ListenerFlags, command: str, *, replies: bool, warn: Callable[[str], None]
) -> None:
    setup = set_up_listener(project, flags)
    with open_seat(project, flags.seat) as (store, seat), as_listener(seat):
        wakes = Wakes(store, seat)
        handler = CommandHandler(wakes, command, setup.options, replies=replies)
        listen_until_closed(wakes, handler, setup.options, setup.log_to(sys.stderr), warn)


def listen_until_closed(
    wakes: Wakes, handler: WakeHandler, options: ListenerOptions, log: ListenerLog, warn: Callable[[str], None]
) -> None:
    try:
        _listen(wakes, handler, options, log)
    except RoomClosed as error:
        warn(str(error))  # and exit 0, so that no service manager starts it again


def _listen(wakes: Wakes, handler: WakeHandler, options: ListenerOptions, log: ListenerLog) -> None:
    async def listen() -> None:
        async with client_for(wakes.store, wakes.seat) as client:
            await RoomListener(client, wakes, handler, options, log).run()

    run_until_terminated(listen())
