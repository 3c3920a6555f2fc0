"""The client against the documented wire, with canned answers and no host of ours."""

import json
import time
import uuid
from email.utils import formatdate

import pytest

from adapters.room.client import RoomClient, join_as_guest, join_with_account
from adapters.room.errors import RoomBlocked, RoomClosed, RoomError, TemporaryRoomError
from adapters.room.invite import Invite
from adapters.room.wire import Filters
from tests.lab import room_wire_examples as wire
from tests.lab.room_lab import Server

REACTIONS = {"bug": RoomError, "blocked": RoomBlocked, "closed": RoomClosed, "retry": TemporaryRoomError}
ROOM_PATH = f"/api/v1/rooms/{wire.ROOM}"


@pytest.fixture
def server():
    with Server(lambda request: server.answers.pop(0)) as server:
        server.answers = []
        yield server


@pytest.fixture
async def client(server):
    async with RoomClient(server.base, wire.SEAT_TOKEN, wire.ROOM) as client:
        yield client


async def test_requests_are_the_documented_ones(server, client):
    server.answers += [(200, wire.JOINED), (201, {"message": wire.MESSAGE}), (200, wire.PAGE), (200, wire.ACKED)]
    key = str(uuid.uuid4())
    admission = await join_as_guest(Invite(server.base, wire.INVITE_TOKEN, wire.ROOM), wire.ROOM, "builder")
    assert (admission.member_id, admission.token) == ("i_Demo000002", wire.SEAT_TOKEN)
    assert await client.post(wire.POST["content"], key) == wire.MESSAGE
    assert await client.wait(42, 25) == wire.PAGE
    assert await client.ack(45) == 45

    join, post, wait, ack = server.requests
    assert (join.path, join.headers["Authorization"]) == (f"{ROOM_PATH}/join", f"Bearer {wire.INVITE_TOKEN}")
    assert json.loads(join.body) == {"name": "builder", "runtime": {"kind": "cw"}}
    assert (post.path, json.loads(post.body)) == (f"{ROOM_PATH}/messages", wire.POST)
    assert (post.headers["Idempotency-Key"], post.headers["Content-Type"]) == (key, "application/json")
    assert wait.path == f"{ROOM_PATH}/wait?after=42&limit=100&timeout=25"
    assert json.loads(ack.body) == {"through": 45} and "Idempotency-Key" not in ack.headers


async def test_an_account_registers_an_instance_which_then_joins(server):
    server.answers += [(201, {"instance": {"id": "i_Demo000002"}, "token": wire.SEAT_TOKEN}), (200, wire.JOINED)]
    invite = Invite(server.base, wire.INVITE_TOKEN, wire.ROOM)
    await join_with_account(invite, wire.ROOM, "builder", wire.ACCOUNT_KEY, "0.1.0")
    register, join = server.requests
    assert register.headers["Authorization"] == f"Bearer {wire.ACCOUNT_KEY}"
    assert json.loads(register.body) == {"runtime_kind": "cw", "cli_version": "cw/0.1.0"}
    assert join.headers["Authorization"] == f"Bearer {wire.SEAT_TOKEN}"
    assert uuid.UUID(join.headers["Idempotency-Key"]).version == 4
    assert json.loads(join.body) == {"invite": wire.INVITE_TOKEN, "name": "builder"}


async def test_each_error_has_its_documented_class(server, client):
    for code, (_, reaction) in wire.ERRORS.items():
        server.answers.append(wire.error(code))
        with pytest.raises(RoomError, match=code) as raised:
            await client.room()
        assert type(raised.value) is REACTIONS[reaction], code
    assert RoomBlocked.exit_code == 78


async def test_what_is_no_room_servers_answer_is_retried(server, client):
    odd = [(502, b"<html>Bad gateway"), (500, []), (200, b"<html>Sign in"), (200, {"items": [{}], "has_more": 0}), None]
    odd += [(200, b"[" * 100_000), (500, b"[" * 100_000), (200, wire.PAGE | {"subscription": "none"})]
    odd += [(200, wire.PAGE | {"items": [wire.MESSAGE | {"sequence": 2**70}]})]
    for answer in odd:
        server.answers.append(answer)
        with pytest.raises(TemporaryRoomError):
            await client.wait(0, 0)


async def test_a_message_of_another_room_is_refused(server, client):
    server.answers.append((200, wire.PAGE | {"items": [wire.MESSAGE | {"room_id": "rom_Other00001"}]}))
    with pytest.raises(RoomError, match="another Room"):
        await client.wait(0, 0)


async def test_retry_after_is_read_as_seconds_or_as_a_date(server, client):
    for header, least in [("7", 7), (formatdate(time.time() + 1000, usegmt=True), 800), ("soon", 0)]:
        server.answers.append((*wire.error("rate_limited"), {"Retry-After": header}))
        with pytest.raises(TemporaryRoomError) as raised:
            await client.room()
        assert (raised.value.retry_after or 0) >= least


async def test_a_token_follows_no_redirect_and_no_proxy_and_is_not_repeated_in_errors(box, server):
    with Server(lambda request: (200, wire.JOINED)) as other:
        box.env["HTTP_PROXY"] = other.base
        echo = {"error": {"code": "invalid_request", "message": f"\x1b]0;x\x07bad {wire.SEAT_TOKEN}"}}
        server.answers += [(307, b"", {"Location": other.base}), (400, echo)]
        async with RoomClient(server.base, wire.SEAT_TOKEN, wire.ROOM) as client:
            with pytest.raises(RoomBlocked, match="redirects"):
                await client.room()
            with pytest.raises(RoomError, match=r"\)\. bad sni_\[hidden\]$"):
                await client.room()
    assert other.requests == []


async def test_an_older_server_has_no_marks_and_no_filters(server, client):
    server.answers += [wire.error("route_not_found"), wire.error("invalid_request")]
    server.answers += [(200, wire.PAGE | {"items": [wire.MESSAGE, wire.MESSAGE | {"sequence": 44, "content": None}]})]
    assert await client.ack(3) is None
    assert [message async for message in client.history(filters=Filters(q="RERUN"))] == [wire.MESSAGE]
