"""`cw room join`, `whoami`, `say`, `read` and `forget`."""

from __future__ import annotations

import argparse
import json
import os
import sys
import uuid
from dataclasses import asdict

from adapters.errors import UsageProblem
from adapters.room import wire
from adapters.room.wire import Json
from adapters.text import one_line
from cw_tui.cli import output
from cw_tui.cli.flags import project_of
from cw_tui.cli.room.messages import filters_of, show_messages
from cw_tui.client.room import membership
from cw_tui.rooms.outbox import fits
from cw_tui.rooms.seats import Seat


def join(args: argparse.Namespace) -> int:
    invite = _words_or_stdin(args.invite, "invite")
    seat = membership.join_room(project_of(args), invite, args.name, as_guest=args.guest, warn=output.warn)
    output.say(json.dumps(_as_json(seat)) if args.json else f"Joined {_describe(seat)}")
    return 0


def whoami(args: argparse.Namespace) -> int:
    seat, answer = membership.describe_seat(project_of(args), args.seat)
    if args.json:
        print(json.dumps(answer | _as_json(seat)))
        return 0
    output.say(f"In {_describe(seat)} The Room is {one_line(answer['room']['state'])}.")
    for member in answer.get("memberships", []):
        output.say(_member_line(member))
    return 0


def say(args: argparse.Namespace) -> int:
    text = _words_or_stdin(args.text, "message")
    key = str(uuid.uuid4()) if args.key is None else args.key
    if not text:
        raise UsageProblem("The message is empty. Write it as an argument, or on stdin.")
    if args.reply_to is not None and not wire.is_id("msg", args.reply_to):
        raise UsageProblem("--reply-to takes an id such as msg_Ab12Cd34Ef. `cw room read` prints them.")
    if not wire.UUID4.fullmatch(key):
        raise UsageProblem(f"--key takes a version 4 UUID, such as {uuid.uuid4()}.")
    message = membership.post_message(project_of(args), args.seat, text, key, args.reply_to)
    if args.json:
        print(json.dumps({"message": message}))
    else:
        output.confirm(f"Posted #{message['sequence']} ({message['id']}).")
    return 0


def read(args: argparse.Namespace) -> int:
    messages = membership.read_messages(
        project_of(args), args.seat, filters_of(args), after=args.after, before=args.before, limit=args.limit
    )
    if args.json:
        print(json.dumps({"items": messages}))
    else:
        show_messages(messages)
    return 0


def forget(args: argparse.Namespace) -> int:
    seat = membership.forget(project_of(args), args.seat)
    output.confirm(f"Forgot the seat {seat.name} ({seat.id}). The Room still lists it.")
    return 0


def _as_json(seat: Seat) -> Json:
    fields = asdict(seat)
    member_id = fields.pop("id")
    return {"member_id": member_id, **fields}


def _describe(seat: Seat) -> str:
    return f"{one_line(seat.room_name)} ({seat.room_id} at {seat.base}) as {seat.name} ({seat.id})."


def _member_line(member: Json) -> str:
    state = member.get("state")
    if state == "active":
        state = member.get("presence")
    return f"  {member['member_id']}  {one_line(str(state)):<8} {one_line(member.get('name') or '')}"


def _words_or_stdin(words: list[str], what: str) -> str:
    if words in ([], ["-"]):
        if sys.stdin.isatty():
            print(f"Paste the {what}, then press Enter and Ctrl+D.", file=sys.stderr)
        data = sys.stdin.buffer.read(wire.BODY_BYTES + 1)
    else:
        data = os.fsencode(" ".join(words))
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()
    if len(data) > wire.BODY_BYTES or not fits(text):
        limits = f"{wire.CONTENT_BYTES:,} bytes, or {wire.BODY_BYTES:,} as JSON"
        raise UsageProblem(f"The {what} is over the limit of {limits}. Shorten it.")
    return text
