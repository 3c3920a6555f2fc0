"""`cw room join`, `whoami`, `say`, `read` and `forget`."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import sys
import uuid
from dataclasses import asdict

from adapters.errors import UsageProblem
from adapters.room import wire
from adapters.room.faults import Passing
from adapters.room.invite import parse_invite
from adapters.room.wire import Json
from adapters.text import one_line
from cw_tui.cli import common
from cw_tui.cli.room_common import filters_of, seat_of, show_messages
from cw_tui.rooms import joining
from cw_tui.rooms.joining import client_for, patiently
from cw_tui.rooms.outbox import fits
from cw_tui.rooms.seats import Seat, forget_seat
from cw_tui.store.database import Store


def join(args: argparse.Namespace) -> int:
    invite = parse_invite(_words_or_stdin(args.invite, "invite"))
    with Store(common.project_of(args)) as store:
        seat = asyncio.run(joining.join(store, invite, args.name, as_guest=args.guest, note=common.warn))
    common.say(json.dumps(_identity(seat)) if args.json else f"Joined {_introduction(seat)}")
    return 0


def whoami(args: argparse.Namespace) -> int:
    async def ask(store: Store, seat: Seat) -> Json:
        async with client_for(store, seat) as client:
            return await patiently(client.whoami) | await patiently(client.room)

    with seat_of(args) as (store, seat):
        answer = asyncio.run(ask(store, seat))
    if args.json:
        print(json.dumps(answer | _identity(seat)))
        return 0
    common.say(f"In {_introduction(seat)} The Room is {one_line(answer['room']['state'])}.")
    for member in answer.get("memberships", []):
        state = member.get("presence") if member.get("state") == "active" else member.get("state")
        common.say(f"  {member['member_id']}  {one_line(str(state)):<8} {one_line(member.get('name') or '')}")
    return 0


def say(args: argparse.Namespace) -> int:
    text, key = _words_or_stdin(args.text, "message"), str(uuid.uuid4()) if args.key is None else args.key
    if not text:
        raise UsageProblem("The message is empty. Write it as an argument, or on stdin.")
    if args.reply_to is not None and not wire.is_id("msg", args.reply_to):
        raise UsageProblem("--reply-to takes an id such as msg_Ab12Cd34Ef. `cw room read` prints them.")
    if not wire.UUID4.fullmatch(key):
        raise UsageProblem(f"--key takes a version 4 UUID, such as {uuid.uuid4()}.")

    async def post(store: Store, seat: Seat) -> Json:
        async with client_for(store, seat) as client:
            return await patiently(lambda: client.post(text, key, args.reply_to))

    with seat_of(args) as (store, seat):
        try:
            message = asyncio.run(post(store, seat))
        except Passing as fault:
            raise Passing(f"{fault} It may have been posted: with --key {key} a repeat posts it only once.") from None
    if args.json:
        print(json.dumps({"message": message}))
    else:
        common.confirm(f"Posted #{message['sequence']} ({message['id']}).")
    return 0


def read(args: argparse.Namespace) -> int:
    filters = filters_of(args)

    async def collect(store: Store, seat: Seat) -> list[Json]:
        found = []
        async with client_for(store, seat) as client:
            bounds = {"after": args.after or 0, "before": args.before, "newest_first": args.after is None}
            async for message in client.history(**bounds, filters=filters):
                found.append(message)
                if len(found) == args.limit:
                    break
        return sorted(found, key=lambda message: message["sequence"])

    with seat_of(args) as (store, seat):
        messages = asyncio.run(patiently(lambda: collect(store, seat)))
    if args.json:
        print(json.dumps({"items": messages}))
    else:
        show_messages(messages)
    return 0


def forget(args: argparse.Namespace) -> int:
    with seat_of(args) as (store, seat):
        forget_seat(store, seat)
    common.confirm(f"Forgot the seat {seat.name} ({seat.id}). The Room still lists it.")
    return 0


def _identity(seat: Seat) -> Json:
    return {"member_id": seat.id, **{name: value for name, value in asdict(seat).items() if name != "id"}}


def _introduction(seat: Seat) -> str:
    return f"{one_line(seat.room_name)} ({seat.room_id} at {seat.base}) as {seat.name} ({seat.id})."


def _words_or_stdin(words: list[str], what: str) -> str:
    given = os.fsencode(" ".join(words))
    if words in ([], ["-"]):
        if sys.stdin.isatty():
            print(f"Paste the {what}, then press Enter and Ctrl+D.", file=sys.stderr)
        given = sys.stdin.buffer.read(wire.BODY_BYTES + 1)
    text = given.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()
    if len(given) > wire.BODY_BYTES or not fits(text):
        limits = f"{wire.CONTENT_BYTES:,} bytes, or {wire.BODY_BYTES:,} as JSON"
        raise UsageProblem(f"The {what} is over the limit of {limits}. Shorten it.")
    return text
