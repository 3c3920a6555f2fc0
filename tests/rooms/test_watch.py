"""`cw room watch`, through every fault that the Room or the command can have."""

import asyncio
import hashlib
import hmac
import json
import sys
import time

from aiohttp.test_utils import TestClient, TestServer

from adapters.room.wire import without_secrets
from cw_tui.rooms.doorbell import Doorbell
from cw_tui.rooms.outbox import CUT, postable
from tests.lab import room_wire_examples as wire
from tests.lab.ports import free_port
from tests.lab.room_lab import contents, listen, seat_status, wakes
from tests.lab.waiting import until

ANSWER = "cat >> wakes; echo done $SHAREDNET_LAST_SEQUENCE"
# cw, with a listener that wakes only when something tells it to.
NO_NAPS = "from cw_tui.rooms import listener; listener.LONGEST_NAP = 9999; from cw_tui.cli.main import main; main()"


def watch(box, *flags, run=ANSWER):
    return listen(box, "watch", "--on", "mention", "--reply", "--run", run, *flags)


def test_the_command_gets_the_documented_input_and_its_output_is_the_reply(box, host, alice, builder):
    listener = watch(box, run=f"env | grep ^SHAREDNET_ > env; {ANSWER}")
    assert [layer["ok"] for layer in seat_status(box)["layers"].values()] == [True, True, None, None]
    context, _, mention = alice.say("CI is red"), builder.say("mine"), alice.say("@builder $(touch pwned)")
    until(lambda: builder.acked() == 3, explain=listener.output)

    (wake,) = wakes(box)
    assert wake.keys() == wire.WAKE_KEYS
    assert (wake["trigger"], wake["fired"], wake["from"], wake["through"]) == ("mention", ["mention"], 0, 3)
    assert wake["messages"] == [context, mention]
    assert wake["events"] == [{"kind": "message", "sequence": 1}, {"kind": "message", "sequence": 3}]
    env = dict(line.removeprefix("SHAREDNET_").split("=", 1) for line in box.read("env").splitlines())
    expected = {"ROOM_ID": host.room, "MEMBER_ID": builder.id, "MESSAGE_COUNT": "2", "LAST_SEQUENCE": "3"}
    assert env.items() >= (expected | {"WAKE_ID": wake["wake_id"], "FIRED": "mention"}).items()
    assert [(m["content"], m["reply_to_message_id"]) for m in builder.posts()[1:]] == [("done 3", mention["id"])]
    assert not (box.project / "pwned").exists()

    status = seat_status(box)
    assert [layer["ok"] for layer in status["layers"].values()] == [True] * 4
    assert (status["backlog"], status["seconds_to_reply"]["count"], status["pid"]) == (0, 1, listener.pid)
    assert "already has a listener" in box.cw("room", "wait", expect=1).stderr
    box.cw("room", "stop", expect=0)
    assert listener.wait() == 0
    assert "not running" in box.cw("room", "status").stdout


def test_a_message_that_always_fails_is_set_aside_and_holds_up_no_others(box, alice, builder):
    box.settings(room={"max_tries": 2})
    for text in ("@builder fine", "@builder poison", "@builder also fine"):
        alice.say(text)
    command = f"tee last | {{ {ANSWER}; }}; test -e cured || ! grep -q poison last"
    listener = box.start(sys.executable, "-c", NO_NAPS, "room", "watch", "--on", "mention", "--reply", "--run", command)
    until(lambda: builder.acked() == 3, explain=listener.output)
    assert builder.said() == ["done 1", "done 3"]
    assert [len(wake["messages"]) for wake in wakes(box)] == [3, 3, 1, 1, 1, 1]
    (aside,) = seat_status(box)["set_aside"]
    assert (aside["text"], aside["error"]) == ("@builder poison", "the command exited with 1")
    assert f"set aside {aside['id']}" in box.cw("room", "status").stdout

    box.write("cured", "")
    box.cw("room", "retry", aside["id"], expect=0)
    until(lambda: builder.said() == ["done 1", "done 3", "done 2"], explain=listener.output)
    assert seat_status(box)["set_aside"] == []


def test_a_command_that_hangs_is_ended_with_its_children(box, alice, builder):
    box.settings(room={"turn_timeout": "300ms"})
    watch(box, "--max-tries", "1", run="sleep 1000 & sleep 1000")
    alice.say("@builder go")
    (aside,) = until(lambda: seat_status(box)["set_aside"])
    assert "room.turn_timeout" in aside["error"]
    assert ["sleep"] not in [argv[:1] for argv in box.command_lines()]
    box.cw("room", "ack", aside["id"], expect=0)
    assert seat_status(box)["set_aside"] == []


def test_a_failed_or_lost_reply_is_sent_again_and_the_task_is_not(box, proxy, alice, builder):
    def refuse_and_talk(request):
        alice.say("meanwhile")
        return *wire.error("rate_limited"), {"Retry-After": "1"}

    proxy.at("GET wait", lambda _: wire.error("internal_error"), lambda _: wire.error("rate_limited"))
    proxy.at("POST messages", refuse_and_talk, lambda _: wire.error("internal_error"), proxy.lose_answer)
    proxy.at("POST ack", lambda _: (502, b"<html>"))
    listener = watch(box)
    alice.say("@builder go")
    until(builder.acked, explain=listener.output)
    assert (builder.said(), len(wakes(box)), builder.acked()) == (["done 1"], 1, 1)
    posts = proxy.seen("POST messages")
    assert len(posts) == 4 and len({(post.headers["Idempotency-Key"], post.body) for post in posts}) == 1
    assert seat_status(box)["last_error"]["layer"] == "reply"


def test_a_reply_that_the_room_keeps_failing_or_refuses_holds_up_no_others(box, proxy, alice, builder):
    faults = {b"done 1": "internal_error", b"done 2": "validation_failed"}
    proxy.rule = lambda r: next((wire.error(c) for text, c in faults.items() if text in r.body), 0) or proxy.forward(r)
    listener = watch(box)
    for count in (1, 2, 3):
        alice.say("@builder go")
        until(lambda: len(wakes(box)) == count)  # noqa: B023
    until(lambda: builder.said() == ["done 3"], explain=listener.output)
    until(lambda: seat_status(box)["unsent_replies"] == 1)
    assert "validation_failed" in seat_status(box)["set_aside"][0]["error"] and builder.acked() == 0


def test_the_host_restarts(box, host, alice):
    builder, listener = host.join_with_cw(), watch(box)
    host.kill()
    until(lambda: seat_status(box)["layers"]["connection"]["ok"] is False)
    assert seat_status(box)["layers"]["process"]["ok"]
    host.start()
    alice.say("@builder back?")
    until(lambda: builder.said() == ["done 1"], explain=listener.output)
    assert seat_status(box)["layers"]["connection"]["ok"]


def test_a_revoked_token_blocks_until_the_owner_joins_again(box, host, proxy, alice, builder):
    listener = watch(box)
    host.admin("--revoke", builder.id)
    alice.say("@builder hello?")
    assert listener.wait() == 78
    assert "cw room join" in listener.output() and builder.token not in listener.output()
    assert (seat_status(box)["state"], wakes(box)) == ("blocked", [])
    successor = host.join_with_cw("builder", proxy.port)
    assert successor.id == seat_status(box)["id"] != builder.id
    watch(box)
    assert until(successor.said) == ["done 1"]


def test_a_new_seat_sends_the_old_ones_reply_only_if_the_room_lacks_it(box, host, proxy, alice, builder):
    def store_and_revoke(request):
        proxy.forward(request)
        host.admin("--revoke", builder.id)

    proxy.at("POST messages", store_and_revoke)
    listener = watch(box)
    alice.say("@builder go")
    assert listener.wait(90) == 78
    successor = host.join_with_cw("builder", proxy.port)
    listen(box, "watch", "--reply", "--run", ANSWER)
    until(successor.acked)
    alice.say("next")
    until(lambda: successor.acked() == 3)
    assert [message["content"] for message in alice.log()] == ["@builder go", "done 1", "next", "done 3"]
    assert [contents(wake) for wake in wakes(box)] == [["@builder go"], ["next"]]


def test_a_closed_output_repeats_no_run_and_what_the_command_hands_off_goes_on(box, alice, builder):
    hand_off = "(until test -e release; do sleep 0.05; done; touch finished) >/dev/null 2>&1 &"
    box.start("sh", "-c", f"cw room watch --run 'cat >> wakes; {hand_off} echo queued' | true")
    alice.say("go")
    until(builder.acked)
    box.write("release", "")
    until((box.project / "finished").exists)
    assert len(wakes(box)) == 1


def test_quiet_shows_faults_and_commands_run_where_cwd_says(box, host, alice, builder):
    host.join_with_cw("other")
    flags = ("--seat", "builder", "--cwd", box.project, "--log-level", "warn", "--max-tries", "1")
    listener = box.start_cw("room", "watch", *flags, "--run", "test -e mended && cat >> wakes", cwd=box.home)
    alice.say("go")
    (aside,) = until(lambda: seat_status(box)["set_aside"])
    assert "Stopped the listener of builder" in box.cw("room", "stop", expect=0).stdout
    assert "is set aside" in listener.output() and "Listening" not in listener.output()
    box.write("mended", "")
    box.cw("room", "retry", aside["id"], expect=0)
    box.start_cw(*listener.args[1:], cwd=box.home)
    assert contents(until(lambda: wakes(box))[0]) == ["go"]


def test_a_closed_room_ends_the_loop_and_a_reopened_one_gets_the_reply(box, host, alice, builder):
    listener = watch(box, run=f"touch began; while ! test -e closed; do sleep 0.05; done; {ANSWER}")
    alice.say("@builder go")
    until((box.project / "began").exists)
    host.admin("--close")
    box.write("closed", "")
    assert listener.wait() == 0
    assert (seat_status(box)["state"], builder.acked()) == ("closed", 0)
    host.admin("--reopen")
    watch(box)
    until(builder.acked)
    assert (builder.said(), len(wakes(box))) == (["done 1"], 1)


def test_the_closed_trigger_fires_last(box, host, alice, builder):
    box.settings(room={"poll_interval": "100ms"}, runtime={"log_level": "warn"})
    listener = box.start_cw("room", "watch", "--on", "closed", "--run", "cat >> wakes; echo not a reply")
    until(lambda: seat_status(box)["last_poll_at"])
    alice.say("goodbye")
    host.admin("--close")
    assert listener.wait() == 0
    (wake,) = wakes(box)
    assert (contents(wake), wake["events"][-1]["kind"], builder.acked()) == (["goodbye"], "closed", 1)
    assert "not a reply" in listener.output() and "Listening" not in listener.output()
    assert "closed" in box.cw("room", "wait", expect=1).stderr


def test_a_command_has_an_hourly_budget(box, alice, builder):
    box.settings(room={"runs_per_hour": 1})
    listener = watch(box)
    alice.say("@builder one")
    until(builder.acked)
    alice.say("@builder two")
    until(lambda: "All 1 turns" in listener.output(), explain=listener.output)
    assert len(wakes(box)) == 1


def test_a_removed_seat_ends_the_loop(box, host, alice, builder):
    listener = watch(box)
    host.admin("--remove", builder.id)
    alice.say("@builder hello?")
    assert listener.wait() == 0
    assert "no longer in the Room" in listener.output()


def test_push_wakes_the_listener_and_a_lost_ring_is_caught_up(box, proxy, alice, builder):
    box.settings(room={"poll_interval": "1h"})
    port = free_port()
    listener = watch(box, "--push-url", f"http://127.0.0.1:{port}/ring", "--push-port", port)
    alice.say("@builder ring")
    until(lambda: builder.said() == ["done 1"], explain=listener.output)
    assert all("timeout=0" in request.path for request in proxy.seen("GET wait"))
    listener.terminate()
    listener.wait()
    assert json.loads(proxy.seen("PUT subscription")[-1].body) == {"push_url": None}

    box.settings(room={"poll_interval": "200ms"})
    watch(box, "--push-url", "http://127.0.0.1:1/nobody", "--push-port", port)
    alice.say("@builder unheard")
    until(lambda: builder.said() == ["done 1", "done 3"])


async def test_the_doorbell_takes_only_a_fresh_and_signed_ring():
    rung = asyncio.Event()
    doorbell = Doorbell(rung)
    doorbell.secret = "shared"
    async with TestClient(TestServer(doorbell.application(), host="127.0.0.1")) as client:

        async def ring(secret="shared", age=0, body=b"{}"):
            sent_at = str(int(time.time()) - age)
            digest = hmac.new(secret.encode(), f"{sent_at}.{{}}".encode(), hashlib.sha256).hexdigest()
            headers = {"x-sharednet-timestamp": sent_at, "x-sharednet-signature": f"sha256={digest}"}
            return (await client.post("/", data=body, headers=headers)).status

        assert await ring(secret="guessed") == await ring(age=301) == await ring(body=b"[]") == 401
        assert (await client.post("/")).status == 401
        assert not rung.is_set()
        assert await ring() == 204
        assert rung.is_set()


def test_any_answer_is_made_postable():
    assert postable(f"\x1b[31m {wire.SEAT_TOKEN}\x00\n", without_secrets) == "sni_[hidden]"
    for answer in ("汉" * 20_000, '"' * 32_768, "x" + "\n" * 40_000 + "x"):
        text = postable(answer, without_secrets)
        assert text.endswith(CUT) and 32_000 < len(text.encode()) <= 32_768
        assert len(json.dumps(wire.POST | {"content": text}, ensure_ascii=False).encode()) < 65_500
