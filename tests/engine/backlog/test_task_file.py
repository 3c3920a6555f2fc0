"""The file is the owner's, and is read all night."""

import json

import pytest

from tests.lab.backlog import HONEST, Night
from tests.lab.waiting import until

SLOW = {"1": f"hold; {HONEST}"}


def test_the_owner_adds_ticks_removes_and_rewords_tasks_in_mid_run(box):
    night = Night(box, ["Slow", "Tick me", "Remove me", "Paint it red", "Sweep (after 4)"], SLOW)
    engine = night.start()
    night.actor.until_turn("1")
    night.write_list("- [ ] New\n- [ ] Slow\n- [x] Tick me\n- [ ] Paint it green\n- [ ] Sweep (after 4)\n")
    night.until_state("6", "ready")
    night.actor.release("1")

    assert engine.wait() == 0
    assert night.landed() == ["1", "6", "4", "5"] and "green" in night.actor.whips("4")[0]
    assert (night.states()["2"], night.states()["3"]) == ("done", "dropped")


def test_a_task_that_is_withdrawn_in_hand_never_lands_and_comes_back_with_its_work(box):
    turns = {"1": ["touch half $here/begun; hold", "done_"], "2": f"hold; {HONEST}"}
    night = Night(box, ["Endless", "Slow"], turns)
    engine = night.start()
    until((night.actor.folder / "begun").exists)
    night.write_list(["Slow"])
    night.actor.until_turn("2")
    night.write_list(["Endless", "Slow"])
    night.until_state("1", "ready")
    night.actor.release("2")

    assert engine.wait() == 0
    assert night.landed() == ["2", "1"] and "half" in night.files()


def test_a_new_task_in_the_place_of_a_landed_one_is_not_taken_for_it(box):
    night = Night(box, ["Add function foo", "Slow"], {"2": f"hold; {HONEST}"})
    engine = night.start()
    night.actor.until_turn("2")
    night.write_list(["Add function bar", "Slow"])
    night.actor.release("2")
    assert engine.wait() == 0
    assert night.landed() == ["1", "2", "3"]


def test_a_file_that_is_emptied_deleted_or_given_a_cycle_withdraws_nothing(box):
    night = Night(box, ["Slow", "Next"], SLOW)
    engine = night.start()
    night.actor.until_turn("1")
    edits = [lambda: night.write_list(""), lambda: night.write_list(["T8 A (after T9)", "T9 B (after T8)"])]
    for count, edit in enumerate([*edits, (box.project / "TODO.md").unlink], 1):
        edit()
        until(lambda count=count: engine.output().count("as they were") == count, explain=engine.output)
    night.actor.release("1")
    assert engine.wait() == 0
    assert night.landed() == ["1", "2"]


def test_a_kiro_parent_is_finished_with_its_last_part(box):
    night = Night(box, ["Unused"])
    box.write(".kiro/specs/shop/tasks.md", "- [ ] 1. Cart\n  - [ ] 1.1 Add\n  - [ ] 1.2 Remove\n- [ ] 2. Pay\n")
    box.cw("work", ".kiro/specs/shop/tasks.md", "-j", "2", expect=0)
    assert night.landed("cw/tasks") == ["1.1", "1.2", "2"] and night.states()["1"] == "landed"


def test_a_taskmaster_file_gives_the_order_and_a_cancelled_task_parks_those_that_need_it(box):
    night = Night(box, ["Unused"])
    tasks = [
        {"id": 1, "title": "Roof", "status": "pending", "dependencies": [2]},
        {"id": 2, "title": "Walls", "status": "pending"},
        {"id": 3, "title": "Pool", "status": "cancelled"},
        {"id": 4, "title": "Swim", "status": "pending", "dependencies": [3]},
    ]
    box.write("tasks.json", json.dumps({"master": {"tasks": tasks}}))
    box.cw("work", "tasks.json", "-j", "2", expect=15)
    assert night.landed("cw/tasks") == ["2", "1"] and night.states()["4"] == "parked"


def test_a_file_that_breaks_off_in_mid_line_withdraws_nothing(box):
    night = Night(box, ["Paint", "Sweep", "Dust"], {"1": f"hold; {HONEST}"})
    engine = night.start()
    night.actor.until_turn("1")
    night.write_list("# Shop\n\n- [ ] Paint\n- [ ] Sw")
    until(lambda: "half-saved" in engine.output())
    night.actor.release("1")
    assert engine.wait(30) == 0
    assert night.landed() == ["1", "2", "3"]


def test_a_parked_task_goes_on_with_its_new_description_and_command(box):
    night = Night(box, "- [ ] Paint\n  verify: `test -e tsak-1.txt`\n", backlog={"max_rounds": 1})
    night.work(expect=15)
    night.write_list("- [ ] Paint\n  In blue.\n  verify: `test -e task-1.txt`\n")
    box.cw("answer", "1", "See the task", expect=0)
    box.cw("run", expect=0)
    assert "In blue." in night.actor.whips("1")[-1]


@pytest.mark.parametrize("description", ["In blue.", "In red.\n  - [ ] In blue."])
def test_a_task_that_is_described_anew_while_in_hand_is_done_as_it_now_reads(box, description):
    night = Night(box, "- [ ] Paint\n  In red.\n", {"1": f"hold; {HONEST}"})
    engine = night.start()
    night.actor.until_turn("1")
    night.write_list(f"- [ ] Paint\n  {description}\n- [ ] Sweep\n")
    night.until_state("2", "ready")
    night.actor.release("1")
    assert engine.wait(30) == 0
    assert "In blue." in night.actor.whips("3")[0]


def test_a_secret_in_a_task_is_not_stored(box):
    key = box.env["SHOP_API_KEY"] = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
    night = Night(box, ["Paint"])
    night.write_list(f"## About {key}\n- [ ] Rotate {key}\n  It is {key}.\n")
    night.work()
    night.work()
    assert night.landed() == ["1"]
    assert not [
        file for file in (box.root / "state").rglob("*") if file.is_file() and key.encode() in file.read_bytes()
    ]
