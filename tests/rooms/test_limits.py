"""Each limit in docs/rooms.md, met by a cw that has little memory and CPU time."""

import contextlib
import http.client
import json
import re
import shlex

import pytest

from cw_tui.rooms.outbox import CUT
from tests.lab import room_wire_examples as wire
from tests.lab.capped import CAPPED_CW, MEMORY
from tests.lab.ports import free_port
from tests.lab.room_lab import answering, call, contents, listen, wakes
from tests.lab.waiting import until

FLOOD = f"yes {'x' * 999} | head -c {MEMORY // 1000 * 1000 + 1000}"
LONGEST = "x" * 32_768


@pytest.fixture(autouse=True)
def capped(box, monkeypatch):
    """Every cw of these tests, the host too."""
    program = box.bin / "capped"
    program.write_text(f'#!/bin/sh\nexec {shlex.join(CAPPED_CW)} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setattr("tests.lab.sandbox.CW", str(program))


def test_what_the_owner_gives_is_refused(box, builder):
    push = ["--push-port", "1", "--push-url"]
    for words, cause in [
        (["say", f"{LONGEST}x"], "message is over the limit of 32,768 bytes"),
        (["say", '"' * 32_768], "65,536 as JSON"),
        (["join", "--name", "x" * 65], "1 to 64 characters"),
        (["read", "--grep", "x" * 257], "1 to 256 characters"),
        (["wait", "--on", f"said {'x' * 257}"], "over 256 characters"),
        (["wait", "--on", f"check {'x' * 2000}", "--on", f"check {'y' * 2000}"], "over 4,000 bytes"),
        (["wait", "--timeout", "3700d"], "over ten years"),
        (["wait", *push, f"http://127.0.0.1:1/{'x' * 500}"], "512 characters"),
        (["serve", "--allow-anyone", "--prompt", "é" * 2001], "over 4,000 bytes"),
    ]:
        assert cause in box.cw("room", *words, expect=2).stderr
    for words, what in (("say", "message"), ("join --name other", "invite")):
        endless = box.run("sh", "-c", f"yes | capped room {words}")
        assert endless.returncode == 2 and f"{what} is over the limit" in endless.stderr
    box.cw("room", "say", stdin=LONGEST, expect=0)
    assert builder.said() == [LONGEST]


def test_the_host_and_the_doorbell_refuse_a_large_request(box, host, alice):
    builder, port = host.join_with_cw(), free_port()
    listen(box, "watch", "--run", "true", "--push-url", f"http://127.0.0.1:{port}/", "--push-port", port)
    assert status_of_endless_post(port, "/", {"x-sharednet-timestamp": "1"}) == 413
    headers = {"Authorization": f"Bearer {alice.token}", "Content-Type": "application/json"}
    assert status_of_endless_post(host.port, f"/api/v1/rooms/{host.room}/messages", headers) == 413
    assert call(host.port, "GET", f"/rooms/{host.room}/messages?limit=101", alice.token).status == 400
    alice.say("still there?")
    until(builder.acked)


def status_of_endless_post(port, path, headers):
    """It announces a terabyte, and is answered after the first 66,000 bytes."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("POST", path, b"x" * 66_000, headers | {"Content-Length": str(10**12)})
        return connection.getresponse().status


def test_an_answer_from_the_server_is_read_only_so_far(box, proxy, builder):
    proxy.at("GET messages", lambda _: (200, b" " * (17 << 20), {"Content-Length": 10**12}))
    assert "is over 16 MB" in box.cw("room", "read", expect=1).stderr


def test_a_listener_reads_an_endless_backlog_only_so_far_ahead(box, host, proxy, builder):
    def endless(request):
        if not request.to("GET wait"):
            return proxy.forward(request)
        after = int(re.search(r"after=(\d+)", request.path)[1])
        message = wire.MESSAGE | {"room_id": host.room, "content": "é" * 16_384}
        return 200, {"items": [message | {"sequence": after + n} for n in range(1, 101)], "has_more": True}

    proxy.rule = endless
    wake = json.loads(box.cw("room", "wait", "--ack", "manual", expect=0).stdout)
    assert (wake["through"], contents(wake)) == (200, ["é" * 16_384] * 200)


def test_a_flood_from_a_command_or_a_check_is_cut(box, builder):
    check = f"check {FLOOD}; echo green"
    listener = listen(box, "watch", "--on", check, "--check-every", "1h", "--reply", "--run", f"cat >> wakes; {FLOOD}")
    (reply,) = until(builder.said, explain=listener.output)
    assert reply.startswith("x") and reply.endswith(CUT) and len(reply) <= 32_768
    assert wakes(box)[0]["events"][0]["output"] == (f"{'x' * 999}\n" * 4)[6:] + "green\n"


def test_a_prompt_holds_only_so_much_of_long_messages(box, alice, builder):
    actor = answering(box, alice)
    for _ in range(25):
        alice.say("汉" * 10_000)
    alice.say(f"@builder {'汉' * 10_000}")
    listener = listen(box, "serve", "--prompt", "x" * 4000)
    until(builder.acked, explain=listener.output)
    *context, request = [json.loads(line)["text"] for line in actor.whips[0].splitlines() if line.startswith("{")]
    assert 0 < len(context) <= 20 and max(map(len, context)) <= 301 and request.startswith("@builder 汉")
    assert len(actor.whips[0].encode()) <= 32_000
