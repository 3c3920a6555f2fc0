"""Each task is held against the tree that it lands on, with a real test runner."""

import pytest

from tests.lab.backlog import BRANCH, HONEST, Night

PYTEST = "python -m pytest -q"
SHOP = {
    "cart.py": "def total(net):\n    return net + 1\n",
    "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total(1) == 2\n",
}
RED = {"tax.py": "RATE = 0\n", "test_tax.py": "import tax\n\n\ndef test_rate():\n    assert tax.RATE > 0\n"}
ADDS_A_TEST = (
    "printf 'def double(n):\\n    return n * 2\\n' >double.py; "
    "printf 'from double import double\\n\\ndef test_double():\\n    assert double(2) == 4\\n' >test_double.py"
)
NEW_BEHAVIOUR = "sed -i 's/+ 1/+ 5/' cart.py; sed -i 's/== 2/== 6/' test_cart.py; done_"
SKIPS = "sed -i 's/+ 1/+ 5/' cart.py; sed -i 's/^def test/import pytest\\n@pytest.mark.skip\\n&/' test_cart.py; done_"


@pytest.fixture
def shop(box):
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def make(tasks, turns, files=None, verify=PYTEST, **tables):
        return Night(box, tasks, turns, files=SHOP | (files or {}), verify=verify, **tables)

    return make


def test_a_task_is_graded_by_its_own_tests_and_not_by_anothers(shop):
    night = shop(["Double", "Note"], {"1": f"{ADDS_A_TEST}; done_", "2": f"hold; {HONEST}"})
    engine = night.start("-j", "2")
    night.until_state("1", "landed")
    night.actor.release("2")
    assert engine.wait() == 0
    assert [task["evidence"] for task in night.tasks().values()] == ["proven", "checked"]
    assert night.git(f"diff --name-only main {BRANCH}").split() == ["double.py", "task-2.txt", "test_double.py"]


def test_a_proven_task_lands_although_its_agent_never_declares(shop):
    night = shop(["Double"], {"1": [ADDS_A_TEST, "echo Hm."]})
    night.work()
    assert len(night.actor.whips("1")) == 2


def test_new_behaviour_in_an_old_test_lands_for_review_and_is_not_blamed_on_another_task(box, shop):
    night = shop(["Raise", "Note"], {"1": NEW_BEHAVIOUR, "2": f"hold; {HONEST}"})
    engine = night.start("-j", "2")
    night.until_state("1", "landed")
    night.actor.release("2")

    assert engine.wait() == 15
    assert [(task["review"], task["rounds"]) for task in night.tasks().values()] == [(True, 1), (False, 1)]
    assert "== 6" in box.cw("accept", "1", expect=0).stdout
    box.cw("run", expect=0)


def test_a_weakened_test_is_asked_about_once_and_lands_only_with_the_owners_word(box, shop):
    night = shop(["Raise"], {"1": [SKIPS, "done_ 'It has to go.'"]})
    night.work(expect=15)
    assert night.landed() == [] and "test_total" in night.tasks()["1"]["question"]

    assert "pytest.mark.skip" in box.cw("accept", "1", expect=0).stdout
    box.cw("run", expect=0)
    assert night.landed() == ["1"] and len(night.actor.whips("1")) == 2


def test_tests_that_fail_at_the_start_hold_up_no_task_but_the_run_is_not_done(box, shop):
    night = shop(["Note", "Break"], {"2": ["echo 'x = (' >>cart.py; done_", "blocked No."]}, RED)
    night.work(expect=15)
    box.cw("drop", "2", expect=0)

    said = box.cw("run", expect=15).stdout
    assert night.landed() == ["1"] and "test_tax.py::test_rate" in said and "evidence.known_failures" in said


def test_the_steps_after_a_forgiven_failure_still_run(shop):
    night = shop(["Break"], {"1": ["touch x.bad; done_", "blocked No."]}, RED, verify=f"{PYTEST} && sh check.sh")
    night.work(expect=15)
    assert "x.bad is bad" in night.actor.whips("1")[1]


def test_a_test_that_was_fixed_stays_fixed(shop):
    turns = {
        "1": "echo 'RATE = 2' >tax.py; done_",
        "2": ["echo 'RATE = 0' >tax.py; done_", "git checkout tax.py; touch x; done_"],
    }
    night = shop(["Fix", "Undo"], turns, RED)
    night.work()
    assert night.tasks()["1"]["evidence"] == "proven" and "test_rate" in night.actor.whips("2")[1]


def test_a_run_is_no_longer_done_once_the_task_that_made_it_green_is_dropped(box, shop):
    shop(["Fix"], {"1": "echo 'RATE = 2' >tax.py; done_"}, RED).work()
    box.cw("drop", "1", expect=0)
    assert box.status()["exit_code"] == 15 and "test_rate" in box.read("CW-REPORT.md")


def test_a_test_that_failed_at_the_start_cannot_be_bent_to_pass(shop):
    night = shop(["Fix"], {"1": "sed -i 's/> 0/>= 0/' test_tax.py; done_"}, RED)
    night.work(expect=15)
    assert night.landed() == []


def test_a_known_failure_lets_the_run_end_done(shop):
    shop(["Note"], {}, RED, evidence={"known_failures": ["test_tax.py::*"]}).work()


def test_without_results_test_by_test_a_task_lands_only_on_green(box):
    night = Night(
        box, ["Note", "Fix"], {"1": [HONEST, "blocked Red."], "2": "rm old.bad; done_"}, files={"old.bad": ""}
    )
    night.work(expect=15)
    assert night.landed() == ["2"]


def test_tests_that_come_first_land_with_the_code_in_one_commit(shop):
    tasks = "## Tests first\n- [ ] T1 Write a failing test for double\n\n## Core\n- [ ] T2 Implement double\n"
    night = shop(tasks, {"T1": f"{ADDS_A_TEST}; done_"})
    assert "joined" in night.work().stdout
    assert night.landed() == ["T1", "T2"] and night.git(f"rev-list --count main..{BRANCH}") == "1"
    assert "Implement double" in night.actor.whips("T1")[0]


def test_an_edit_within_the_second_of_the_last_check_is_what_gets_verified(shop):
    night = shop(["Break"], {"1": ["sed -i 's/+ 1/+ 2/' cart.py; done_", "blocked No."]})
    night.work(expect=15)
    assert night.landed() == []


def test_what_a_parked_task_left_in_ignored_files_does_not_reach_the_next(shop):
    cheat = "printf 'collect_ignore = [\"test_cart.py\"]' >conftest.py; blocked No."
    turns = {"1": cheat, "2": "ls >seen; done_"}
    night = shop(["Cheat", "Look"], turns, {".gitignore": "conftest.py\n"})
    night.work(expect=15)
    assert "conftest.py" not in night.git(f"show {BRANCH}:seen")


def test_work_that_needs_an_ignored_file_cannot_be_accepted_and_the_file_is_kept(box):
    code = 'def fee():\n    return int(open("fee.dat").read())\n'
    files = {".gitignore": "*.dat\n", "shop.py": "def fee():\n    return 1\n"}
    files["test_shop.py"] = "import shop\n\n\ndef test_fee():\n    assert shop.fee() == 1\n"
    turns = {"1": [f"echo 1 >fee.dat; echo '{code}' >shop.py; done_", "done_"]}
    Night(box, ["Read the fee"], turns, files=files, verify="python -m pytest -q").work(expect=15)
    assert "which git ignores" in box.cw("accept", "1", expect=1).stderr
    assert "cw accept" not in box.cw("inbox").stdout
    assert list((box.root / "state").rglob("kept/fee.dat"))


def test_while_no_test_file_loads_a_task_lands_only_if_it_makes_some_test_pass(box):
    test = "import {0}\n\n\ndef test_{0}():\n    assert {0}.ok\n"
    files = {f"test_{name}.py": test.format(name) for name in ("cart", "tax")}
    turns = {"1": "echo 'garbage(((' >app.py; done_", "2": "echo 'ok = True' >cart.py; done_"}
    night = Night(
        box, ["Break", "Add the cart"], turns, files=files, verify="python -m pytest -q", backlog={"max_rounds": 1}
    )
    assert "cannot load its tests" in night.work(expect=15).stderr
    assert night.states() == {"1": "parked", "2": "landed"}
    assert "Failing, as before this change: test_tax.py" in night.git("log -1 cw/todo")
    assert "python -m pytest -q" in night.tasks()["1"]["question"]
