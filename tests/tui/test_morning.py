"""A morning with the installed panel, by keys alone, in real tmux at 80x24."""

import sys

import pytest

from tests.lab.backlog import HONEST, Night, shared_folder
from tests.lab.sandbox import CW
from tests.lab.waiting import until

FILES = {
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total([100]) == 100\n",
    ".gitignore": "__pycache__\n.pytest_cache\n",
}
TURNS = {
    "1": ['blocked "Postgres or SQLite?"', "echo sqlite >db.txt; done_"],
    "2": "sed -i 's/sum(prices)/sum(prices) + 20/' cart.py; sed -i 's/= 100/= 120/' test_cart.py; done_ 'Tax is in.'",
}


@pytest.mark.programs("tmux")
def test_the_owner_answers_accepts_asks_for_more_reviews_and_merges(box):
    night = Night(
        box, ["Pick a database", "Prices include tax"], TURNS, files=FILES, verify=f"{sys.executable} -m pytest"
    )
    night.work(expect=15)
    terminal = box.tmux(CW, "status", "--watch", size=(80, 24))
    terminal.until("▲ 2 need you")
    until(lambda: "2 need you" in terminal.title())

    terminal.press("V")
    terminal.until("Review #2 before you merge.")
    terminal.press("m")
    terminal.until("Review #2 first")
    terminal.type("qIwSQLite\r")  # in one burst, as a slow link delivers it
    terminal.until("Task 2: Prices include tax")
    terminal.press("Tab")
    terminal.until("+    assert total([100]) == 120")
    terminal.press("y")
    terminal.until("Nothing waits for you.")

    terminal.press("Enter")
    terminal.until("1 task to merge into main")
    terminal.press("j")
    terminal.until("- test_cart.py::test_total")
    terminal.until("Tax is in.")
    terminal.type("wSay so in the README\r")
    terminal.until("Task 2-more is added")
    terminal.press("q")
    terminal.until("Nothing waits for you.")
    terminal.press("c")
    terminal.until("✔ done")
    terminal.until("3/3 landed")

    terminal.press("V")
    terminal.until("3 tasks to merge into main")
    terminal.press("m", "y")
    terminal.until("Merged tasks 1, 2, 2-more")
    assert sorted(night.landed("main")) == ["1", "2", "2-more"]
    assert "SQLite" in night.actor.whips("1")[1]
    assert "[ ]" not in box.read("TODO.md")


@pytest.mark.programs("tmux")
def test_answers_that_arrive_in_one_burst_each_reach_their_task(box):
    night = Night(box, ["Paint", "Sweep"], {task: ['blocked "How?"', HONEST] for task in "12"})
    night.work(expect=15)
    terminal = box.tmux(CW, "status", "--watch", size=(80, 24))
    terminal.until("2 need you")

    terminal.type("Iwin green\rwwith a broom\rc")

    terminal.until("2/2 landed")
    assert "in green" in night.actor.whips("1")[1]
    assert "with a broom" in night.actor.whips("2")[1]


@pytest.mark.programs("tmux")
def test_the_panel_closes_at_once_in_the_middle_of_a_merge_and_the_merge_goes_on(box):
    hold = shared_folder(box) / "hold"
    night = Night(box, ["Paint"], verify=f"while [ -e {hold} ]; do touch {hold}.reached; sleep 0.05; done")
    night.work()
    hold.touch()
    terminal = box.tmux("sh", "-i")
    terminal.enter("cw status --watch; echo closed $?")
    terminal.until("review and merge")
    terminal.press("V", "m", "y")
    until(hold.with_suffix(".reached").exists, explain=terminal.screen)

    terminal.press("q", "V", "m")
    terminal.until("Wait for this to end")
    terminal.press("q", "q")

    terminal.until("closed 0")
    hold.unlink()
    until(lambda: night.landed("main") == ["1"])
