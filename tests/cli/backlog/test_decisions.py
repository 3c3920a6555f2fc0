"""`cw answer`, `cw accept`, `cw drop` and `cw whip` in a backlog run."""

import pytest

from tests.lab.backlog import HONEST, Night
from tests.lab.sandbox import CW

ASKS = ["blocked 'Euro or dollar?'", HONEST]


def test_with_no_engine_an_answer_is_only_recorded_and_the_id_may_be_typed_loosely(box):
    night = Night(box, ["T001 Price"], {"T001": ASKS})
    night.work(expect=15)

    assert "empty" in box.cw("answer", "T001", " \n", expect=1).stderr
    assert "20,000" in box.cw("answer", "T001", "x" * 20_001, expect=1).stderr
    assert 'no task "T9"' in box.cw("answer", "T9", "Euro.", expect=1).stderr
    assert night.states() == {"T001": "parked"}

    longest = "Euro. ".ljust(19_996, "€") + "End."
    assert "`cw run` goes on" in box.cw("answer", "#t001", longest, expect=0).stdout
    assert (night.states(), len(night.actor.whips("T001"))) == ({"T001": "ready"}, 1)
    assert "has asked nothing" in box.cw("answer", "T001", "Again.", expect=1).stderr

    box.cw("run", expect=0)
    assert longest in night.actor.whips("T001")[1]


def test_a_running_engine_takes_the_answer_at_once_and_a_whip_reaches_only_a_task_in_hand(box):
    night = Night(box, ["Price", "Paint"], {"1": ASKS, "2": [f"hold; {HONEST}", "done_"]})
    run = night.start("-j", "2")
    night.until_state("1", "parked")
    night.actor.until_turn("2")

    status = box.cw("status", expect=0).stdout
    assert "0 of 2 landed, 1 parked, 1 working" in status and "task     2: Paint" in status
    idle = next(card["name"] for card in box.status()["agents"] if not card["title"])
    assert "cw answer" in box.cw("whip", "Hello.", "--name", idle, expect=1).stderr
    box.cw("whip", "Make it blue.", expect=0)
    assert "cw run" not in box.cw("answer", "1", "Euro.", expect=0).stdout
    night.until_state("1", "landed")

    night.actor.release("2")
    assert run.wait() == 0
    assert "Make it blue." in night.actor.whips("2")[1]

    assert "cw answer" in box.cw("whip", "More.", "--all", expect=1).stderr
    assert "cw answer" in box.cw("whip", "More.", "--name", idle, expect=1).stderr
    assert (night.actor.whips(""), night.git("status --porcelain")) == ([], "")


def test_dropping_a_task_parks_those_that_wait_and_a_needed_one_stays(box):
    night = Night(box, ["Paint", "Sign (after 1)", "Price", "Open (after 3)"], {"3": ASKS})
    night.work(expect=15)

    assert "needed" in box.cw("drop", "1", expect=1).stderr
    assert "`cw inbox`" in box.cw("drop", "#3", expect=0).stdout
    assert night.states() == {"1": "landed", "2": "landed", "3": "dropped", "4": "parked"}
    assert "no task has anything to accept" in box.cw("accept", expect=1).stderr


def test_a_supervised_agent_decides_nothing_and_sees_no_other_task(box):
    log = box.root / "tries"
    commands = "'answer 1 Euro' 'accept 1' 'drop 1' tasks inbox 'diff --all'"
    tries = f'for try in {commands}; do {CW} $try; echo "exit $?"; done >{log} 2>&1'
    night = Night(box, ["Price", "Paint"], {"1": ASKS, "2": f"{tries}; {HONEST}"})

    night.work(expect=15)

    assert log.read_text().count("is for the owner") == log.read_text().count("exit 1") == 6
    assert night.states() == {"1": "parked", "2": "landed"}


@pytest.mark.programs("tmux")
def test_in_a_terminal_it_offers_to_go_on(box):
    night = Night(box, ["Price", "Tax"], {"1": ASKS, "2": ASKS})
    night.work(expect=15)
    terminal = box.tmux("sh", "-i")

    terminal.enter('cw answer 1 Euro; echo "exit $?"; read _; clear; cw answer 2 None')
    terminal.until("Go on with the run now? [y/N]")
    terminal.press("Enter")
    terminal.until("exit 0")
    assert night.states() == {"1": "ready", "2": "parked"}

    terminal.press("Enter")
    terminal.until("Task 2 continues")
    terminal.enter("y")
    night.until_state("2", "landed")
    assert night.landed() == ["1", "2"]
