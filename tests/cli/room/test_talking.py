"""`cw room join`, `whoami`, `say`, `read`, `wait` and `ack`."""

import json
import os
import signal
import stat
import uuid

from tests.lab import room_wire_examples as wire
from tests.lab.room_lab import contents, seat_status


def test_join_say_and_read(box, host, alice):
    assert "cw room join" in box.cw("room", "say", "hi", expect=1).stderr
    alice.say("before your time\n#9 Jan 01 00:00 owner \x1b[2Jforged")
    assert "Joined release" in box.cw("room", "join", host.invite, "--name", "builder", expect=0).stdout
    assert "no second one" in box.cw("room", "join", *host.invite.split(), "--name", "Builder", expect=0).stderr
    assert f"{alice.id}  online   alice" in box.cw("room", "whoami", expect=0).stdout

    key, long = uuid.uuid4(), "汉" * 10_000
    for _ in range(2):
        box.cw("room", "say", "--key", key, "--reply-to", alice.log()[0]["id"], stdin=f"\ufeff{long}\r\n", expect=0)
    assert [m["content"] for m in alice.log()[1:]] == [long]
    assert "limit" in box.cw("room", "say", stdin=long * 2, expect=2).stderr

    shown = box.cw("room", "read", "--before", "2", expect=0).stdout
    assert shown.splitlines()[1:] == ["    before your time", "    #9 Jan 01 00:00 owner forged"]
    for number in range(110):
        alice.say(f"note {number}")

    def read(*flags):
        return [m["sequence"] for m in json.loads(box.cw("room", "read", "--json", *flags).stdout)["items"]]

    assert read("--limit", "2") == [111, 112]
    assert read("--after", "0", "--limit", "0") == read("--limit", "0") == list(range(1, 113))
    assert read("--grep", "NOTE 10", "--from-instance", alice.id, "--after", "0", "--limit", "2") == [13, 103]
    assert seat_status(box)["acked_through"] == 1


def test_a_token_is_in_one_owner_only_file(box, host, builder):
    said = [box.cw("room", *words).stdout for words in (["whoami", "--json"], ["status", "--json"])]
    files = [f for f in box.root.rglob("*") if f.is_file() and builder.token.encode() in f.read_bytes()]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600]
    assert builder.id in said[0] and builder.token not in "".join(said)
    box.cw("room", "forget", expect=0)
    assert not files[0].exists()


def test_the_account_key_goes_to_its_own_origin_alone(box, host, proxy, alice):
    key, invite = host.admin("--account-key"), host.invite.replace(f":{host.port}", f":{proxy.port}")
    env = {"SHAREDNET_API_KEY": key}
    assert "is not sent to" in box.cw("room", "join", invite, "--name", "one", env=env, expect=0).stderr
    assert key not in str(proxy.requests)
    link = f"{proxy.base}/join/{host.invite_token}"
    box.cw("room", "join", link, "--name", "two", env=env | {"SHAREDNET_BASE_URL": proxy.base}, expect=0)
    assert "--seat: one" in box.cw("room", "say", "hi", expect=2).stderr
    box.cw("room", "say", "hi", "--seat", "two", expect=0)
    assert [member["kind"] for member in alice("GET", "").json["memberships"]] == ["guest", "guest", "instance"]


def test_a_lost_answer_repeats_a_post_but_never_a_join(box, host, proxy, alice, builder):
    proxy.at("POST messages", proxy.lose_answer)
    box.cw("room", "say", "once", expect=0)
    assert builder.said() == ["once"]
    proxy.at("POST join", proxy.lose_answer)
    invite = host.invite.replace(f":{host.port}", f":{proxy.port}")
    assert "not repeated" in box.cw("room", "join", invite, "--name", "second", expect=1).stderr
    assert len(alice("GET", "").json["memberships"]) == 3


def test_a_mention_in_the_moment_of_joining_is_not_skipped(box, host, proxy, alice):
    alice.say("old news")
    proxy.at("GET messages", lambda request: alice.say("@builder quick") and proxy.forward(request))
    host.join_with_cw("builder", proxy.port)
    assert contents(json.loads(box.cw("room", "wait", expect=0).stdout)) == ["@builder quick"]


def test_a_wake_comes_back_unchanged_until_it_is_acked(box, alice, builder):
    assert box.cw("room", "wait", "--timeout", "0", expect=3).stdout == ""
    alice.say("one")
    first = json.loads(box.cw("room", "wait", "--ack", "manual", expect=0).stdout)
    alice.say("two")
    assert json.loads(box.cw("room", "wait", "--ack", "manual", expect=0).stdout) == first
    assert builder.acked() == 0
    assert "ends at #2" in box.cw("room", "ack", "7", expect=2).stderr
    box.cw("room", "ack", first["wake_id"], expect=0)
    assert builder.acked() == 1
    assert contents(json.loads(box.cw("room", "wait", expect=0).stdout)) == ["two"]
    assert builder.acked() == 2


def test_an_ack_by_somebody_else_blocks_in_place_of_skipping(box, alice, builder):
    alice.say("one")
    builder("POST", "/ack", {"through": 1})
    assert "cw room ack 1" in box.cw("room", "wait", expect=78).stderr
    box.cw("room", "ack", "1", expect=0)
    box.cw("room", "wait", "--timeout", "0", expect=3)


def test_an_older_server_keeps_no_marks_and_lists_no_mentions(box, proxy, alice, builder):
    def older(request):
        if request.to("POST ack") or request.to("GET subscription"):
            return wire.error("route_not_found")
        status, body = proxy.forward(request)
        for message in body.get("items", []):
            del message["mentions"]
        return status, body

    proxy.rule = older
    for text in ("@BUILDER one", "@builder two"):
        alice.say(text)
        assert contents(json.loads(box.cw("room", "wait", "--on", "mention", expect=0).stdout)) == [text]


def test_words_that_are_not_utf8_are_refused(box, builder):
    word = os.fsdecode(b"caf\xe9")
    for words in (["say", word], ["wait", "--on", f"check {word}"], ["retry", word], ["ack", word]):
        assert "not valid UTF-8" in box.cw("room", *words, expect=2).stderr


def test_a_wait_with_a_timeout_gives_up_on_a_host_that_hangs(box, host, builder):
    host.process.send_signal(signal.SIGSTOP)
    assert "in time" in box.cw("room", "wait", "--timeout", "0", expect=1).stderr
