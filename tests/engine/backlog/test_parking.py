"""A question holds up one task, and what is wrong with a worker holds up none."""

import psutil
import pytest

from tests.lab.backlog import BRANCH, HONEST, Night, TaskActor
from tests.lab.waiting import until

ASKS = "echo half >half; echo 'I looked at both.'; blocked 'Postgres or SQLite?'"


def test_a_blocked_task_is_parked_at_once_and_an_answer_continues_it_with_its_work(box):
    night = Night(box, ["Pick", "Migrate (after 1)", "Sweep"], {"1": [ASKS, "mv half whole; done_"]})

    night.work(expect=15)
    assert night.states() == {"1": "parked", "2": "waiting", "3": "landed"}
    assert night.tasks()["1"]["question"].startswith("I looked at both.\nPostgres or SQLite?")
    assert "half" in night.files(night.git("for-each-ref '--format=%(refname)' refs/cw/tasks"))

    box.cw("answer", "1", "Use SQLite.", expect=0)
    box.cw("run", expect=0)
    assert "Use SQLite." in night.actor.whips("1")[1]
    assert night.landed() == ["3", "1", "2"] and "whole" in night.files()


def test_an_answer_reaches_a_running_engine(box):
    night = Night(box, ["Pick", "Slow"], {"1": [ASKS, HONEST], "2": f"hold; {HONEST}"})
    engine = night.start("-j", "2")
    night.until_state("1", "parked")
    box.cw("answer", "1", "Use SQLite.", expect=0)
    night.until_state("1", "landed")
    night.actor.release("2")
    assert engine.wait() == 0


@pytest.mark.parametrize(
    ("turn", "whips", "cause"),
    [
        ("done_", 2, "changed no file"),
        ("echo Hm.", 2, "without declaring"),
        ("touch x; echo Hm.", 2, "without declaring"),
        ("touch x.bad; done_", 6, "The limit of 6 rounds"),
        ("touch $turn.bad; done_", 6, "The limit of 6 rounds"),
        ("echo true >check.sh; touch x.bad; done_", 2, "check.sh"),
    ],
)
def test_a_task_that_gets_nowhere_is_parked_and_the_worker_takes_the_next(box, turn, whips, cause):
    night = Night(box, ["Hard", "Easy"], {"1": turn})
    night.work(expect=15)
    assert night.states() == {"1": "parked", "2": "landed"}
    assert cause in night.tasks()["1"]["question"] and len(night.actor.whips("1")) == whips


def test_an_answer_gives_a_task_its_rounds_again(box):
    night = Night(box, ["Hard"], {"1": ["touch 1.bad; done_", "rm 1.bad; touch ok; done_"]}, backlog={"max_rounds": 1})
    night.work(expect=15)
    box.cw("answer", "1", "Remove it.", expect=0)
    night.work()


def test_a_tasks_own_time_and_cost_park_it_alone(box):
    turns = {"1": "touch begun; hold", "2": "touch $turn.bad; done_"}
    limits = {"max_wall_clock": "4s", "max_cost_usd": 2}
    night = Night(box, ["Slow", "Dear", "Easy"], turns, backlog=limits, prices={"turn": 1})
    night.work(expect=15)
    tasks = night.tasks()
    assert "time limit" in tasks["1"]["question"] and tasks["2"]["cost_usd"] == 2
    assert night.landed() == ["3"]


def test_the_nights_budget_parks_nothing_and_a_larger_one_goes_on(box):
    night = Night(box, ["One", "Two", "Three"])
    night.work("--max-rounds", "2", "-j", "2", expect=10)
    assert night.states() == {"1": "landed", "2": "landed", "3": "ready"}
    box.cw("run", expect=10)
    box.cw("run", "--max-rounds", "3", expect=0)


def test_a_task_that_changed_nothing_counts_as_landed_once_the_owner_accepts(box):
    night = Night(box, ["Run the tests", "Ship (after 1)"], {"1": "done_"})
    night.work(expect=15)
    box.cw("accept", "1", expect=0)
    box.cw("run", expect=0)
    assert night.landed() == ["2"] and night.tasks()["1"] | {"commit": None, "state": "landed"} == night.tasks()["1"]


def test_dropping_a_task_parks_those_that_wait_for_it_until_they_are_answered(box):
    night = Night(box, ["Pick", "Migrate (after 1)"], {"1": ASKS})
    night.work(expect=15)
    box.cw("drop", "1", expect=0)
    assert "task 1" in night.tasks()["2"]["question"]
    box.cw("answer", "2", "Do without.", expect=0)
    box.cw("run", expect=0)
    assert night.landed() == ["2"] and "Do without." in night.actor.whips("2")[0]


def test_dropping_a_task_in_hand_ends_its_turn_and_keeps_its_work(box):
    night = Night(box, ["Endless", "Easy"], {"1": "touch begun; touch $here/begun; hold"})
    engine = night.start()
    until((night.actor.folder / "begun").exists)
    box.cw("drop", "1", expect=0)
    assert engine.wait() == 0
    assert night.landed() == ["2"]
    assert "begun" in night.files(night.git("for-each-ref '--format=%(refname)' refs/cw/tasks"))


def test_a_landed_task_is_dropped_only_if_the_rest_stands_without_it(box):
    check = "sh check.sh && { [ ! -e task-4.txt ] || [ -e task-3.txt ]; }"
    night = Night(box, ["One", "Two (after 1)", "Three", "Four", "Five"], verify=check)
    night.work()
    tip = night.git(f"rev-parse {BRANCH}")

    assert "needed by" in box.cw("drop", "1", expect=1).stderr
    assert "would be red" in box.cw("drop", "3", expect=1).stderr
    assert night.git(f"rev-parse {BRANCH}") == tip and set(night.states().values()) == {"landed"}

    box.cw("drop", "2", expect=0)
    assert night.landed() == ["1", "3", "4", "5"] and night.states()["2"] == "dropped"
    assert night.tasks()["5"]["commit"] == night.git(f"rev-parse {BRANCH}")
    assert all(sorted(night.files(commit)) in night.checks for commit in night.git(f"rev-list {BRANCH}").split())
    assert night.git(f"for-each-ref --points-at {tip} refs/cw")


def test_an_answer_to_a_landed_task_lands_as_a_task_of_its_own(box):
    night = Night(box, ["Paint"])
    night.work()
    box.cw("answer", "1", "Make it blue.", expect=0)
    box.cw("run", expect=0)
    assert night.landed() == ["1", "1-more"] and "Make it blue." in night.actor.whips("1-more")[0]


def test_a_worker_that_cannot_start_parks_no_task(box):
    night = Night(box, ["One", "Two"])
    broken = {"name": "broken", "adapter": "generic-cli", "options": {"command": ["no-such-agent"]}}
    box.settings(evidence={"verify": ["sh check.sh"]}, agents=[broken, {"name": "good"} | night.actor.table])
    night.work()
    assert sorted(night.landed()) == ["1", "2"]


def test_a_workers_own_limit_leaves_the_rest_to_the_others(box):
    night = Night(box, ["One", "Two", "Three", "Four"], {"2": f"hold; {HONEST}"})
    frugal = TaskActor(box, name="frugal")
    agents = [{"name": "frugal", "guard": {"max_rounds": 1}} | frugal.table, {"name": "other"} | night.actor.table]
    box.settings(evidence={"verify": ["sh check.sh"]}, agents=agents)
    engine = night.start()
    night.until_state("1", "landed")
    night.actor.release("2")
    assert engine.wait() == 0
    assert [task for task in "1234" if frugal.whips(task)] == ["1"]


def test_a_stop_keeps_the_work_and_fewer_workers_take_it_up(box):
    first_turn = "touch half-$CW_TASK $here/begun-$CW_TASK; hold"
    night = Night(box, ["One", "Two"], {task: [first_turn, "done_"] for task in "12"})
    engine = night.start("-j", "2")
    until(lambda: len(list(night.actor.folder.glob("begun-*"))) == 2)
    box.cw("stop", expect=0)
    assert engine.wait() == 16 and set(night.states().values()) == {"ready"}

    night.work("-j", "1")
    assert {"half-1", "half-2"} < set(night.files()) and "in the files already" in night.actor.whips("2")[1]


def test_a_killed_engines_turn_is_adopted_and_its_task_lands_once(box):
    night = Night(box, ["One", "Two"], {"1": f"touch early; hold; {HONEST}"})
    engine = night.start()
    night.actor.until_turn("1")
    engine.kill()
    engine.wait()
    night.actor.release("1")

    box.cw("run", expect=0)
    assert night.landed() == ["1", "2"] and "early" in night.files() and len(night.actor.whips("1")) == 1


def test_the_owners_whip_goes_to_the_task_before_it_lands(box):
    night = Night(box, ["One"], {"1": [f"hold; {HONEST}", "touch blue; done_"]})
    engine = night.start()
    night.actor.until_turn("1")
    box.cw("whip", "Make it blue.", expect=0)
    night.actor.release("1")
    assert engine.wait() == 0
    assert night.landed() == ["1"] and "blue" in night.files()


def test_a_pause_holds_the_tasks_back_and_may_end_the_run(box):
    night = Night(box, ["One", "Two"], {"1": f"hold; {HONEST}"})
    engine = night.start("--exit-on-pause")
    night.actor.until_turn("1")
    box.cw("pause", expect=0)
    night.actor.release("1")
    assert engine.wait() == 16 and night.states() == {"1": "landed", "2": "ready"}


def test_a_reviewers_objection_goes_to_the_agent_before_the_task_lands(box):
    script = "if [ -e polished ]; then echo CW-REVIEW: APPROVE; else echo CW-REVIEW: OBJECT It is not polished.; fi"
    reviewer = {"adapter": "generic-cli", "options": {"command": ["sh", "-c", script, "{text}"]}}
    night = Night(box, ["Polish"], {"1": [HONEST, "touch polished; done_"]}, judge={"reviewer": reviewer})
    night.work()
    assert "not polished" in night.actor.whips("1")[1] and "polished" in night.files()


def test_a_full_disk_ends_the_engine_with_a_message_and_loses_no_work(box):
    night = Night(box, ["One", "Two"], {"1": f"hold; {HONEST}"})
    engine = box.start("sh", "-c", "cw work TODO.md 2>&1 | cat")
    night.actor.until_turn("1")
    box.until_state("working")
    psutil.Process(box.status()["engine"]["pid"]).rlimit(psutil.RLIMIT_FSIZE, (1, 1))
    night.actor.release("1")
    engine.wait()
    assert "free disk space" in engine.output() and "Traceback" not in engine.output()

    box.cw("run", expect=0)
    assert night.landed() == ["1", "2"] and len(night.actor.whips("1")) == 1


def test_a_task_is_not_dropped_if_anothers_own_command_needs_it(box):
    night = Night(box, "- [ ] Paint\n- [ ] Sweep\n  verify: `cat task-1.txt task-2.txt`\n")
    night.work()
    assert "cat task-1.txt" in box.cw("drop", "1", expect=1).stderr


def test_an_answer_continues_all_of_a_group_that_was_dropped_after_it_had_landed(box):
    night = Night(box, "## Tests first\n- [ ] Test the cart\n## Core\n- [ ] Add the cart\n")
    assert "Tasks 1, 2 have landed" in night.work().stdout
    box.cw("drop", "2", expect=0)
    box.cw("answer", "1", "Once more", expect=0)
    box.cw("run", expect=0)
    assert night.states() == {"1": "landed", "2": "landed"}


FAILS = "echo 'Not logged in' >&2; exit 1"
FEW_RETRIES = {"max_retries": 1, "backoff": "10ms"}


def test_a_worker_whose_program_only_fails_leaves_its_task_to_another(box):
    night = Night(box, ["Paint", "Sweep"])
    broken = TaskActor(box, otherwise=FAILS, name="broken")
    agents = [night.actor.table | {"name": "good"}, broken.table | {"name": "bad"}]
    box.settings(agents=agents, evidence={"verify": ["sh check.sh"]}, guard=FEW_RETRIES)
    night.work()
    assert broken.whips("2") and sorted(night.landed()) == ["1", "2"]


def test_one_task_that_fails_its_agent_is_parked_and_two_in_a_row_are_not(box):
    night = Night(box, ["Crash", "Paint", "Sweep", "Dust", "Mop"], {"2": HONEST}, otherwise=FAILS, guard=FEW_RETRIES)
    assert "keeps failing" in night.work(expect=15).stdout
    assert list(night.states().values()) == ["parked", "landed", "ready", "ready", "ready"]
