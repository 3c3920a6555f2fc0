"""The agents of a plan run, and the run itself, from the owner's phone."""

import signal
import time

import pytest

from tests.lab.actor import HONEST, Actor, crew, job
from tests.lab.ntfy import Phone, labels
from tests.lab.ports import free_port
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("ntfy")

REPLIES = {"replies": "$CW_NTFY"}
AT_ONCE = {"max_blocked_rounds": 1}
QUESTION = "Which colour? " + "Each has its merits. " * 60 + "So which?"
ASKS = f"echo 'Red is cheaper.'; echo '<!-- CW:BLOCKED {QUESTION} -->'"
BOTH = "finish paint; finish sweep"


def until_waiting(box):
    until(lambda: box.status().get("waiting_until"), explain=box.status)


def test_an_answer_that_came_while_no_engine_ran_is_the_first_whip_of_the_next(box, receiver):
    phone = Phone(box)
    actor = job(box, [ASKS, BOTH], guard=AT_ONCE, notify=REPLIES | {"webhook": f"http://{receiver.host}/hook"})
    engine = box.start_cw("run")
    question = phone.notice("needs you for agent")["message"]
    [notice] = until(lambda: receiver.bodies("/hook"))
    assert QUESTION in question and "Red is cheaper." in question
    assert QUESTION in notice["text"] and "Red is cheaper." not in notice["text"]
    engine.kill()
    engine.wait()
    phone.send("1 blue")

    box.cw("run", expect=0)

    assert len(actor.whips) == 2 and actor.whips[1].startswith("blue")
    assert phone.responses() == ["Your answer is queued for agent, and goes before any other whip."]


def test_each_of_several_agents_gets_its_own_answer_from_the_phone_or_the_terminal(box):
    phone = Phone(box)
    actors = {name: Actor(box, [ASKS, BOTH]) for name in ("api", "web", "docs")}
    crew(box, actors, guard=AT_ONCE, notify=REPLIES)
    engine = box.start_cw("run")
    phone.notice("needs you", 3)

    assert "queued for api" in phone.say("Api red")
    assert "queued for web" in phone.say("2 green")
    box.cw("answer", "docs", "blue", expect=0)

    assert engine.wait() == 0, engine.output()
    assert [actor.whips[1].split()[0] for actor in actors.values()] == ["red", "green", "blue"]


def test_a_button_for_a_diff_that_has_since_changed_is_refused(box):
    phone = Phone(box)
    drops_a_task = "finish paint; sed -i /sweep/d PLAN.md; touch sweep"
    job(box, [drops_a_task], notify=REPLIES)
    engine = box.start_cw("run")
    until_waiting(box)
    shown = until(lambda: [each for each in phone.notices("needs you") if "Continue" in labels(each)])[0]
    assert "sweep" in shown["message"] and labels(shown) == ["Accept", "Refuse", "Continue"]
    box.write("PLAN.md", box.read("PLAN.md").replace("paint", "rest"))
    asked = len(phone.notices("needs you"))

    assert "no longer those that were shown" in phone.tap(shown, "Accept")

    newer = phone.notice("needs you", asked + 1)
    assert "has changed since that button was sent" in phone.tap(shown, "Accept")
    assert "paint" in newer["message"] and "Accepted for agent" in phone.tap(newer, "Accept")
    assert engine.wait() == 0, engine.output()


def test_the_human_judge_decides_by_word_and_by_button(box):
    phone = Phone(box)
    actor = job(box, [BOTH], judge={"kind": "human", "human": {"mode": "file"}}, notify=REPLIES)
    engine = box.start_cw("run")
    assert labels(phone.notice("needs you")) == ["Done", "Continue", "Blocked"]

    assert phone.say("1 Paint it blue.") == "Decided: continue."
    assert phone.tap(phone.notice("needs you", 2), "Done") == "Decided: done."

    assert engine.wait() == 0, engine.output()
    assert "Paint it blue" in actor.whips[0]


def test_pause_resume_and_stop_with_the_address_in_the_personal_file(box):
    phone = Phone(box)
    box.write(box.home / ".cyber-overseer/.env", f"\ufeffCW_NTFY={phone.url}\r\n")
    del box.env["CW_NTFY"]
    prints_it = f"echo The topic is {phone.topic}.; finish paint"
    actor = job(box, [f"hold; {prints_it}", "hold"], notify=REPLIES, journal={"store_answers": True})
    engine = box.start_cw("run")
    actor.until_turn(1)

    assert "Paused" in phone.say("Pause")
    actor.release(1)
    box.until_state("paused")
    assert "agent: paused (Shop). Tasks 1/2" in phone.say("status?")
    assert phone.say("resume") == "Resumed."
    actor.until_turn(2)
    assert "names no open question" in phone.say("stop the world")
    assert phone.say("Stop.") == "The run is stopped."

    assert engine.wait() == 16
    files = [path for folder in ("state", "project") for path in (box.root / folder).rglob("*") if path.is_file()]
    leaks = [path for path in files if phone.topic.encode() in path.read_bytes() and "turns" not in path.parts]
    assert leaks == [] and phone.topic not in engine.output()


def test_a_pause_that_came_after_the_engine_was_killed_holds_the_next_whip(box):
    phone = Phone(box)
    actor = job(box, ["hold; finish paint"], notify=REPLIES)
    engine = box.start_cw("run")
    actor.until_turn(1)
    engine.kill()
    engine.wait()
    actor.release()
    phone.send("pause")

    box.cw("run", "--exit-on-pause", expect=16)

    assert len(actor.whips) == 1 and "Paused" in phone.responses()[0]


@pytest.mark.parametrize("how", ["Ctrl+C", "the phone"])
def test_a_wait_that_is_cut_short_keeps_the_exit_code(box, how):
    phone = Phone(box)
    finish_by = time.strftime("%H:%M", time.localtime(time.time() + 3600))
    job(box, [ASKS], guard=AT_ONCE | {"finish_by": finish_by}, notify=REPLIES)
    engine = box.start_cw("run")
    until_waiting(box)
    assert f"Waiting until {finish_by}" in box.cw("status").stdout

    if how == "Ctrl+C":
        engine.send_signal(signal.SIGINT)
    else:
        phone.send("stop")

    assert engine.wait() == 14
    assert box.status()["stop_reason"] == "blocked" and len(phone.notices("has stopped (blocked)")) == 1


def test_on_a_topic_that_two_projects_share_an_answer_reaches_one(box):
    phone = Phone(box)
    actor = job(box, [ASKS, BOTH], guard=AT_ONCE, notify=REPLIES)
    engine = box.start_cw("run")
    phone.notice("needs you")
    phone.send("Which font?", Title="cw: blog needs you for agent", Tags="cw:1:0a1b2c3d")
    phone.send("continue 1 [blog 0a1b2c3d]")

    assert 'begin with "project"' in phone.say("1 Helvetica")
    assert "queued for agent" in phone.say("project 1 blue")

    assert engine.wait() == 0, engine.output()
    assert actor.whips[1].startswith("blue") and len(phone.responses()) == 2


def test_a_server_that_is_down_only_warns(box):
    box.env["CW_NTFY"] = f"http://127.0.0.1:{free_port()}/{'k7' * 12}"
    job(box, HONEST, notify=REPLIES)

    done = box.cw("run", expect=0)

    assert "Cannot read the topic of notify.replies: cannot connect" in done.stderr
    assert "k7k7" not in done.stdout + done.stderr


def test_a_run_refuses_a_topic_that_could_be_guessed_and_cw_toast_tries_a_good_one(box):
    phone = Phone(box)
    actor = job(box, notify=REPLIES)

    refused = box.cw("run", env={"CW_NTFY": f"http://{phone.server.host}/cw-robin"}, expect=2)

    assert "under 20 characters" in refused.stderr and "robin" not in refused.stderr and actor.whips == []
    assert "Sent to notify.replies" in box.cw("toast", "--all", expect=0).stdout
    assert phone.notice("Cyber Overseer")["message"] == "Notifications work."
