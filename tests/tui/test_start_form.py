"""From an empty panel to a real run."""

import json
import shlex

import pytest

from tests.lab.actor import HONEST, PLAN, VERIFY, Actor, crew, job
from tests.tui.owner import at_panel

MAKEFILE = f"test:\n\t{VERIFY}\n"


async def choose_program(owner, actor):
    await owner.go_to("Agent")
    while owner.app.focused.value != "generic-cli":
        await owner.press("left")
    await owner.sees("✖ generic-cli needs a command.")
    await owner.go_to("command")
    owner.app.focused.insert_text_at_cursor(shlex.join(actor.table["options"]["command"]))
    await owner.sees("✔ ready · headless")


def saved(box):
    return json.loads(box.read(".cyber/ui.config.json"))


async def test_the_form_starts_a_run_and_remembers_its_settings(box):
    actor = Actor(box, HONEST)
    box.write("PLAN.md", PLAN)
    box.write("Makefile", MAKEFILE)
    async with at_panel(box) as owner:
        await owner.sees("no run yet", "n start one")
        await owner.press("n")
        await owner.sees("Shop", "0/2 tasks", "Verify make test", "No known agent is installed.", "✖claude")
        await choose_program(owner, actor)
        await owner.sees("Options of generic-cli", "use_stdin")
        await owner.fill("Rounds", "7")
        await owner.fill("Time window", "00:00-24:00")
        await owner.press("ctrl+r")
        await owner.sees("Dry run: nothing was sent", "The whip would be", "make test · exit 2")
        assert (actor.whips, box.status()["run"]) == ([], None)
        await owner.press("escape", "ctrl+s")
        await owner.sees("project · ✔ done", "2/7")
        await owner.press("n")
        await owner.sees("Rounds 7", "Time window 00:00-24:00", "✔generic-cli")
    assert saved(box) == {
        "agent": {"adapter": "generic-cli", "options": {"command": shlex.join(actor.table["options"]["command"])}},
        "evidence": {"verify": ["make test"]},
        "guard": {"max_rounds": 7, "work_window": {"from": "00:00", "to": "24:00"}},
    }
    assert not (box.project / "cw.toml").exists()


@pytest.mark.parametrize("changes", [False, True])
async def test_hand_written_settings_are_never_overwritten(box, changes):
    actor = job(box, guard={"max_rounds": 9}, whip={"prefix": "[Boss]"})
    written = box.write("cw.toml", "# mine\n" + box.read("cw.toml")).read_bytes()
    async with at_panel(box) as owner:
        await owner.press("i")
        await owner.sees("This project has cw.toml already.")
        await owner.press("n")
        await owner.sees("cw.toml is left as it is", "Rounds 9", VERIFY)
        if changes:
            await owner.fill("Rounds", "4")
        await owner.press("ctrl+s")
        await owner.sees("project · ✔ done", "2/4" if changes else "2/9")
    assert actor.whips[0].startswith("[Boss]")
    assert (box.project / "cw.toml").read_bytes() == written
    assert (box.project / ".cyber/ui.config.json").exists() == changes


async def test_several_agents_start_as_they_are_written(box):
    crew(box, {"api": Actor(box, HONEST), "web": Actor(box, HONEST)})
    async with at_panel(box) as owner:
        await owner.press("n")
        await owner.sees("2 agents: api, web")
        await owner.press("ctrl+s")
        await owner.sees("project · ✔ done", "┏ api", "╭ web")


async def test_a_wrong_value_is_named_and_nothing_typed_is_lost(box):
    job(box)
    async with at_panel(box) as owner:
        await owner.press("n")
        await owner.fill("Working time", "90")
        await owner.press("ctrl+s")
        await owner.sees("guard.max_wall_clock: 90 is not a duration", "Working time 90")
        await owner.fill("Working time", "")
        await owner.fill("Time window", "night")
        await owner.press("ctrl+s")
        await owner.sees('"night" is not a time window.')
    assert box.status()["run"] is None


async def test_escape_asks_before_it_drops_what_was_typed(box):
    async with at_panel(box) as owner:
        await owner.press("n", "ctrl+s")
        await owner.sees("There is no PLAN.md yet. ^O writes it")
        await owner.press("escape")
        await owner.stops_seeing("Start from")
        for keys in (["n", "ctrl+t"], ["n", "tab"], ["e"]):
            await owner.press(*keys, *"Mine", "ctrl+c")
            await owner.sees("Mine", "Esc again drops them.")
            await owner.press("escape")
            await owner.stops_seeing("Mine")


@pytest.mark.parametrize("key", ["ctrl+s", "ctrl+r", "ctrl+o"])
async def test_an_error_stays_while_the_focus_moves_until_a_field_is_edited(box, key):
    async with at_panel(box, size=(80, 24)) as owner:
        await owner.press("n", "right", key)
        await owner.sees("The sentence is empty.")
        await owner.press("tab", "shift+tab")
        assert "The sentence is empty." in owner.words
        await owner.press("a", "tab")
        await owner.stops_seeing("The sentence is empty.")


async def test_broken_settings_are_named_and_the_panel_stays(box):
    box.write("cw.toml", "[guard]\nmax_round = 3\n")
    async with at_panel(box) as owner:
        for key in "ne":
            await owner.press("escape", key)
            await owner.sees('Did you mean "max_rounds"?')


async def test_one_sentence_is_planned_edited_and_then_run(box):
    actor = Actor(box, ["touch paint sweep; echo '<!-- CW:DONE -->'"])
    box.write("Makefile", MAKEFILE)
    async with at_panel(box) as owner:
        await owner.press("n", "ctrl+t", "ctrl+s")
        await owner.sees("The sentence is empty.")
        await owner.type("Open up")
        await owner.press("ctrl+o")
        await owner.sees("Plan: .cyber/PLAN.md", "`make test` exits 0.")
        assert "Open up" in box.read(".cyber/PLAN.md") and box.status()["run"] is None
        await owner.press(*["down"] * 4, "end", *" now", "ctrl+s")
        await owner.sees("^S starts the run.")
        await choose_program(owner, actor)
        await owner.press("ctrl+s")
        await owner.sees("project · ✔ done", "1/10")
    assert "Open up now" in actor.whips[0]
    assert not (box.project / "PLAN.md").exists()


async def test_a_poke_needs_no_plan(box):
    actor = Actor(box, ["echo Shall I go on?", "echo CW:DONE"])
    box.settings(agent=actor.table)
    async with at_panel(box) as owner:
        await owner.press("n", "ctrl+g", "ctrl+g", "ctrl+t", "tab", "right")
        await owner.fill("Nudge", "Onward")
        await owner.press("ctrl+s")
        await owner.sees("project · ◇ claimed", "2/100")
        await owner.press("e")
        await owner.sees("This run has no plan.")
    assert ["Onward" in whip for whip in actor.whips] == [True, True]


async def test_the_plan_is_written_before_any_run(box):
    async with at_panel(box) as owner:
        await owner.press("e")
        await owner.sees("0/2 tasks", "Open tasks")
        await owner.press("f7", *"# Shop")
        await owner.sees("The plan has no tasks and no acceptance criteria.")
        await owner.press("escape", "escape")
        await owner.stops_seeing("Plan: PLAN.md")
        assert not (box.project / "PLAN.md").exists()
        await owner.press("e", "f7", *"- [ ] a", "ctrl+s")
        await owner.sees("PLAN.md is saved.")
        await owner.press("i")
        await owner.sees("Created cw.toml.", "Kept PLAN.md")
    assert box.read("PLAN.md") == "- [ ] a"


async def test_a_new_run_replaces_a_stopped_one_but_not_a_running_one(box):
    actor = job(box, ["hold", *HONEST])
    box.cw("run", "--detach", expect=0)
    async with at_panel(box) as owner:
        await owner.until(lambda: actor.whips)
        await owner.press("n")
        await owner.sees("A run is in progress. Press s to stop it first.")
        await owner.press("s", "y")
        await owner.sees("The run is stopped.")
        await owner.press("n")
        await owner.sees("in place of the unfinished one")
        await owner.press("ctrl+s")
        await owner.sees("project · ✔ done", "2/24")
    assert box.status()["run"] == 2
