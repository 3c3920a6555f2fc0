"""The panel during a backlog run: its cards, its tasks and the task board."""

import os
import signal

from tests.lab.backlog import Night
from tests.tui.owner import at_panel


async def test_the_panel_follows_a_night(box):
    turns = {"1": ["hold; echo half >half; touch it.bad", "hold end; rm it.bad; done_"], "2": 'blocked "Which colour?"'}
    night = Night(box, ["Sweep", "Ask", "Paint", "Varnish (after 2)"], turns)
    night.work("-j", "2", "--detach")
    night.until_state("3", "landed")
    async with at_panel(box) as owner:
        await owner.sees("project → cw/todo", "1/4 landed", "▲ 1 needs you", "#1 Sweep", "no task")
        await owner.sees("▲ #2 Ask asks Which colour? ● #1 Sweep working agent-1")
        await owner.sees("waiting for #2 ✔ #3 Paint checked +1 −0 1 round")
        await owner.press("j", "1")
        await owner.sees("agent Did task 3. files task-3.txt checks ✔ check.sh", "#3 has landed (checked): Paint")
        await owner.press("w")
        await owner.sees("agent-2 has no task to be whipped on. Press T")
        await owner.type("Vmy words are no keys\n")
        assert night.landed("main") == []

        await owner.press("W")
        await owner.type("Mind the corners.\n")
        await owner.sees("Queued for agent-1.")
        night.actor.release("1")
        night.actor.until_turn("1", 2)
        assert "Mind the corners." in night.actor.whips("1")[1]
        await owner.press("k", "4")
        await owner.sees("So far this task has changed 2 files", "+half")

        night.actor.release("end")
        await owner.sees("2 of 4 tasks landed on cw/todo, 1 parked, 1 waiting.", "I inbox V review and merge")
        await owner.sees("▲ 1 needs you")
        await owner.press("c")
        await owner.sees("No task is ready to go on.")
        await owner.press("6", "z")
        await owner.sees("[I] shows what waits for you.", "[V m] takes the landed tasks")
        await owner.press("u")
        await owner.sees("Inbox: 1 waiting")


async def test_the_board_shows_the_queue_and_takes_a_task_with_one_key_and_a_sentence(box):
    night = Night(box, ["Sweep", "Paint", "Dust", "Varnish (after 2)"], {"1": "hold; echo 1 >swept; done_"})
    night.work("--detach")
    night.actor.until_turn("1")
    async with at_panel(box, (100, 30)) as owner:
        await owner.press("T")
        await owner.sees("Tasks of TODO.md: 0/4 landed", "Paint ready next", "Dust ready second in the queue")
        await owner.press("j")
        await owner.sees("Needed by #4 Varnish")
        await owner.press("v", "G")
        await owner.sees("┏ #4", "Needs #2 Paint ready")
        await owner.press("v", "slash", *"dust", "enter", "x")
        await owner.sees("Drop task 3?")
        await owner.press("y")
        await owner.sees("Task 3 is dropped.")

        await owner.press("escape", "plus")
        await owner.type("Lock up (after 4)\n")
        await owner.sees("○ #5 Lock up", "waiting for #4")
        night.actor.release("1")
        await owner.sees("4/4 landed")
    assert night.landed() == ["1", "2", "4", "5"]


async def test_after_a_killed_engine_no_task_is_shown_as_working(box):
    night = Night(box, ["Sweep"], {"1": "hold; touch swept; done_"})
    night.work("--detach")
    async with at_panel(box) as owner:
        await owner.sees("#1 Sweep working")
        os.kill(box.status()["engine"]["pid"], signal.SIGKILL)
        await owner.sees("#1 Sweep stopped")
        await owner.press("I")
        await owner.sees("No question waits, but the engine is not running.")
        night.actor.release("1")
        await owner.press("c")
        await owner.sees("1/1 landed")


async def test_a_task_that_is_added_after_done_is_not_shown_as_done_and_c_takes_it_up(box):
    night = Night(box, ["Sweep"])
    night.work()
    async with at_panel(box) as owner:
        await owner.sees("✔ done", "1/1 landed")
        await owner.press("plus", "enter")
        await owner.sees("empty")
        await owner.type("Paint\n")
        await owner.sees("new tasks wait", "1/2 landed", "#2 Paint ready next", "c continue")
        assert "✔ done" not in owner.words
        await owner.press("c")
        await owner.sees("✔ done", "2/2 landed")

        await owner.press("H", "j", "enter", "V")
        await owner.sees("1 file +1 −0", "▌task-1.txt")
        assert "task-2.txt" not in owner.words, "the first night's review has the second's work"
    assert night.landed() == ["1", "2"]
