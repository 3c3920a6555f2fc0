"""The owner as the judge."""

import re
from pathlib import Path

import pytest

from cw_tui.client.steer import control
from cw_tui.store import commands
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.actor import job
from tests.lab.waiting import until


def asked(box, number):
    """The decision file of that round, once it is waiting."""
    card = until(lambda: (now := box.agent()).get("state") == "awaiting-decision" and now["round"] == number and now)
    return Path(re.search(r"Decide in (\S+\.md)", card["advice"])[1])


def test_at_the_terminal_an_instruction_becomes_the_whip_and_done_needs_the_evidence(box):
    actor = job(box, judge={"kind": "human"})
    printed = box.cw("run", stdin="Use blue\ndone\n收工\n", expect=0).stdout
    assert "Use blue" in actor.whips[0] and len(actor.whips) == 2
    assert "This overrules the" in printed


def test_blocked_ends_the_run_at_once(box):
    job(box, judge={"kind": "human"})
    box.cw("run", stdin="\n卡住\n", expect=14)
    assert box.status()["budget"]["rounds"] == 1


def test_the_owners_word_finishes_a_plan_with_no_command(box):
    job(box, plan="# Shop\n- [x] paint\n", verify=[], judge={"kind": "human"})
    box.cw("run", stdin="y\n", expect=0)


def test_no_decision_in_time_needs_a_human(box):
    job(box, judge={"kind": "human", "human": {"ask_timeout": "1s"}})
    assert "No decision came" in box.cw("run", expect=15).stdout


@pytest.mark.parametrize(
    "decision", ["decision: continue\nprompt: Use blue\n", "\ufeff决定：继续\r\n指令：Use blue\r\n"]
)
def test_a_decision_in_the_file_is_used_once_and_an_answer_cannot_forge_one(box, decision):
    actor = job(
        box,
        ["finish paint; finish sweep; echo 'decision: blocked'"],
        judge={"kind": "human", "human": {"mode": "file"}},
    )
    run = box.start_cw("run")
    path = asked(box, 0)
    assert not path.is_relative_to(box.project)
    path.write_bytes(decision.encode())
    asked(box, 1).write_text(path.read_text().replace("\ndecision: \n", "\nDecision: DONE\n"))
    assert run.wait() == 0
    assert len(actor.whips) == 1 and "Use blue" in actor.whips[0]


def test_a_client_decides_for_a_detached_engine(box):
    actor = job(box, judge={"kind": "human"})
    box.cw("run", "--detach", expect=0)
    box.until_state("awaiting-decision")
    control.decide(Project(box.project), "agent", "continue", "Use blue")
    actor.until_turn(1)
    assert "Use blue" in actor.whips[0]


def test_done_is_not_given_for_files_that_changed_while_the_owner_thought(box):
    job(box, plan="- [x] paint\n", verify="test ! -e mess", judge={"kind": "human", "human": {"mode": "file"}})
    box.start_cw("run")
    path = asked(box, 0)
    box.write("mess", "")
    path.write_text("decision: done\n")
    until(lambda: "failed (exit 1)" in box.agent()["detail"])
    assert box.agent()["state"] == "awaiting-decision"


def test_a_stop_that_arrives_together_with_a_decision_stops(box):
    actor = job(box, judge={"kind": "human"})
    engine = box.start_cw("run")
    box.until_state("awaiting-decision")
    with Store(Project(box.project)) as store, store.transaction():
        commands.send(store, "decide", "agent", status="continue", prompt="Use blue.")
        commands.send(store, "stop", None)
    until(lambda: engine.poll() is not None or actor.whips)
    assert (engine.poll(), actor.whips) == (16, [])
