"""Every loop is bounded, and each bound has its exit code."""

import signal
from datetime import datetime, timedelta

import pytest

from tests.lab.actor import HONEST, VERIFY, job
from tests.lab.waiting import until

BUSYWORK = "echo $turn >scratch"


def test_rounds_run_out_and_the_run_goes_on_with_more(box):
    actor = job(box, [BUSYWORK, BUSYWORK, *HONEST], guard={"max_rounds": 2})
    box.cw("run", expect=10)
    assert "max-rounds" in box.read("CW-REPORT.md")
    box.cw("run", expect=10)
    assert len(actor.whips) == 2
    box.cw("run", "--max-rounds", "4", expect=0)
    assert (len(actor.whips), box.status()["run"]) == (4, 1)


def test_the_work_after_the_last_whip_is_still_judged(box):
    job(box, guard={"max_rounds": 2})
    box.cw("run", expect=0)


def test_fresh_discards_the_spent_budget(box):
    actor = job(box, [BUSYWORK, BUSYWORK, *HONEST], guard={"max_rounds": 2})
    box.cw("run", expect=10)
    box.cw("run", "--fresh", expect=0)
    assert (len(actor.whips), box.status()["budget"]["rounds"]) == (4, 2)


def test_the_wall_clock_ends_a_turn_and_its_children(box):
    job(box, ["setsid sleep 999 & hold"], guard={"max_wall_clock": "3s"})
    box.cw("run", expect=11)
    assert box.processes() == []


def test_two_dollar_turns_under_a_five_dollar_cap_end_after_the_third(box):
    actor = job(box, [], otherwise=BUSYWORK, guard={"max_cost_usd": 5}, prices={"turn": 2})
    box.cw("run", expect=12)
    assert (len(actor.whips), box.status()["budget"]["cost_usd"]) == (3, 6)


def test_a_cost_cap_that_cannot_be_kept_is_refused_at_the_start(box):
    actor = job(box, guard={"max_cost_usd": 5})
    assert "prices.turn" in box.cw("run", expect=1).stderr
    assert actor.whips == []


def test_a_plea_in_new_words_each_turn_is_a_stall(box):
    actor = job(box, [], otherwise='echo "Please, for time number $turn, I need the key."')
    box.cw("run", expect=13)
    assert ["change your approach" in whip for whip in actor.whips] == [False, False, True]


@pytest.mark.parametrize("writes", ["echo $$ >junit.xml", "mkdir -p logs; touch logs/$$"])
def test_a_check_that_writes_files_neither_hides_a_stall_nor_holds_up_done(box, writes):
    actor = job(box, ["true", "true", "true", *HONEST], verify=f"{writes}; echo took $$ ms; {VERIFY}")
    box.cw("run", expect=13)
    assert len(actor.whips) == 3
    box.cw("run", expect=0)
    assert len(actor.whips) == 5


def test_an_agent_that_only_runs_the_check_stalls(box):
    job(box, [], otherwise="echo $$ >junit.xml", verify="echo $$ >junit.xml; false")
    box.cw("run", expect=13)
    assert box.status()["budget"]["rounds"] == 3


def test_work_that_the_check_reformats_is_still_work(box):
    box.write("code", "start\n")
    formatter = "tr a-z A-Z <code >c && mv c code; false"
    job(box, [], otherwise="echo more >>code", verify=formatter, guard={"max_rounds": 4})
    box.cw("run", expect=10)


def test_blocked_twice_ends_the_run(box):
    actor = job(box, [], otherwise="echo '<!-- CW:BLOCKED the paint shop is closed -->'")
    box.cw("run", expect=14)
    assert len(actor.whips) == 2
    assert "the paint shop is closed" in box.read("CW-REPORT.md")


def test_an_agent_that_keeps_crashing_is_retried_and_then_stalls_with_its_error(box):
    actor = job(box, [], otherwise="echo out of brushes >&2; exit 3", guard={"max_retries": 2, "backoff": "10ms"})
    assert "out of brushes" in box.cw("run", expect=13).stdout
    assert (len(actor.whips), box.status()["budget"]["rounds"]) == (5, 3)


def test_a_silent_turn_is_ended_with_its_children_and_the_run_goes_on(box):
    job(box, ["finish paint; setsid sleep 999 & sleep 999", "finish sweep"], guard={"wait_for_agent_idle": "3s"})
    assert "time limit" in box.cw("run", expect=0).stdout
    assert box.processes() == []


def test_a_background_process_holding_stdout_neither_prolongs_the_turn_nor_outlives_a_stop(box):
    actor = job(box, ["finish paint; sleep 999 &", "setsid sleep 999 & hold"])
    run = box.start_cw("run")
    actor.until_turn(2)
    until(lambda: len(box.processes("sleep 999")) == 2)
    box.cw("stop", expect=0)
    assert run.wait() == 16
    assert box.processes() == [] and "stopped" in box.read("CW-REPORT.md")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_saves_the_state_and_the_run_goes_on_later(box, how):
    actor = job(box, ["finish paint", "hold", "finish sweep"])
    run = box.start_cw("run")
    actor.until_turn(2)
    run.send_signal(how)
    assert run.wait() == 130
    assert "aborted" in box.read("CW-REPORT.md") and box.processes() == []
    box.cw("run", expect=0)
    assert box.status()["budget"]["rounds"] == len(actor.whips) == 3


def test_a_lost_terminal_stops_nothing(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    run = box.start_cw("run")
    actor.until_turn(1)
    run.send_signal(signal.SIGHUP)
    actor.release()
    assert run.wait() == 0


def window(start_hours, end_hours):
    start, end = ((datetime.now() + timedelta(hours=hours)).strftime("%H:%M") for hours in (start_hours, end_hours))
    return {"from": start, "to": end}


@pytest.mark.parametrize("key", ["quiet_hours", "work_window"])
def test_outside_the_window_cw_waits_and_still_answers_pause_and_stop(box, key):
    actor = job(box, guard={key: window(2, 3)})
    run = box.start_cw("run")
    until(lambda: box.status().get("status") == "waiting")
    assert box.agent()["until"] and not box.status()["budget"]["clock_running"]
    box.cw("pause", expect=0)
    box.until_state("paused")
    box.cw("stop", expect=0)
    assert run.wait() == 16 and actor.whips == []
    box.cw("resume", expect=0)
    box.cw("run", "--no-quiet-hours", expect=0)


def test_quiet_hours_win_over_the_work_window(box):
    job(box, guard={"quiet_hours": window(-1, 1), "work_window": window(2, 3)})
    box.cw("run", expect=0)


def test_a_cooldown_holds_the_next_whip(box):
    actor = job(box, guard={"cooldown": "1h"})
    box.start_cw("run")
    until(lambda: box.agent().get("detail") == "Cooling down.")
    assert len(actor.whips) == 1


def test_the_advice_names_the_command_that_continues_this_run(box):
    job(box, guard={"max_rounds": 1})
    box.sh("cp cw.toml night.toml")
    box.cw("run", "--config", "night.toml", expect=10)
    assert "`cw run --config night.toml --max-rounds N`" in box.read("CW-REPORT.md")
    box.cw("run", "--config", "night.toml", "--max-rounds", "2", expect=0)
    assert box.status()["run"] == 1


def test_naming_the_default_settings_file_continues_the_same_run(box):
    job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    box.cw("run", "--config", "cw.toml", expect=10)
    assert box.status()["run"] == 1
