"""Joining a Room, posting and reading there, and forgetting a seat."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from adapters.room.errors import TemporaryRoomError
from adapters.room.invite import parse_invite
from adapters.room.wire import Filters, Json
from cw_tui.client.room.seating import open_seat
from cw_tui.rooms import joining
from cw_tui.rooms.joining import client_for
from cw_tui.rooms.retrying import with_retries
from cw_tui.rooms.seats import Seat, forget_seat
from cw_tui.store.database import Store
from cw_tui.store.project import Project


def join_room(project: Project, invite_text: str, name: str, *, as_guest: bool, warn: Callable[[str], None]) -> Seat:
    invite = parse_invite(invite_text)
    with Store(project) as store:
        return asyncio.run(joining.join(store, invite, name, as_guest=as_guest, note=warn))


def forget(project: Project, seat_name: str | None) -> Seat:
    with open_seat(project, seat_name) as (store, seat):
        forget_seat(store, seat)
    return seat


def describe_seat(project: Project, seat_name: str | None) -> tuple[Seat, Json]:
    """With what the Room says about the seat, itself and its members."""

    async def ask(store: Store, seat: Seat) -> Json:
        async with client_for(store, seat) as client:
            identity = await with_retries(client.whoami)
            room = await with_retries(client.room)
        return identity | room

    with open_seat(project, seat_name) as (store, seat):
        return seat, asyncio.run(ask(store, seat))


def post_message(project: Project, seat_name: str | None, text: str, key: str, reply_to: str | None) -> Json:
    async def post(store: Store, seat: Seat) -> Json:
        async with client_for(store, seat) as client:
            return await with_retries(lambda: client.post(text, key, reply_to))

    with open_seat(project, seat_name) as (store, seat):
        try:
            return asyncio.run(post(store, seat))
        except TemporaryRoomError as error:
            raise TemporaryRoomError(
                f"{error} It may have been posted: with --key {key} a repeat posts it only once."
            ) from None


def read_messages(
    project: Project, seat_name: str | None, filters: Filters, *, after: int | None, before: int | None, limit: int
) -> list[Json]:
    """In the Room's order. `limit` keeps the newest, or the oldest if `after` is given; 0 keeps all."""

    async def collect(store: Store, seat: Seat) -> list[Json]:
        messages = []
        async with client_for(store, seat) as client:
            history = client.history(after=after or 0, before=before, newest_first=after is None, filters=filters)
            async for message in history:
                messages.append(message)
                if len(messages) == limit:
                    break
        return sorted(messages, key=lambda message: message["sequence"])

    with open_seat(project, seat_name) as (store, seat):
        return asyncio.run(with_retries(lambda: collect(store, seat)))
