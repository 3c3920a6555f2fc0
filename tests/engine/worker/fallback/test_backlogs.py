"""A backlog's tasks go on with an agent in reserve, and one that stalls gets a fresh conversation."""

from tests.engine.worker.fallback.helpers import QUICK, knowing_limits, limit
from tests.lab.backlog import HONEST, Night, TaskActor
from tests.lab.receiver import Receiver

STUCK = "touch x.bad; done_ 'I tried a hammer.'"
FIXES = f"rm x.bad; {HONEST}"


def night_with_fallback(box, titles, own, fallback, **tables):
    other = TaskActor(box, otherwise=fallback, name="other")
    night = Night(box, titles, otherwise=own)
    agent = knowing_limits(night.actor) | {"fallback": [knowing_limits(other)]}
    box.settings(agent=agent, evidence={"verify": ["sh check.sh"]}, guard=QUICK, **tables)
    night.git("commit -qam 'Keep an agent in reserve'")
    return night, other


def test_a_limit_is_learnt_once_for_all_tasks_and_workers_and_the_report_says_who_worked(box):
    titles = ["Paint", "Sweep (after 1)", "Dust (after 1)"]
    night, _ = night_with_fallback(box, titles, f"touch begun; {limit()}", HONEST, backlog={"workers": 2})
    night.work()
    assert [len(night.actor.whips(task)) for task in "123"] == [1, 0, 0]
    assert [task["rounds"] for task in night.tasks().values()] == [1, 1, 1] and "begun" in night.files()
    assert box.read("CW-REPORT.md").count("has reached a usage limit until") == 3


def test_a_program_that_goes_missing_between_tasks_is_told_of_once(box):
    other = TaskActor(box, name="other")
    program = box.root / "own-agent"
    program.write_text("#!/bin/sh\nrm \"$0\"; touch paint; echo '<!-- CW:DONE -->'\n")
    program.chmod(0o755)
    agent = {"options": {"command": [str(program)]}, "fallback": [other.table]}
    with Receiver() as receiver:
        night = Night(box, ["Paint", "Sweep", "Dust"], agent=agent, notify={"webhook": f"{receiver.url}/hook"})
        night.work()
        assert sum("cannot be started" in str(post) for post in receiver.posts) == 1
    assert night.landed() == ["1", "2", "3"] and [len(other.whips(task)) for task in "123"] == [0, 1, 1]


def test_a_task_that_stalls_is_finished_by_the_fallback_and_the_next_goes_to_the_own_agent(box):
    night, other = night_with_fallback(
        box, ["Hard", "Easy"], f'[ "$CW_TASK" = 1 ] && {{ {STUCK}; exit; }}; {HONEST}', FIXES
    )
    night.work()
    (whip,) = other.whips("1")
    assert "got stuck" in whip and "I tried a hammer." in whip and "Your task (1)" in whip
    assert night.landed() == ["1", "2"] and other.whips("2") == []


def test_a_task_gets_one_fresh_conversation_also_across_a_restart_and_is_then_parked(box):
    turns = {"1": [STUCK, STUCK, f"hold; {STUCK}", STUCK]}
    night = Night(box, ["Hard"], turns, guard={"max_stall_rounds": 1}, backlog={"max_rounds": 20})
    killed = night.start()
    night.actor.until_turn("1", 3)
    killed.kill()
    killed.wait()
    night.actor.release("1")

    night.work(expect=15)

    assert ["got stuck" in whip for whip in night.actor.whips("1")] == [False, False, True]
    assert "It has had a fresh conversation already." in night.tasks()["1"]["question"]
