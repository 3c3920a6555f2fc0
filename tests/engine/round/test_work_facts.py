"""What the cards, the rounds and the tasks say about the work."""

import time

from cw_tui.store import history, tasks, workers
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from tests.lab.actor import job
from tests.lab.backlog import Night, shared_folder
from tests.lab.waiting import until

PYTEST = "python -m pytest -q"
TESTS = """import os, pytest
def test_paint(): assert os.path.exists("paint")
def test_sweep(): assert os.path.exists("sweep")
def test_tidy(): assert not os.path.exists("mess")
@pytest.mark.skip
def test_later(): ...
"""


def rounds_of(box, key):
    with Store(Project(box.project)) as store:
        return history.rounds(store, 1, key)


def sizes(box):
    with Store(Project(box.project)) as store:
        return {task.id: task.size and tuple(task.size.values()) for task in tasks.load(store, 1)}


def test_a_round_names_its_files_and_the_tests_that_it_fixed_and_broke(box):
    box.write("test_shop.py", TESTS)
    many = "for n in $(seq 10 39); do echo $n >z$n; done"
    job(box, ["finish paint; touch mess", f"finish sweep; rm mess; {many}"], verify=[PYTEST, "date +%N >made.txt"])

    box.cw("run", expect=0)

    start, first, second = rounds_of(box, "agent")
    assert not {"files", "fixed", "broken"} & start.keys()
    assert (first["files"], first["file_count"]) == (["PLAN.md", "mess", "paint"], 3)
    assert (first["fixed"], first["broken"]) == (["test_shop.py::test_paint"], ["test_shop.py::test_tidy"])
    assert (len(second["files"]), second["file_count"]) == (20, 33)
    assert (second["fixed"], second["broken"]) == (["test_shop.py::test_sweep", "test_shop.py::test_tidy"], [])
    assert [record["verify"][0]["tests"]["passed"] for record in (start, first, second)] == [1, 1, 3]
    assert [trend.get("tests") for trend in box.agent()["verify"]] == [{"passed": 3, "total": 3}, None]
    assert {event["assignment"] for event in box.journal("whip", "verdict")} == {"agent"}


def test_a_round_that_is_judged_again_is_still_held_against_the_round_before(box):
    box.write("test_shop.py", TESTS)
    job(box, ["finish paint; touch mess"], verify=PYTEST, guard={"max_rounds": 1})
    box.cw("run")
    (box.project / "mess").unlink()

    box.cw("run")

    again = rounds_of(box, "agent")[1]
    assert (again["fixed"], again["broken"]) == (["test_shop.py::test_paint"], [])
    assert again["files"] == ["PLAN.md", "mess", "paint"]


def test_a_card_has_the_open_task_and_a_turn_keeps_its_age_across_a_restart(box):
    actor = job(box, ["finish paint; hold", "finish sweep"])
    began = time.time()
    engine = box.start_cw("run")
    until(lambda: actor.whips and (box.agent()["state"], box.agent()["task"]) == ("working", "sweep"))
    card = box.agent()
    assert began < card["turn_started_at"] < time.time()
    assert (card["task_id"], card["landing_place"]) == (None, None)

    engine.kill()
    engine.wait()
    new_fields = ("task", "task_id", "turn_started_at", "landing_place")
    with Store(Project(box.project)) as store:  # as an earlier release has left it
        workers.save_card(store, 1, "agent", {name: card[name] for name in card.keys() - new_fields})
    assert [box.agent()[name] for name in new_fields] == ["", None, None, None]
    engine = box.start_cw("run")
    assert until(lambda: box.agent()["turn_started_at"]) == card["turn_started_at"]

    actor.release()
    assert engine.wait() == 0
    assert (box.agent()["turn_started_at"], box.agent()["task"]) == (None, "")


def test_the_cards_show_the_merge_queue_and_each_task_keeps_its_size(box):
    gate = shared_folder(box) / "gate"
    check = f"for n in 2 1; do [ -e slow$n ] && {{ until [ -e {gate}$n ]; do sleep 0.02; done; break; }}; done; true"
    turns = {
        "1": "seq 3 >slow1; done_",
        "2": "hold; seq 2 >slow2; rm old; done_",
        "3": "seq 7 >half; blocked 'Which one?'",
    }
    night = Night(
        box, ["Paint", "Sweep", "Open (after 2)", "Sell (after 3)"], turns, files={"old": "a\n"}, verify=check
    )

    def until_queue(*wanted):
        def queue():
            cards = [card for card in box.status()["agents"] if card["landing_place"]]
            return sorted((card["landing_place"], card["task_id"], card["task"]) for card in cards)

        until(lambda: queue() == list(wanted), explain=queue)

    engine = night.start("-j", "2")
    until_queue((1, "1", "Paint"))
    night.actor.release("2")
    until_queue((1, "1", "Paint"), (2, "2", "Sweep"))
    box.write("../shared/gate1", "")
    until_queue((1, "2", "Sweep"))
    box.write("../shared/gate2", "")
    engine.wait()

    until_queue()
    assert sizes(box) == {"1": (1, 3, 0), "2": (2, 2, 1), "3": (1, 7, 0), "4": None}


def test_a_tasks_round_names_only_what_that_turn_changed(box):
    turns = {"1": ["touch paint mess; done_", "rm mess; touch sweep; done_"]}
    night = Night(box, ["Paint"], turns, files={"test_shop.py": TESTS}, verify=PYTEST)

    night.work()

    (key,) = {event["assignment"] for event in box.journal("whip", "verdict")}
    _, first, second = rounds_of(box, key)
    assert (first["files"], second["files"]) == (["mess", "paint"], ["mess", "sweep"])
    assert (first["fixed"], first["broken"]) == (["test_shop.py::test_paint"], ["test_shop.py::test_tidy"])
    assert (second["fixed"], second["broken"]) == (["test_shop.py::test_sweep", "test_shop.py::test_tidy"], [])
    assert first["verify"][0]["tests"] == {"passed": 1, "total": 3}
