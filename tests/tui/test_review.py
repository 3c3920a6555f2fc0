"""Reading a run's work, taking it, and opening an earlier run."""

from cw_tui.tui.screens import list_screen
from tests.lab.actor import job
from tests.lab.backlog import Night
from tests.tui.owner import at_panel


async def test_a_refused_merge_says_why_and_a_dropped_task_stays_out_of_the_next(box):
    night = Night(box, ["Sweep", "Paint"], {"1": "seq 200 >floor; done_ 'Swept twice.'"})
    night.work()
    box.write("floor", "my own\n")
    async with at_panel(box, (80, 24)) as owner:
        await owner.press("V")
        await owner.sees("2 tasks to merge into main", "2 checked #1, #2", "+200 −0 floor new +1 −0 task-2.txt new")
        await owner.press("]", "]")
        await owner.sees("▌task-2.txt")
        await owner.press("m", "y")
        await owner.sees("Nothing is merged, since it would overwrite uncommitted changes: floor.")
        await owner.press("escape", "j")
        await owner.sees("#1 Sweep checked: files changed", "The agent's summary Swept twice.")
        await owner.press("f", *"150", "enter")
        await owner.sees("150 +150")
        await owner.press("escape", "x", "y")
        await owner.sees("Task 1 is dropped")
        await owner.press("m")
        await owner.sees("Merge 1 task from cw/todo into main?")
        await owner.press("y")
        await owner.sees("Merged task 2 from cw/todo into main.")
        await owner.press("escape", "m")
        await owner.sees("No landed task is left to merge.")
    assert (night.landed("main"), box.read("floor")) == (["2"], "my own\n")


async def test_the_reader_keeps_the_place_in_the_diff_while_another_task_lands(box, monkeypatch):
    monkeypatch.setattr(list_screen, "SLOW_SECONDS", 0.001)
    turns = {"1": "seq -f 'row %g.' 300 >rows; done_", "2": "hold; seq 50 >a-file-before-it; done_"}
    night = Night(box, ["Count", "Paint"], turns)
    night.work("--detach")
    night.until_state("1", "landed")
    async with at_panel(box, (80, 24)) as owner:
        await owner.press("V")
        await owner.sees("1 file +300")
        await owner.press("G")
        await owner.sees("row 300.")
        night.actor.release("2")
        await owner.until(lambda: "+350" in "".join(line.body.plain for line in owner.app.screen._page.text))
        await owner.sees("row 295.")


async def test_the_review_follows_the_owners_branches_and_merges_only_where_it_said(box):
    night = Night(box, ["Sweep"])
    night.work()
    night.git("switch -qc release")
    async with at_panel(box) as owner:
        await owner.press("V")
        await owner.sees("1 task to merge into release")
        await owner.press("m")
        await owner.sees("Merge 1 task from cw/todo into release?")
        night.git("switch -q main")
        await owner.press("y")
        await owner.sees("The branches have changed since the question", "1 task to merge into main")
        assert night.landed("main") == night.landed("release") == []

        box.sh("echo mine >task-1.txt && git add task-1.txt && git commit -qm Mine")
        await owner.sees("It conflicts with main in task-1.txt.")
        box.sh("git reset -q --hard HEAD^ && git merge -q cw/todo")
        await owner.sees("There is nothing to merge from here.")


async def test_a_plan_run_is_read_whole_or_by_rounds_and_takes_a_follow_up(box):
    actor = job(box, ["finish paint; echo Painted.", "finish sweep; echo Swept.", "echo ok >sign; echo Hung."])
    box.cw("run", expect=0)
    async with at_panel(box, (100, 50)) as owner:
        await owner.sees("V review the work")
        await owner.press("V")
        await owner.sees("Swept.", "3 files +4 −2", "▌paint", "▌sweep")
        await owner.press("j")
        await owner.sees("Round 1 of agent", "Painted.", "2 files +2 −1")
        await owner.press("m")
        await owner.sees("Only a backlog lands on a branch.")
        await owner.press("w")
        await owner.type("Hang a sign\n")
        await owner.sees("agent Hung. files sign checks ✔", "project · ✔ done")
    assert "Hang a sign" in actor.whips[2]


async def test_an_earlier_run_is_opened_read_and_left_and_cannot_be_steered(box):
    job(box, ["finish paint; finish sweep; echo The first night."])
    box.cw("run", expect=0)
    box.sh("rm paint sweep")
    job(box, [], otherwise="echo The second night.", guard={"max_rounds": 1})
    box.cw("run", "--fresh", expect=10)
    async with at_panel(box, (100, 40)) as owner:
        await owner.sees("The second night.")
        await owner.press("H")
        await owner.sees("■ max-rounds", "✔ done", "Not done: max-rounds")
        await owner.press("j", "enter")
        await owner.sees("earlier run 1 · ✔ done", "The first night.")
        await owner.press("w")
        await owner.sees("This is an earlier run.")
        await owner.press("escape", "V")
        await owner.sees("▌sweep")
        await owner.press("escape", "escape")
        await owner.sees("stopped: max-rounds", "The second night.")


async def test_a_plans_tasks_are_on_the_board_and_an_added_one_keeps_the_run_going(box):
    actor = job(box, ["finish paint", "hold; finish sweep", "finish dust", "finish mop"])
    box.cw("run", "--detach", expect=0)
    actor.until_turn(2)
    async with at_panel(box) as owner:
        await owner.press("T")
        await owner.sees("✔ #1 paint checked", "● #2 sweep working agent")
        await owner.press("plus")
        await owner.type("dust\n")
        await owner.sees("○ #3 dust open next")
        actor.release()
        await owner.sees("✔ #3 dust")
        await owner.press("escape")
        await owner.sees("project · ✔ done")
        await owner.press("plus")
        await owner.type("mop\n")
        await owner.sees("4/4", "project · ✔ done")
    assert len(actor.whips) == 4
