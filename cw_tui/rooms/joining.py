"""Taking a seat, and talking through it."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Callable
from typing import TypeVar

from adapters.errors import Problem, UsageProblem
from adapters.process.withheld import ACCOUNT_KEY, own_environment
from adapters.room.client import Admission, RoomClient, join_as_guest, join_with_account, room_of
from adapters.room.faults import Blocked, Closed, Passing
from adapters.room.invite import Invite, default_origin
from adapters.room.wire import is_secret
from cw_tui import __version__
from cw_tui.rooms.seats import NOT_PLACED, Seat, all_seats, as_listener, save_seat, token_of
from cw_tui.rooms.wakes import Wakes
from cw_tui.store.database import Store

T = TypeVar("T")

TRIES = 5
LONGEST_PAUSE = 60


def client_for(store: Store, seat: Seat) -> RoomClient:
    return RoomClient(seat.base, token_of(store.project, seat), seat.room_id)


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    """A few tries, for a command that somebody is waiting for. The call must be safe to repeat."""
    failures = itertools.count(1)
    while True:
        try:
            return await call()
        except Passing as fault:
            if (failed := next(failures)) == TRIES or (delay := fault.delay(failed)) > LONGEST_PAUSE:
                raise
            await asyncio.sleep(delay)


async def join(store: Store, invite: Invite, name: str, *, as_guest: bool, note: Callable[[str], None]) -> Seat:
    room_id = await patiently(lambda: room_of(invite))
    wanted = (invite.base, room_id, name.casefold())
    earlier = next(
        (seat for seat in all_seats(store) if (seat.base, seat.room_id, seat.name.casefold()) == wanted), None
    )
    if earlier and await _still_works(store, earlier):
        note("This project already has that seat, so no second one was taken.")
        return earlier
    with as_listener(earlier) if earlier else contextlib.nullcontext():
        admission = await _admitted(invite, room_id, name, None if as_guest else _account_key(invite, note))
        seat = Seat(admission.member_id, name, invite.base, room_id, admission.room_name)
        save_seat(store, seat, admission.token, earlier)
    if earlier:
        note(f"It replaces {earlier.id}, which no longer works, and goes on where that one stopped.")
    async with client_for(store, seat) as client:
        await patiently(lambda: place(client, Wakes(store, seat)))
    return seat


async def _admitted(invite: Invite, room_id: str, name: str, account_key: str | None) -> Admission:
    try:
        if account_key:
            return await join_with_account(invite, room_id, name, account_key, __version__)
        return await join_as_guest(invite, room_id, name)
    except Passing as fault:
        raise Problem(f"{fault} The join was not repeated, since each one takes a new seat.") from None
    except Blocked as fault:
        if account_key and fault.code == "invalid_credentials":
            raise Blocked(f"The invite or {ACCOUNT_KEY} was refused. Check both, or join with --guest.") from None
        raise


async def place(client: RoomClient, wakes: Wakes) -> None:
    """A new seat starts at the end of the log, or before a mention that was quicker."""
    if wakes.acked_through() == NOT_PLACED:
        end, mention = await client.last_sequence(), await client.first_mention(wakes.seat.id)
        wakes.skip_through(end if mention is None else min(end, mention - 1))
        await client.ack(wakes.acked_through())


def _account_key(invite: Invite, note: Callable[[str], None]) -> str | None:
    if not (key := own_environment().get(ACCOUNT_KEY, "").strip()):
        return None
    if invite.base != default_origin():
        note(f"Joining as a guest: {ACCOUNT_KEY} belongs to {default_origin()}, and is not sent to {invite.base}.")
        return None
    if not is_secret(key, "snk"):
        raise UsageProblem(f"{ACCOUNT_KEY} is not an account key (snk_ and 43 characters). Correct it, or use --guest.")
    return key


async def _still_works(store: Store, seat: Seat) -> bool:
    try:
        async with client_for(store, seat) as client:
            await patiently(client.room)
    except (Blocked, Closed):
        return False
    return True
