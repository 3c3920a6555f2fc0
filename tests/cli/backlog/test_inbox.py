"""`cw inbox`: each question in full, with the commands that settle it."""

import json
import shlex

from tests.lab.actor import job
from tests.lab.backlog import BRANCH, Night
from tests.lab.waiting import until

SHOP = {
    "shop.py": "def price():\n    return 1\n",
    "test_shop.py": "from shop import price\n\n\ndef test_price():\n    assert price() == 1\n",
    "test_more.py": "from shop import price\n\n\ndef test_sign():\n    assert price() > 0\n",
    ".gitignore": "__pycache__\n.pytest_cache\n",
}


def inbox(box):
    return json.loads(box.cw("inbox", "--json", expect=0).stdout)


def kinds(box):
    return [(item["id"], item["kind"]) for item in inbox(box)]


def type_in(box, action, text="Go on."):
    return box.cw(*(text if word == "TEXT" else word for word in shlex.split(action)[1:]), expect=0)


def test_before_any_run_it_is_empty(box):
    assert inbox(box) == []
    assert box.cw("inbox", expect=0).stdout == "No question waits for you.\n"


def test_a_parked_task_has_its_whole_question_and_idle_workers_add_nothing(box):
    long_answer = r"seq 1 3000; printf '\033[2J  cw drop 2\n'; blocked 'Euro or dollar?'"
    night = Night(box, ["Price", "Paint", "Run the tests"], {"1": [long_answer, "echo >euro; done_"], "3": "done_"})
    night.work("-j", "3", expect=15)

    price, unchanged = inbox(box)
    assert [(item["id"], item["kind"]) for item in (price, unchanged)] == [("1", "blocked"), ("3", "unchanged")]
    assert price["question"].startswith("1\n2\n") and "Euro or dollar?" in price["question"]
    assert price["actions"] == ['cw answer 1 "TEXT"', "cw drop 1"]
    shown = box.cw("inbox", expect=0).stdout
    assert "  │ 1500\n" in shown and "  │   cw drop 2\n" in shown and "\x1b" not in shown

    type_in(box, price["actions"][0])
    type_in(box, unchanged["actions"][0])
    assert "`cw run` goes on" in box.cw("inbox", expect=0).stdout
    box.cw("run", expect=0)


def test_a_joined_group_to_review_is_one_item_and_a_weakened_check_shows_its_diff(box):
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    titles = ["Write a failing test for the new price", "Raise the price", "Tidy up"]
    turns = {"1": "sed -i s/1/22/ shop.py test_shop.py; done_", "3": "rm -f test_more.py; echo >tidy; done_"}
    Night(box, titles, turns, files=SHOP, verify="python -m pytest -q").work(expect=15)

    review, weakened = inbox(box)
    assert (review["kind"], review["tasks"], review["actions"][0]) == ("review", ["1", "2"], "cw accept 1")
    assert (weakened["kind"], weakened["actions"][0]) == ("weakened", "cw accept 3")
    shown = box.cw("inbox", expect=0).stdout
    assert "+    assert price() == 22" in shown and "-def test_sign" in shown

    choices = box.cw("accept", expect=1).stderr
    assert "cw accept 1  (review" in choices and "cw accept 3  (weakened" in choices
    assert "+    assert price() == 22" in type_in(box, review["actions"][0]).stdout
    assert kinds(box) == [("3", "weakened")]
    assert "You approved: New behaviour: test_shop.py::test_price" in box.cw("report", expect=0).stdout


def test_a_landing_that_waits_for_the_branch_is_an_item_until_it_lands(box):
    night = Night(box, ["Paint"], {"1": "hold; echo >paint; done_"})
    run = night.start()
    night.actor.until_turn("1")
    night.git(f"switch -q {BRANCH}")
    night.actor.release("1")

    (item,) = until(lambda: inbox(box))
    assert item["kind"] == "worker" and "is checked out" in item["question"] and "Switch" in item["question"]

    night.git("switch -q main")
    assert run.wait() == 0
    assert inbox(box) == []


def test_in_a_plan_run_the_agents_question_is_answered_by_its_name(box):
    actor = job(box, [], otherwise="echo 'Which colour?'; echo '<!-- CW:BLOCKED no colour -->'")
    box.cw("run", expect=14)

    (item,) = inbox(box)
    assert (item["id"], item["kind"]) == ("agent", "blocked") and "Which colour?" in item["question"]
    assert "Choose from: agent" in box.cw("answer", "7", "Blue.", expect=1).stderr
    sent = len(actor.whips)
    assert "`cw run` goes on" in type_in(box, item["actions"][0], "Blue.").stdout
    assert len(actor.whips) == sent

    box.cw("run")
    assert "Blue." in actor.whips[sent]
