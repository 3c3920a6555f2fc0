"""A listener is killed in each window between reading a mention and acking it."""

import contextlib
import os
import signal
import sqlite3
import sys
from pathlib import Path

import pytest

from tests.lab.room_lab import answering, listen, open_store, seat_status, serve, wakes
from tests.lab.waiting import until

WINDOWS = {
    "read, not pending": "cw_tui.rooms.wakes:Wakes.freeze",
    "pending, not handed over": "cw_tui.rooms.listener:RoomListener._start",
    "accepted, not recorded": "cw_tui.rooms.wakes:Wakes.update:accepted_at",
    "done, not completed": "cw_tui.rooms.wakes:Wakes.complete",
    "completed, not posted": "adapters.room.client:RoomClient.post",
    "posted, result unknown": "cw_tui.rooms.wakes:Wakes.confirm",
    "replied, not acked": "adapters.room.client:RoomClient.ack",
}
WATCH = ("watch", "--reply", "--run", "cat >> wakes; echo done")


def die(box, window, *command):
    process = box.start(sys.executable, Path(__file__).with_name("crashing_cw.py"), WINDOWS[window], "room", *command)
    until(lambda: process.poll() is not None, explain=process.output)
    assert process.returncode == -signal.SIGKILL, process.output()


@pytest.mark.parametrize("window", WINDOWS)
def test_the_agent_works_once_and_the_room_gets_one_answer(box, alice, builder, window):
    actor, mention = answering(box, alice), alice.say("@builder go")
    die(box, window, "serve", "--headless")
    assert (builder.acked(), seat_status(box)["state"]) == (0, "died")
    listener = serve(box)
    until(builder.acked, explain=listener.output)
    assert [(post["content"], post["reply_to_message_id"]) for post in builder.posts()] == [("answer 1", mention["id"])]
    assert len(actor.whips) == 1


@pytest.mark.parametrize(("window", "runs"), [("done, not completed", 2), ("posted, result unknown", 1)])
def test_a_command_is_repeated_only_if_its_result_was_lost_and_under_the_same_id(box, alice, builder, window, runs):
    alice.say("first")
    die(box, window, *WATCH)
    alice.say("second")
    listener = listen(box, *WATCH)
    until(lambda: builder.acked() > 1, explain=listener.output)
    *first, second = wakes(box)
    assert first == [first[0]] * runs and (first[0]["through"], second["from"]) == (1, 1)
    assert builder.said() == ["done", "done"]


def test_after_a_day_the_room_is_searched_for_a_reply_whose_key_it_has_forgotten(box, host, alice, builder):
    alice.say("go")
    die(box, "posted, result unknown", *WATCH)
    with open_store(box) as db:
        assert db.execute("UPDATE room_outbox SET first_sent_at = first_sent_at - 25 * 3600").rowcount == 1
    with contextlib.closing(sqlite3.connect(host.data / "host.db", timeout=60)) as db, db:
        assert db.execute("UPDATE keys SET at = at - 25 * 3600").rowcount == 1
    listen(box, *WATCH)
    until(builder.acked)
    assert (builder.said(), len(wakes(box))) == (["done"], 1)


def test_a_turn_outlives_both_the_listener_and_the_engine(box, alice, builder):
    actor, listener = answering(box, alice, ["hold; echo survived", "hold; echo again"]), serve(box)
    alice.say("@builder go")
    actor.until_turn(1)
    listener.kill()
    listener.wait()
    os.kill(box.status()["engine"]["pid"], signal.SIGKILL)
    actor.release(1)
    listener = serve(box)
    until(builder.acked, explain=listener.output)

    alice.say("@builder once more")
    actor.until_turn(2)
    os.kill(box.status()["engine"]["pid"], signal.SIGKILL)
    actor.release(2)
    until(lambda: builder.said() == ["survived", "again"], explain=listener.output)
    assert len(actor.whips) == 2
