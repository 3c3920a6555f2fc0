"""The budget form takes only limits that leave something to spend."""

from tests.lab.actor import HONEST, Actor, crew, job
from tests.tui.owner import at_panel

HOW_TO_STOP = "To stop the run, press s"


async def test_a_limit_that_is_spent_is_refused_and_all_that_was_typed_stays(box):
    job(box, ["finish paint", "true", "finish sweep"], guard={"max_rounds": 2})
    box.cw("run", expect=10)
    async with at_panel(box, size=(80, 24)) as owner:
        await owner.press("b")
        await owner.fill("Working time", "0")
        await owner.fill("Rounds", "1\n")
        await owner.sees("Rounds: the limit must be above what is spent", "Spent so far: 2.", HOW_TO_STOP)
        await owner.sees("Rounds 1", "Working time 0")
        await owner.fill("Rounds", "3\n")
        await owner.sees("Working time: the limit must be above what is spent", "Rounds 3")
        assert box.status()["budget"]["max_rounds"] == 2
        await owner.fill("Working time", "\n")
        await owner.until(lambda: box.status()["stop_reason"] == "done")
    budget = box.status()["budget"]
    assert (budget["max_rounds"], budget["max_seconds"]) == (3, None)


async def test_a_refused_own_limit_leaves_the_shared_one_as_it_was(box):
    crew(box, {"api": Actor(box, HONEST)}, entries={"api": {"guard": {"max_rounds": 1}}})
    box.cw("run", expect=10)
    async with at_panel(box) as owner:
        await owner.press("b")
        await owner.fill("Rounds", "30")
        await owner.fill("Own rounds", "0\n")
        await owner.sees("Spent so far by api: 1.", HOW_TO_STOP, "Rounds 30")
    assert box.status()["budget"]["max_rounds"] == 24
