"""The local host against the documented wire, through plain HTTP."""

import contextlib
import re
import sqlite3
import stat
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.lab import room_wire_examples as wire
from tests.lab.room_lab import Member, call


def has_shape(given, example):
    if not isinstance(example, dict):
        return type(given) is type(example)
    return all(key in given and has_shape(given[key], value) for key, value in example.items())


def sequences(page):
    return [message["sequence"] for message in page.json["items"]]


def account_seat(host):
    body = {"runtime_kind": "codex", "cli_version": "cw/0.1.0"}
    registered = call(host.port, "POST", "/instances", host.admin("--account-key"), body).json
    member = Member(host, registered["instance"]["id"], registered["token"])
    assert member("POST", "/join", {"name": "reviewer"}, Idempotency_Key=str(uuid.uuid4())).status == 200
    return member


def test_a_conversation_has_the_documented_shapes(host):
    assert call(host.port, "GET", "").json.keys() == {"service", "protocol_version", "capabilities", "limits"}
    body = {"name": "builder", "runtime": {"kind": "claude-code"}}
    joined = call(host.port, "POST", f"/rooms/{host.room}/join", host.invite_token, body)
    assert joined.status == 200
    assert has_shape(joined.json, wire.JOINED)
    assert re.fullmatch(r"sni_[\w-]{43}", joined.json["member_token"])
    builder = Member(host, joined.json["membership"]["member_id"], joined.json["member_token"])
    reviewer = account_seat(host)

    posted = reviewer("POST", "/messages", wire.POST, Idempotency_Key=str(uuid.uuid4()))
    message = posted.json["message"]
    assert posted.status == 201
    assert has_shape(message, wire.MESSAGE) and message.keys() == wire.MESSAGE.keys()
    assert message["sender"] == {"member_id": reviewer.id, "kind": "instance", "name": "reviewer"}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", message["created_at"])
    assert (message["sequence"], message["mentions"]) == (1, [builder.id])
    assert builder("GET", "/messages").json == {"items": [message], "next_cursor": "1", "has_more": False}
    assert has_shape(builder("POST", "/ack", {"through": 1}).json, wire.ACKED)

    me = call(host.port, "GET", "/instances/current", builder.token).json
    assert (me["agent"], me["instance"]["id"], me["instance"]["display_name"]) == (None, builder.id, "builder")
    members = builder("GET", "").json["memberships"]
    assert [(m["name"], m["runtime_kind"], m["presence"]) for m in members] == [
        ("builder", "claude-code", "online"),
        ("reviewer", "codex", "online"),
    ]
    assert call(host.port, "GET", "/invites/current", host.invite_token).json["invite"]["uses"] == 1


def test_it_refuses_what_the_error_table_refuses(host, alice):
    room, key, reviewer = f"/rooms/{host.room}", {"Idempotency-Key": str(uuid.uuid4())}, account_seat(host)
    elsewhere = call(host.port, "POST", "/rooms", reviewer.token, {"name": "other"}, key).json["room"]["id"]
    hello, owner = {"content": "hello"}, host.admin("--account-key")

    def post(body, headers=None, token=alice.token):
        return ("POST", f"{room}/messages", token, body, headers)

    def get(path):
        return ("GET", f"{room}/{path}", alice.token)

    def join(body, token=host.invite_token):
        return ("POST", f"{room}/join", token, body)

    refused = {
        "invalid_json": [post(b"{"), post(b"\xff"), post(b"[" * 60_000)],
        "invalid_request": [
            *map(get, ["messages?nope=1", "messages?limit=0", "messages?limit=101", "messages?timeout=1"]),
            *map(get, ["messages?after=1&before=3", "messages?after=1&order=desc", "messages?before=3&order=asc"]),
            *map(get, ["wait?timeout=26", "wait?timeout=0.5", "wait?before=3", "messages?q=", "messages?q=a%0Ab"]),
        ],
        "invalid_id": [("GET", "/rooms/rom_short", alice.token)],
        "invalid_cursor": [get("messages?after=-1"), get("wait?after=x"), get(f"messages?after={10**30}")],
        "missing_idempotency_key": [post(hello, token=reviewer.token)],
        "invalid_idempotency_key": [post(hello, {"Idempotency-Key": str(uuid.uuid5(uuid.NAMESPACE_DNS, "v5"))})],
        "idempotency_not_supported": [("POST", f"{room}/ack", alice.token, {"through": 0}, key)],
        "authentication_required": [("GET", room)],
        "invalid_credentials": [
            *(("GET", room, token) for token in (wire.SEAT_TOKEN, host.invite_token, owner)),
            join({"name": "x"}, wire.INVITE_TOKEN),
            ("POST", f"/rooms/{elsewhere}/join", host.invite_token, {"name": "x"}),
            *(("POST", f"{room}/close", token) for token in (alice.token, wire.ACCOUNT_KEY)),
        ],
        "room_membership_required": [("GET", f"/rooms/{elsewhere}/messages", alice.token)],
        "room_not_found": [("GET", f"/rooms/{wire.ROOM}", alice.token)],
        "route_not_found": [get("nothing")],
        "method_not_allowed": [("DELETE", f"{room}/messages", alice.token)],
        "request_too_large": [post({"content": "x" * 65_536})],
        "unsupported_media_type": [post(hello, {"Content-Type": "text/plain"})],
        "validation_failed": [
            *map(post, [{}, [], {"content": " \n"}, {"content": 1}, {"content": "é" * 16_385}, hello | {"extra": 1}]),
            post(b'{"content": "\\ud800"}'),
            *map(join, [{}, {"name": "x" * 65}, {"name": "x", "runtime": {"kind": "human"}}]),
            *(("POST", f"{room}/ack", alice.token, {"through": n}) for n in (-1, "1", 1.5, True)),
            ("PUT", f"{room}/subscription", alice.token, {"push_url": "ftp://127.0.0.1:1/"}),
        ],
        "reply_target_invalid": [post(hello | {"reply_to_message_id": wire.MESSAGE["id"]})],
        "cli_upgrade_required": [("POST", "/instances", owner, {"runtime_kind": "cw", "cli_version": "0.1.2"})],
    }
    for code, requests in refused.items():
        for request in requests:
            answer = call(host.port, *request)
            assert has_shape(answer.json, wire.error(code)[1]), request
            assert (answer.status, answer.code) == (wire.ERRORS[code][0], code), request
    assert alice.log() == []
    assert alice.say("é" * 16_384)["sequence"] == 1


def test_a_key_posts_once_also_after_a_crash_and_after_closing(host, alice):
    key, bob = str(uuid.uuid4()), host.guest("bob")
    assert alice("POST", "/messages", {"content": "x", "reply_to_message_id": "no"}, Idempotency_Key=key).status == 422
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: alice("POST", "/messages", wire.POST, Idempotency_Key=key), range(4)))
    assert alice.log() == [answers[0].json["message"]]
    without_null = alice("POST", "/messages", {"content": wire.POST["content"]}, Idempotency_Key=key)
    assert (without_null.status, without_null.code) == (409, "idempotency_conflict")
    assert bob("POST", "/messages", wire.POST, Idempotency_Key=key).json["message"]["sequence"] == 2

    invite = host.invite
    host.kill()
    host.start()
    assert host.invite == invite
    host.admin("--close")
    again = alice("POST", "/messages", wire.POST, Idempotency_Key=key.upper())
    assert (again.status, again.json, again.headers["Idempotency-Replayed"]) == (201, answers[0].json, "true")


def test_closing_shows_only_in_the_rooms_state(host, alice):
    alice.say("one")
    owner = host.admin("--account-key")
    assert call(host.port, "POST", f"/rooms/{host.room}/close", owner).json["room"]["state"] == "closed"
    assert alice("POST", "/messages", wire.POST).code == alice("POST", "/invites").code == "room_closed"
    assert call(host.port, "POST", f"/rooms/{host.room}/join", host.invite_token, {"name": "x"}).code == "room_closed"
    assert sequences(alice("GET", "/wait")) == sequences(alice("GET", "/messages")) == [1]
    assert alice("POST", "/ack", {"through": 1}).status == 200
    host.admin("--reopen")
    assert alice.say("two")["sequence"] == 2


def test_pages_filters_and_marks(host, alice):
    bob = host.guest("Bob")
    for text in ("one", "mail@BOB, hi", "@bobby @bob-2 @bob_ @bobé @all", f"@{bob.id} TWO"):
        alice.say(text)
    bob.say("@bob two")
    first = bob("GET", "/messages?limit=2")
    assert (sequences(first), first.json["next_cursor"], first.json["has_more"]) == ([1, 2], "2", True)
    assert sequences(bob("GET", "/messages?before=3")) == [2, 1]
    assert sequences(bob("GET", "/messages?order=desc&limit=1")) == [5]
    assert sequences(bob("GET", f"/messages?mentions={bob.id}")) == [2, 4]
    assert sequences(bob("GET", f"/messages?q=two&sender_instance_id={alice.id}&sender_agent_id=default")) == [4]
    assert bob("GET", "/wait?after=5&timeout=0").json == {"items": [], "next_cursor": "5", "has_more": False}

    def marks(answer):
        return answer.json["subscription"]["delivered_through"], answer.json["subscription"]["acked_through"]

    assert marks(bob("GET", "/subscription")) == (0, 0)
    assert marks(bob("GET", "/wait?limit=2")) == (2, 0)
    assert marks(bob("POST", "/ack", {"through": 3})) == marks(bob("POST", "/ack", {"through": 1})) == (3, 3)
    assert sequences(bob("GET", "/wait")) == [4, 5]
    assert marks(bob("POST", "/ack", {"through": 99})) == (5, 5)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(bob, "GET", "/wait?q=six")
        alice.say("not this")
        alice.say("six")
        assert sequences(waiting.result()) == [7]


def test_the_owner_administers_a_running_host(box, host, alice):
    bob = host.guest("bob")
    assert "being hosted already" in box.cw("room", "host", "--data", host.data, expect=1).stderr
    assert "Cannot listen on port" in box.cw("room", "host", "--port", host.port, expect=1).stderr
    assert "No Room has been hosted" in box.cw("room", "host", "--invite", expect=1).stderr
    host.admin("--remove", bob.id)
    assert bob("GET", "/messages").code == "room_membership_required"
    assert alice.say("@bob")["mentions"] == []
    assert host.admin("--new-invite") != host.invite
    assert call(host.port, "GET", "/invites/current", host.invite_token).status == 410
    for file in host.data.glob("host.db*"):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert alice.token.encode() not in file.read_bytes()

    host.kill()
    assert 'is called "release"' in box.cw("room", "host", "--data", host.data, "--name", "other", expect=2).stderr
    with contextlib.closing(sqlite3.connect(host.data / "host.db")) as db:
        db.execute("PRAGMA user_version = 2")
    assert "newer cw" in box.cw("room", "host", "--data", host.data, expect=1).stderr


def test_a_web_page_cannot_reach_the_host(alice):
    for headers in ({"Host": "rebound.example:80"}, {"Origin": "https://example.org"}, {"Origin": "null"}):
        refused = alice("POST", "/messages", {"content": "Hello."}, **headers)
        assert (refused.status, refused.code) == (403, "forbidden")
    assert alice("GET", "/messages", Host="localhost:2222").json["items"] == []
