"""The panel during a backlog run, and after it."""

from tests.lab.backlog import Night
from tests.tui.owner import at_panel


async def test_the_panel_follows_a_night_and_names_the_commands_for_what_it_cannot_do(box):
    turns = {"1": ["hold; echo half >half; touch it.bad", "hold end; rm it.bad; done_"], "2": 'blocked "Which colour?"'}
    night = Night(box, ["Sweep", "Ask", "Paint"], turns)
    night.work("-j", "2", "--detach")
    night.until_state("3", "landed")
    async with at_panel(box) as owner:
        await owner.sees("1/3 landed", "task 1: Sweep", "no task")
        await owner.press("j")
        await owner.sees("task 3 has landed (checked): Paint")
        await owner.press("w")
        await owner.sees("agent-2 has no task to be whipped on. `cw answer ID")
        await owner.press("a")
        await owner.sees("`cw accept ID`")
        await owner.press("2")
        await owner.sees("working 1 Sweep", "parked 2 Ask", "landed 3 Paint")

        await owner.press("W")
        await owner.type("Mind the corners.\n")
        await owner.sees("Queued for agent-1.")
        night.actor.release("1")
        night.actor.until_turn("1", 2)
        assert "Mind the corners." in night.actor.whips("1")[1]
        await owner.press("k", "4")
        await owner.sees("So far this task has changed 2 files", "+half")

        night.actor.release("end")
        await owner.sees("2/3 landed", "2 of 3 tasks landed on cw/todo, 1 parked. `cw inbox`")
        assert "2 need you" not in owner.words
        assert "w answer" not in owner.words
