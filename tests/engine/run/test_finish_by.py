"""After `guard.finish_by` no whip is sent, and what is finished still counts."""

import json

import pytest

from tests.lab.actor import job
from tests.lab.afflicted import Clock, afflicted
from tests.lab.backlog import HONEST, Night
from tests.lab.waiting import until


@pytest.fixture
def clock(box):
    clock = Clock(box)
    clock.set("2027-01-10 23:00")
    return clock


def start(box, clock, *words):
    return afflicted(box, "clock", *words, argument=clock.file)


def test_the_turn_in_progress_is_judged_and_the_morning_continues_until_the_next(box, clock):
    actor = job(box, ["hold; finish paint", "finish sweep"], guard={"finish_by": "07:30"})
    run = start(box, clock, "run")
    actor.until_turn(1)
    assert "until 07:30" in box.cw("status").stdout
    clock.set("2027-01-11 07:31")
    actor.release()
    assert run.wait() == 11
    assert (len(actor.whips), box.agent()["tasks"]["done"], box.status()["stop_reason"]) == (1, 1, "finish-by")
    assert start(box, clock, "run").wait() == 0


def test_work_that_is_finished_after_the_time_is_done(box, clock):
    actor = job(box, ["finish paint", "hold; finish sweep"])
    run = start(box, clock, "run", "--until", "7:30")
    actor.until_turn(2)
    clock.set("2027-01-11 07:31")
    actor.release()
    assert run.wait() == 0


def test_in_a_backlog_what_is_finished_lands_and_nothing_is_begun_or_parked(box, clock):
    turns = {"1": f"hold; {HONEST}", "2": "hold; echo half >half.txt"}
    night = Night(box, ["Paint", "Sweep", "Lock"], turns, backlog={"workers": 2})
    run = start(box, clock, "work", "TODO.md", "--until", "07:30")
    for task in turns:
        night.actor.until_turn(task)
    clock.set("2027-01-11 07:31")
    for task in turns:
        night.actor.release(task)
    assert run.wait() == 11, run.output()
    assert night.states() == {"1": "landed", "2": "ready", "3": "ready"}
    assert [len(night.actor.whips(task)) for task in "123"] == [1, 1, 0]
    assert "half.txt" in box.cw("diff", "--task", "2", expect=0).stdout


@pytest.mark.parametrize(
    ("turn", "tables"),
    [
        ("finish paint", {"guard": {"cooldown": "24h"}}),
        ("finish paint", {"guard": {"work_window": {"from": "09:00", "to": "17:00"}}}),
        ("echo Overloaded; exit 1", {"guard": {"backoff": "24h"}}),
    ],
    ids=["cooldown", "window", "retry"],
)
def test_no_wait_outlasts_it(box, clock, turn, tables):
    actor = job(box, [turn], **tables)
    run = start(box, clock, "run", "--until", "07:30")
    box.until_state("waiting")
    clock.set("2027-01-11 07:31")
    assert run.wait() == 11, run.output()
    assert len(actor.whips) <= 1


def test_a_pause_does_not_outlast_it(box, clock):
    job(box, guard={"finish_by": "07:30"})
    box.cw("pause", expect=0)
    run = start(box, clock, "run")
    box.until_state("paused")
    clock.set("2027-01-11 07:31")
    assert run.wait() == 11


def test_an_engine_that_a_hook_revives_keeps_the_time(box, clock):
    clock.move(-2 * 24 * 3600)
    actor = job(box, ["hold; finish paint", "finish sweep"], guard={"finish_by": "07:30"})
    run = start(box, clock, "run")
    actor.until_turn(1)
    run.kill()
    run.wait()
    actor.release()
    box.cw("hook", "claude-stop", stdin=json.dumps({"session_id": "abc", "hook_event_name": "Stop"}))
    assert until(lambda: box.status()["stop_reason"]) == "finish-by"
    assert len(actor.whips) == 1


def test_a_time_that_is_none_is_refused(box):
    job(box)
    assert "not a time of day" in box.cw("run", "--until", "7.30am", expect=2).stderr
