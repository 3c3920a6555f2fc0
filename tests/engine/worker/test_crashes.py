"""A crash loses nothing and repeats nothing."""

from tests.lab.actor import job
from tests.lab.waiting import until


def killed_in_turn(box, actor, number=1):
    run = box.start_cw("run")
    actor.until_turn(number)
    run.kill()
    run.wait()
    until(lambda: len(box.processes("wrapper.py")) == 1)  # the spare one leaves with its engine


def test_the_next_engine_adopts_a_turn_that_is_still_running(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    killed_in_turn(box, actor)
    status = box.status()
    assert (status["status"], status["stop_reason"], status["engine"]["alive"]) == ("stopped", None, False)
    run = box.start_cw("run")
    until(lambda: box.status()["engine"]["alive"] and box.agent()["state"] == "working" and "continues" in run.output())
    assert len(actor.whips) == 1
    actor.release()
    assert run.wait() == 0
    assert len(actor.whips) == box.status()["budget"]["rounds"] == len(box.journal("whip")) == 2


def test_a_turn_that_ended_while_no_engine_ran_is_judged_and_paid_once(box):
    actor = job(box, ["hold; finish paint; finish sweep"], prices={"turn": 2})
    killed_in_turn(box, actor)
    actor.release()
    until(lambda: not box.processes())
    box.cw("run", expect=0)
    assert (len(actor.whips), box.status()["budget"]["cost_usd"]) == (1, 2)


def test_an_agent_that_outlived_its_wrapper_is_ended_before_the_next_turn(box):
    actor = job(box, ["hold"], otherwise="hold")
    killed_in_turn(box, actor)
    (wrapper,) = box.processes("wrapper.py")
    (orphan,) = wrapper.children()
    wrapper.kill()
    box.start_cw("run")
    actor.until_turn(2)
    assert orphan not in box.processes()


def test_stop_also_ends_the_turn_of_a_dead_engine(box):
    actor = job(box, ["hold"])
    killed_in_turn(box, actor)
    box.cw("stop", expect=0)
    until(lambda: not box.processes())
    assert box.status()["exit_code"] == 16


def test_a_fresh_run_does_not_work_beside_the_old_runs_turn(box):
    actor = job(box, ["hold"], otherwise="hold")
    killed_in_turn(box, actor)
    (old,) = box.processes("wrapper.py")[0].children()
    box.start_cw("run", "--fresh")
    actor.until_turn(2)
    assert old not in box.processes()


def test_a_check_left_by_a_killed_engine_is_ended(box):
    first = box.root / "first"
    job(box, verify=f"test -e {first} || {{ touch {first}; sleep 999; }}; test -f sweep")
    run = box.start_cw("run")
    until(first.exists)
    run.kill()
    run.wait()
    box.cw("run", expect=0)
    assert box.processes() == []


def test_a_queued_whip_survives_a_crash(box):
    actor = job(box, ["hold", "finish paint; finish sweep"])
    run = box.start_cw("run")
    actor.until_turn(1)
    box.cw("whip", "Blue, please", expect=0)
    run.kill()
    run.wait()
    actor.release()
    box.cw("run", expect=0)
    assert [whip.startswith("Blue, please") for whip in actor.whips] == [False, True]
