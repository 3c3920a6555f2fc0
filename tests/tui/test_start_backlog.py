"""A backlog, started from the form."""

import json

from tests.lab.backlog import Night
from tests.lab.waiting import until
from tests.tui.owner import at_panel
from tests.tui.test_start_form import choose_program

LIST = """# Shop
- [ ] Write a failing test for the cart
- [ ] Add the cart
- [ ] Paint (after 2, 9)
  verify: `test -f check.sh`
"""


def has_ended(box):
    status = box.status()
    return status["stop_reason"] and not status["engine"]["alive"]


async def test_the_form_finds_the_list_shows_its_reading_and_starts_it(box):
    night = Night(box, LIST, files={"specs/1/tasks.md": "- [ ] T001 Sweep\n", "notes.txt": "- [ ] Dust\n"})
    box.write("check.sh", "exit 1\n")
    async with at_panel(box) as owner:
        await owner.press("n")
        await owner.sees(
            "Task file TODO.md specs/1/tasks.md",
            "TODO.md · read as Markdown · 3 open of 3 A new run, on cw/todo.",
            "Task 3 waits for 9, which is not in the file.",
            "3 Paint after 2",
            "tests come first: 1, 2.",
            "`test -f check.sh`",
        )
        await owner.press("tab", "right")
        await owner.sees("read as spec-kit", "T001 Sweep")
        await owner.fill("Or a path", "notes.tx")
        await owner.sees("There is no task file notes.tx.")
        await owner.type("t")
        await owner.sees("1 Dust")
        await owner.press("shift+tab", "left")
        await owner.fill("Branch", "cw/night")
        await owner.fill("Workers", "2")
        await owner.press("ctrl+r")
        await owner.sees("or press ^R again to go without them: check.sh.")
        await owner.press("ctrl+r")
        await owner.sees("Dry run: nothing was sent", "workers 2 of generic-cli", "Task 1 is next")
        assert box.status()["run"] is None
        await owner.press("escape", "ctrl+s")
        await owner.sees("press ^S again")
        await owner.press("ctrl+s")
        await owner.sees("running on cw/night, with 2 workers", "are left out: check.sh", "Joined into one commit")
        await owner.until(lambda: has_ended(box))
    assert night.landed("cw/night") == ["1", "2", "3"]


async def test_an_unfinished_backlog_is_continued_unless_the_owner_begins_anew(box):
    night = Night(box, ["Sweep", "Ask"], {"2": 'blocked "Which?"'}, files={"PLAN.md": "- [ ] a\n"})
    night.work("-j", "2", expect=15)
    async with at_panel(box) as owner:
        await owner.press("n")
        await owner.sees("Continues its unfinished run, on cw/todo.", "1 landed, 1 parked", "Workers 2")
        await owner.fill("Branch", "other")
        await owner.sees('Keep that, or begin anew under "Its last run".')
        await owner.fill("Branch", "")
        await owner.fill("Workers", "")
        await owner.press("ctrl+s")
        await owner.sees("with 1 worker.")
        until(lambda: has_ended(box))
    assert box.status()["run"] == 1
    async with at_panel(box) as owner:
        await owner.press("n")
        await owner.sees("Its last run")
        await owner.go_to("Its last run")
        await owner.press("right")
        await owner.sees("Replaces its unfinished run")
        await owner.press("ctrl+s")
        await owner.sees("The backlog is running")
    assert box.status()["run"] == 2


async def test_a_tag_and_an_agent_are_chosen_in_a_project_with_no_settings(box):
    tags = {"master": {"tasks": []}, "beta": {"tasks": [{"id": 7, "title": "Sweep"}]}}
    night = Night(box, "Nothing yet.", files={".taskmaster/tasks/tasks.json": json.dumps(tags)})
    box.sh("git rm -q cw.toml TODO.md && git commit -qm Bare")
    async with at_panel(box) as owner:
        await owner.press("n", "right", "right")
        await owner.sees('Name another under "Tag": beta.')
        await owner.fill("Tag", "beta")
        await owner.sees("7 Sweep")
        await choose_program(owner, night.actor)
        await owner.fill("Verify", "test -e check.sh")
        await owner.press("ctrl+s")
        await owner.until(lambda: has_ended(box))
    assert night.states() == {"7": "landed"}
    assert "test -e check.sh" in night.git("log -1 cw/tasks")
