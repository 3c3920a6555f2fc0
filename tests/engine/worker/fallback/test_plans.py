"""A plan or a poke goes on with an agent in reserve."""

import time

import pytest

from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.engine.worker.fallback.helpers import QUICK, SHORT, changes_of_agent, knowing_limits, limit, until_reset
from tests.lab.actor import PLAN, VERIFY, Actor
from tests.lab.receiver import Receiver
from tests.lab.waiting import until

SHORT_LIMIT = limit(f"{SHORT}s")
BOTH_TASKS = "finish paint; finish sweep"


def job(box, own, *fallbacks, prices_of_fallback=None, **tables):
    """Each agent is given as its turns. Returns the actors."""
    actors = [Actor(box, turns) for turns in (own, *fallbacks)]
    in_reserve = [knowing_limits(actor) | {"prices": prices_of_fallback or {}} for actor in actors[1:]]
    box.write("PLAN.md", PLAN)
    agent = knowing_limits(actors[0]) | {"fallback": in_reserve}
    box.settings(agent=agent, evidence={"verify": [VERIFY]}, guard=QUICK | tables.pop("guard", {}), **tables)
    return actors


def rounds(box):
    return box.status()["budget"]["rounds"]


def test_the_work_goes_to_the_fallback_and_returns_after_the_reset_with_a_note_each_way(box):
    own, other = job(
        box,
        [SHORT_LIMIT, "finish sweep"],
        ["hold; finish paint; echo Painted it."],
        prices={"turn": 1},
        prices_of_fallback={"turn": 10},
    )
    run = box.start_cw("run")
    other.until_turn(1)
    box.until_state("working")
    assert box.agent()["fallback"].startswith("generic-cli has reached a usage limit until ")
    assert "fallback generic-cli has reached a usage limit" in box.cw("status").stdout
    until_reset(box)
    other.release()

    assert run.wait() == 0
    assert other.whips[0].startswith("Hand-over: you take over") and other.whips[0].count("Open the shop.") == 1
    assert "It is yours again" in own.whips[1] and "PLAN.md, paint" in own.whips[1] and "Painted it." in own.whips[1]
    assert (rounds(box), box.status()["budget"]["cost_usd"], box.agent()["fallback"]) == (2, 11, "")
    assert "Round 1: generic-cli (fallback 1) takes over from generic-cli" in box.read("CW-REPORT.md").replace("\\", "")


def test_an_outage_moves_the_work_down_the_list_and_the_note_is_sent_once(box):
    actors = job(box, ["exit 3"] * 3, [limit()], ["finish paint", "finish sweep"], guard={"backoff": "1s"})
    box.cw("run", expect=0)
    assert [len(actor.whips) for actor in actors] == [3, 1, 2] and rounds(box) == 2
    assert ["Hand-over" in whip for whip in actors[2].whips] == [True, False]
    assert "keeps failing" in changes_of_agent(box)[0]


def test_when_all_are_limited_the_earliest_reset_is_waited_for(box):
    own, soonest, last = job(box, [limit("3h")], [SHORT_LIMIT, BOTH_TASKS], [limit("2h")])
    run = box.start_cw("run")
    box.until_state("limited")
    assert box.agent()["until"] < time.time() + SHORT + 1 and "No agent can work now" in box.agent()["detail"]
    assert run.wait() == 0
    assert [len(actor.whips) for actor in (own, soonest, last)] == [1, 2, 1] and rounds(box) == 1


def test_an_engine_that_is_killed_in_a_fallbacks_turn_is_followed_by_one_that_adopts_it(box):
    own, other = job(box, [limit()], ["hold; finish paint", "finish sweep"])
    killed = box.start_cw("run")
    other.until_turn(1)
    killed.kill()
    killed.wait()
    run = box.start_cw("run")
    until(lambda: box.status()["engine"]["pid"] == run.pid)
    other.release()
    assert run.wait() == 0
    assert (len(own.whips), len(other.whips), rounds(box)) == (1, 2, 2)


def test_a_limit_that_has_reset_while_no_engine_ran_needs_no_fallback(box):
    own, other = job(box, [f"hold; {limit('1s')}", BOTH_TASKS], [])
    killed = box.start_cw("run")
    own.until_turn(1)
    killed.kill()
    killed.wait()
    own.release()
    until(lambda: not box.processes("wrapper.py"))
    ended_at = time.time()
    until(lambda: time.time() > ended_at + 2)
    box.cw("run", expect=0)
    assert (len(own.whips), other.whips, rounds(box)) == (2, [], 1)


def test_the_turn_of_a_fallback_that_has_left_the_settings_is_ended_first(box):
    own, other = job(box, [SHORT_LIMIT, BOTH_TASKS], ["hold"])
    killed = box.start_cw("run")
    other.until_turn(1)
    killed.kill()
    killed.wait()
    box.settings(agent=knowing_limits(own), evidence={"verify": [VERIFY]})
    (own.folder / "turn.2").write_text(f"pgrep -f '{other.folder}/mai[n]' || {{ {BOTH_TASKS}; }}; exit")
    box.cw("run", expect=0)
    assert (len(own.whips), rounds(box)) == (2, 1)


def test_the_owners_whip_follows_the_work_and_a_mention_waits_for_its_own_conversation(box):
    own, other = job(box, [limit(f"{2 * SHORT}s"), "echo Hello", "finish sweep"], ["hold; finish paint", "hold"])
    run = box.start_cw("run")
    other.until_turn(1)
    with Store(Project(box.project)) as store:
        ledger.queue(store, "agent", "mention", "Who is there?")
        ledger.queue(store, "agent", "owner", "Use a soft broom.")
    other.release(1)
    other.until_turn(2)
    until_reset(box, 2 * SHORT)
    other.release()

    assert run.wait() == 0
    assert len(other.whips) == 2 and other.whips[1].startswith("Use a soft broom.")
    assert own.whips[1].startswith("Who is there?") and "The owner has said: Use a soft broom." in own.whips[2]


def test_a_program_that_has_gone_missing_is_replaced_and_the_owner_is_told(box):
    other = Actor(box, ["finish sweep"])
    painter = Actor(box, ["finish paint; rm ../own-agent"])
    program = box.root / "own-agent"
    program.write_text(f'#!/bin/sh\nexec sh {painter.folder}/main "$1"\n')
    program.chmod(0o755)
    box.write("PLAN.md", PLAN)
    agent = {"adapter": "generic-cli", "options": {"command": [str(program)]}, "fallback": [other.table]}
    with Receiver() as receiver:
        notify = {"webhook": f"{receiver.url}/hook"}
        box.settings(agent=agent, evidence={"verify": [VERIFY]}, guard={"wait_for_agent_start": "1s"}, notify=notify)
        box.cw("run", expect=0)
        assert "which cannot be started" in str(receiver.posts)
    assert rounds(box) == 2


def test_a_dry_run_reads_the_answer_of_the_agent_on_duty(box):
    job(box, [limit()], ["echo '<!-- CW:BLOCKED no paint -->'"], guard={"max_rounds": 1})
    box.cw("run", expect=10)
    assert "no paint" in box.cw("judge").stdout


@pytest.mark.programs("bwrap")
def test_a_fallbacks_turns_are_confined_like_the_agents(box):
    script = f"touch {box.home}/escaped; touch paint sweep; sed -i 's/\\[ \\]/[x]/' PLAN.md"
    own = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", limit()], "limit_pattern": "limit"}}
    fallback = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", script]}}
    box.write("PLAN.md", PLAN)
    box.settings(agent=own | {"fallback": [fallback]}, evidence={"verify": [VERIFY]}, sandbox={"turns": True})
    box.cw("run", expect=0)
    assert not (box.home / "escaped").exists()


def test_a_poke_goes_on_with_the_fallback(box):
    _, other = job(box, ["touch begun; echo Next I will sweep.", limit()], ["echo CW:DONE"])
    box.cw("poke", expect=0)
    assert "Next I will sweep." in other.whips[0] and "There is no written plan" in other.whips[0]


@pytest.mark.parametrize(
    ("fallback", "message"),
    [
        ({"options": {"command": ["no-such-agent"]}, "prices": {"turn": 1}}, "agent.fallback[1].options.command"),
        ({"options": {"command": ["true"]}}, "Set agent.fallback[1].prices.turn"),
    ],
)
def test_a_fallback_that_could_not_step_in_refuses_the_run_before_the_first_whip(box, fallback, message):
    own = Actor(box)
    box.write("PLAN.md", PLAN)
    agent = own.table | {"fallback": [{"adapter": "generic-cli"} | fallback]}
    box.settings(agent=agent, evidence={"verify": [VERIFY]}, prices={"turn": 1}, guard={"max_cost_usd": 5})
    assert message in box.cw("run", expect=1).stderr
    assert message in " ".join(box.cw("doctor", expect=1).stdout.split())
    assert own.whips == []


def test_without_a_fallback_a_named_limit_is_waited_out_and_a_failure_backs_off(box):
    (own,) = job(box, [limit("1s"), "exit 1", "echo Overloaded; exit 1", "finish paint; exit 1", "finish sweep"])
    printed = box.cw("run", expect=0).stdout
    assert "limited: Usage limit reached" in printed and "Backing off. the agent exited with code 1: Overl" in printed
    assert (len(own.whips), rounds(box)) == (5, 2)


def test_a_turn_that_fails_after_declaring_itself_blocked_is_heard(box):
    (own,) = job(box, ["echo '<!-- CW:BLOCKED no paint -->'; exit 1"], guard={"max_blocked_rounds": 1})
    assert "no paint" in box.cw("run", expect=14).stdout
    assert len(own.whips) == 1


@pytest.mark.parametrize(("retries", "first_turns"), [(2, []), (6, [limit("3s")])], ids=["at once", "after its limit"])
def test_an_agent_that_only_crashes_leaves_the_work_to_the_fallback(box, retries, first_turns):
    crashes = ["echo 'cannot reach the model' >&2; exit 1"] * 50
    job(box, crashes, [*first_turns, BOTH_TASKS], guard={"backoff": "2ms", "max_retries": retries})
    box.cw("run", expect=0)
    assert box.status()["budget"]["rounds"] == 1
