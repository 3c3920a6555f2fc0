"""Settling all that waits, in place."""

import asyncio

import pytest

from adapters.errors import Problem
from cw_tui.client.backlog.as_shown import accept_shown_task
from cw_tui.client.backlog.inbox import read_inbox
from cw_tui.store.project import Project
from tests.lab.actor import Actor, crew, job
from tests.lab.backlog import Night
from tests.tui.owner import at_panel

LONG_QUESTION = " ".join(f"word{number}" for number in range(150))
DROPS_A_TASK = "finish paint; touch sweep; sed -i /sweep/d PLAN.md; echo The floor was clean."
WEAKENS = "echo true >check.sh; echo 1 >work; done_ 'The check was wrong.'"
RESTORES = "git checkout -q main -- check.sh; done_"


async def test_each_task_is_answered_accepted_refused_or_dropped_and_the_next_comes_up(box):
    asks = f'echo "{LONG_QUESTION}"; blocked "Which colour?"'
    turns = {
        "1": [asks, "echo green >paint; done_"],
        "2": 'echo half >floor; blocked "Is half enough?"',
        "3": [WEAKENS, WEAKENS, RESTORES],
        "4": 'blocked "Where is the key?"',
    }
    night = Night(box, ["Paint", "Sweep", "Polish", "Lock up"], turns)
    night.work(expect=15)
    async with at_panel(box, (140, 40)) as owner:
        await owner.sees("▲ 4 need you")
        await owner.press("I")
        await owner.sees("Inbox: 4 waiting", "Task 1: Paint", "word0", "word149", "Which colour?")
        await owner.press("y")
        await owner.sees("There is nothing to accept here.")
        await owner.press("w", *"Gre", "escape", "w", *"en", "enter")
        await owner.sees("Task 1 continues with your answer.", "Inbox: 3 waiting")

        await owner.sees("Task 2: Sweep ▌floor new +1 −0")
        await owner.press("y")
        await owner.sees("Task 2 is accepted.", "Inbox: 2 waiting")

        await owner.sees("Task 3: Polish ▌check.sh", "+true")
        await owner.press("n")
        await owner.sees("Refuse the change of task 3", "I do not accept that change")
        await owner.press("enter")
        await owner.sees("Inbox: 1 waiting", "Task 4: Lock up")

        await owner.press("x", "n")
        assert night.states()["4"] == "parked"
        await owner.press("x", "y")
        await owner.sees("Nothing waits for you.", "c continue")
        await owner.press("c")
        await owner.sees("✔ done", "3/3 landed")
    assert "Green" in night.actor.whips("1")[-1]
    assert "I do not accept" in night.actor.whips("3")[-1]
    assert night.git("diff --name-only main cw/todo").split() == ["floor", "paint", "work"]


def test_a_change_that_differs_from_the_one_that_was_read_is_not_accepted(box):
    night = Night(box, ["Polish"], {"1": [WEAKENS, WEAKENS, "echo 'exit 0' >check.sh; done_"]})
    night.work(expect=15)
    project = Project(box.project)
    (read,) = asyncio.run(read_inbox(project)).items
    box.cw("answer", "1", "Try again", expect=0)
    night.work(expect=15)

    with pytest.raises(Problem, match="has changed since it was shown"):
        accept_shown_task(project, read)

    assert night.states() == {"1": "parked"}


async def test_a_drop_that_was_asked_about_one_list_does_not_hit_the_task_of_another(box):
    night = Night(box, ["Paint"], otherwise='blocked "Which colour?"')
    night.work(expect=15)
    async with at_panel(box) as owner:
        await owner.press("I", "x")
        await owner.sees("Drop task 1?")
        box.write("OTHER.md", "- [ ] Sweep\n")
        box.cw("work", "OTHER.md", expect=15)
        await owner.press("y")
        await owner.sees("Task 1 has changed since it was shown")
    assert night.states() == {"1": "parked"}


async def test_an_entry_that_comes_up_by_itself_is_not_accepted_by_the_key_meant_for_the_last(box):
    night = Night(box, ["Paint", "Sweep"], otherwise='echo half >"half-$CW_TASK"; blocked "Enough?"')
    night.work(expect=15)
    async with at_panel(box) as owner:
        await owner.press("I")
        await owner.sees("Task 1: Paint")
        box.cw("drop", "1", expect=0)
        await owner.sees("Task 2: Sweep")
        await owner.press("y")
        await owner.sees("The list has changed meanwhile.")
        assert night.states()["2"] == "parked"
        await owner.press("y")
        await owner.sees("Task 2 is accepted.")


async def test_a_backlog_at_its_limit_needs_the_owner_although_no_task_asks(box):
    Night(box, ["Paint", "Sweep"], guard={"max_rounds": 1}).work(expect=10)
    async with at_panel(box) as owner:
        await owner.sees("▲ needs you")
        await owner.press("u")
        await owner.sees("No question waits, but the run has ended. The limit of 1 round is reached.")
        await owner.press("c")
        await owner.type("9\n")
        await owner.sees("✔ done", "2/2 landed")


async def test_the_agents_of_a_plan_run_share_the_inbox(box):
    blocked = "echo '<!-- CW:BLOCKED which colour -->'"
    api = Actor(box, [DROPS_A_TASK], "echo The floor was clean.")
    web = Actor(box, [blocked, blocked, "finish paint; finish sweep"])
    crew(box, {"api": api, "web": web})
    box.cw("run", expect=15)
    async with at_panel(box, (80, 24)) as owner:
        await owner.press("I")
        await owner.sees("Inbox: 2 waiting", "The floor was clean.")
        await owner.press("tab")
        await owner.sees("-tasks: sweep")
        await owner.press("y")
        await owner.sees("Accepted for api", "Inbox: 1 waiting", "web: Shop")
        await owner.press("w", *"Green", "enter")
        await owner.sees("Nothing waits for you.")
        await owner.press("escape")
        await owner.sees("project · ✔ done")
    assert "Green" in web.whips[2]


async def test_a_spent_budget_leads_from_the_inbox_to_its_form(box):
    job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    async with at_panel(box) as owner:
        await owner.press("I")
        await owner.sees("agent Shop at limit", "c continue")
        await owner.press("c")
        await owner.sees("Raise the budget.")
        await owner.type("5\n")
        await owner.sees("project · ✔ done")
