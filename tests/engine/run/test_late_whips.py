"""A whip after the engine has left continues the run, so its turn is judged like any other."""

import pytest

from adapters.errors import Problem
from cw_tui.client.steer import control
from cw_tui.store.project import Project
from tests.lab.actor import HONEST, PLAN, Actor, crew, job
from tests.lab.waiting import until

ALL = "finish paint; finish sweep"
BLOCKED = "echo '<!-- CW:BLOCKED which colour -->'"


def verdicts(box):
    return {event["round"]: event["status"] for event in box.journal("verdict")}


def until_engine_left(box):
    until(lambda: not box.status()["engine"]["alive"], explain=box.status)


def test_a_run_that_the_turn_breaks_is_no_longer_done(box):
    job(box, [ALL, "rm paint"], guard={"max_rounds": 2})
    box.cw("run", expect=0)
    box.cw("whip", "Strip the paint", expect=10)
    status = box.status()
    assert (status["run"], status["stop_reason"], status["exit_code"]) == (1, "max-rounds", 10)
    assert "max-rounds" in box.read("CW-REPORT.md")


def test_the_run_goes_on_until_it_is_done_again_with_the_flags_that_it_had(box):
    actor = job(box, ["touch paint sweep; sed -i 's/\\[ \\]/[x]/' other.md", "rm paint", "touch paint"])
    box.write("other.md", PLAN)
    box.cw("run", "--plan", "other.md", "--max-rounds", "3", expect=0)
    box.cw("whip", "Strip the paint", expect=0)
    assert actor.whips[1].startswith("Strip the paint")
    assert verdicts(box) == {0: "continue", 1: "done", 2: "continue", 3: "done"}
    assert box.status()["budget"]["max_rounds"] == 3


@pytest.mark.parametrize(("turn", "exit_code"), [(BLOCKED, 14), ("true", 13)], ids=["blocked", "stalled"])
def test_an_answer_to_an_agent_that_got_stuck_is_judged(box, turn, exit_code):
    actor = job(box, [turn, ALL], guard={"max_blocked_rounds": 1, "max_stall_rounds": 1})
    box.cw("run", expect=exit_code)
    box.cw("whip", "Green", expect=0)
    assert actor.whips[1].startswith("Green") and box.status()["stop_reason"] == "done"


@pytest.mark.parametrize("how", ["stopped", "killed"])
def test_after_a_run_that_was_cut_short_the_whip_goes_first(box, how):
    actor = job(box, ["hold", ALL], runtime={"exit_on_done": False})
    run = box.start_cw("run")
    actor.until_turn(1)
    if how == "stopped":
        box.cw("stop", expect=0)
    else:
        run.kill()
    run.wait()
    actor.release()
    box.cw("whip", "Green", expect=0)
    assert actor.whips[1].startswith("Green") and verdicts(box)[2] == "done"


@pytest.mark.parametrize(("turn", "stop"), [(ALL, "done"), ("true", "max-rounds")])
def test_with_no_round_left_nothing_is_sent_until_the_limit_is_raised(box, turn, stop):
    actor = job(box, [turn, ALL], guard={"max_rounds": 1})
    box.cw("run")
    assert "--max-rounds" in box.cw("whip", "Too late", expect=10).stderr
    assert (box.status()["stop_reason"], box.agent()["queued"]) == (stop, 0)
    box.cw("whip", "Green", "--max-rounds", "2", expect=0)
    assert len(actor.whips) == 2 and actor.whips[1].startswith("Green")


def test_with_no_money_left_nothing_is_sent(box):
    actor = job(box, guard={"max_cost_usd": 1}, prices={"turn": 1})
    box.cw("run", expect=12)
    assert "$1.00 is spent" in box.cw("whip", "Green", expect=12).stderr and len(actor.whips) == 1


def test_only_the_named_agent_continues_and_the_exit_code_is_the_whole_runs(box):
    actors = {"api": Actor(box, [ALL, "touch sign"]), "web": Actor(box, [BLOCKED])}
    crew(box, actors, guard={"max_blocked_rounds": 1})
    box.cw("run", expect=14)
    box.cw("whip", "Hang a sign", "--name", "api", expect=14)
    assert (box.agent("api")["stop_reason"], box.agent("api")["round"]) == ("done", 2)
    assert len(actors["web"].whips) == 1


def test_another_jobs_settings_are_refused(box):
    actor = job(box, [ALL])
    box.cw("run", expect=0)
    box.write("other.toml", box.read("cw.toml"))
    assert "cw run --config" in box.cw("whip", "Green", "--config", "other.toml", expect=2).stderr
    assert len(actor.whips) == 1


def test_an_engine_that_stays_after_done_takes_the_whip(box):
    job(box, [ALL, "rm paint"], runtime={"exit_on_done": False}, guard={"max_rounds": 2})
    run = box.start_cw("run")
    until(lambda: box.status()["stop_reason"] == "done")
    assert "Queued" in box.cw("whip", "Strip the paint", expect=0).stdout
    assert run.wait() == 10


@pytest.mark.parametrize(("turn", "stop"), [("touch sign", "done"), ("rm paint", "max-rounds")])
def test_the_panels_follow_up_on_a_finished_run_is_judged(box, turn, stop):
    actor = job(box, [ALL, turn], guard={"max_rounds": 2})
    box.cw("run", expect=0)
    project = Project(box.project)
    control.queue_whip(project, "One more thing", ["agent"])
    control.continue_agent(project, "agent")
    until_engine_left(box)
    assert actor.whips[1].startswith("One more thing")
    assert (box.status()["stop_reason"], max(verdicts(box))) == (stop, 2)


def test_a_follow_up_with_no_round_left_waits_for_the_budget(box):
    actor = job(box, guard={"max_rounds": len(HONEST)})
    box.cw("run", expect=0)
    project = Project(box.project)
    control.queue_whip(project, "One more thing", ["agent"])
    with pytest.raises(Problem, match="Raise the budget first"):
        control.continue_agent(project, "agent")
    control.set_limits(project, max_rounds=3)
    until(lambda: verdicts(box).get(3) == "done", explain=box.status)
    assert actor.whips[2].startswith("One more thing")
