"""Taking a seat, and talking through it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from adapters.errors import Problem, UsageProblem
from adapters.process.withheld import ACCOUNT_KEY, own_environment
from adapters.room.client import Membership, RoomClient, join_as_guest, join_with_account, room_of
from adapters.room.errors import RoomBlocked, RoomClosed, TemporaryRoomError
from adapters.room.invite import Invite, default_origin
from adapters.room.wire import is_secret
from cw_tui import __version__
from cw_tui.rooms.retrying import with_retries
from cw_tui.rooms.seats import NO_POSITION, Seat, all_seats, as_listener, save_seat, token_of
from cw_tui.rooms.wakes import Wakes
from cw_tui.store.database import Store


def client_for(store: Store, seat: Seat) -> RoomClient:
    return RoomClient(seat.base, token_of(store.project, seat), seat.room_id)


async def join(store: Store, invite: Invite, name: str, *, as_guest: bool, note: Callable[[str], None]) -> Seat:
    room_id = await with_retries(lambda: room_of(invite))
    earlier = _find_seat(store, invite.base, room_id, name)
    if earlier and await _still_works(store, earlier):
        note("This project already has that seat, so no second one was taken.")
        return earlier
    with as_listener(earlier) if earlier else contextlib.nullcontext():
        account_key = None if as_guest else _account_key(invite, note)
        membership = await _take_seat(invite, room_id, name, account_key)
        seat = Seat(membership.member_id, name, invite.base, room_id, membership.room_name)
        save_seat(store, seat, membership.token, earlier)
    if earlier:
        note(f"It replaces {earlier.id}, which no longer works, and continues where that one stopped.")
    async with client_for(store, seat) as client:
        await with_retries(lambda: set_start_position(client, Wakes(store, seat)))
    return seat


def _find_seat(store: Store, base: str, room_id: str, name: str) -> Seat | None:
    for seat in all_seats(store):
        if seat.base == base and seat.room_id == room_id and seat.name.casefold() == name.casefold():
            return seat
    return None


async def _take_seat(invite: Invite, room_id: str, name: str, account_key: str | None) -> Membership:
    try:
        if account_key:
            return await join_with_account(invite, room_id, name, account_key, __version__)
        return await join_as_guest(invite, room_id, name)
    except TemporaryRoomError as error:
        raise Problem(f"{error} The join was not repeated, since each one takes a new seat.") from None
    except RoomBlocked as error:
        if account_key and error.code == "invalid_credentials":
            raise RoomBlocked(f"The invite or {ACCOUNT_KEY} was refused. Check both, or join with --guest.") from None
        raise


async def set_start_position(client: RoomClient, wakes: Wakes) -> None:
    """A new seat starts at the end of the log, or before a mention that came while it was joining."""
    if wakes.acked_through() != NO_POSITION:
        return
    start = await client.last_sequence()
    first_mention = await client.first_mention(wakes.seat.id)
    if first_mention is not None:
        start = min(start, first_mention - 1)
    wakes.skip_through(start)
    await client.ack(wakes.acked_through())


def _account_key(invite: Invite, note: Callable[[str], None]) -> str | None:
    key = own_environment().get(ACCOUNT_KEY, "").strip()
    if not key:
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
            await with_retries(client.room)
    except (RoomBlocked, RoomClosed):
        return False
    return True
