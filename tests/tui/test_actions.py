"""Each key that changes a run, pressed against a real engine."""

import os
import shutil
import signal
import time

import pytest

from tests.lab.actor import HONEST, PLAN, Actor, crew, job
from tests.tui.owner import at_panel

BUSY = "hold; date +%N >>notes"
DROPS_A_TASK = "finish paint; touch sweep; sed -i /sweep/d PLAN.md; echo The floor was clean."


def run(box):
    box.cw("run", "--detach", expect=0)


async def test_pausing_holds_the_next_whip_until_the_owner_resumes(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("● working")
        await owner.press("p")
        await owner.sees("‖ pausing")
        actor.release()
        await owner.until(lambda: box.agent()["state"] == "paused")
        await owner.sees("project · ‖ paused")
        await owner.press("p")
        await owner.sees("agent is paused already. Press r to resume.")
        assert len(actor.whips) == 1
        await owner.press("r")
        await owner.sees("project · ✔ done")


async def test_one_agent_or_all_are_paused_and_resumed(box):
    crew(box, {name: Actor(box, otherwise=BUSY) for name in ("api", "web")})
    run(box)

    def paused():
        return [agent["name"] for agent in box.status()["agents"] if agent["paused"]]

    async with at_panel(box) as owner:
        await owner.press("j", "p")
        assert paused() == ["web"]
        await owner.press("P")
        assert paused() == ["api", "web"]
        await owner.press("r")
        assert paused() == ["api"]
        await owner.press("R")
        assert paused() == []


async def test_a_whip_of_several_lines_shows_as_queued_and_then_delivered(box):
    actor = job(box, otherwise=BUSY, turns=[])
    run(box)
    async with at_panel(box) as owner:
        await owner.until(lambda: actor.whips)
        await owner.press("w", *"Use", "ctrl+j", *"blue", "enter")
        await owner.sees("1 queued", "you queued Use blue")
        assert len(actor.whips) == 1
        actor.release(1)
        await owner.sees("Your whip was delivered to agent.", "delivered Use blue")
        await owner.until(lambda: len(actor.whips) == 2)
        assert "Use\nblue" in actor.whips[1]

        await owner.press("w", *"draft", "up")
        await owner.until(lambda: owner.app.focused.text == "Use\nblue")
        await owner.press("escape", "w")
        await owner.until(lambda: owner.app.focused.text == "draft")
        await owner.press("up", "!", "escape", "w")
        await owner.until(lambda: owner.app.focused.text == "Use\nblue!")
        await owner.press("f7", "backspace", "enter")
        await owner.sees("The whip is empty.")


async def test_a_whip_for_all_reaches_each_agent_once(box):
    actors = {name: Actor(box, otherwise=BUSY) for name in ("api", "web")}
    crew(box, actors)
    run(box)
    async with at_panel(box) as owner:
        await owner.until(lambda: all(actor.whips for actor in actors.values()))
        await owner.press("W")
        await owner.sees("Whip all agents")
        await owner.press("tab")
        await owner.sees("Whip api")
        await owner.press("tab", *"Rebase", "enter")
        for actor in actors.values():
            actor.release(1)
        await owner.until(lambda: all(len(actor.whips) == 2 for actor in actors.values()))
    assert [[("Rebase" in whip) for whip in actor.whips] for actor in actors.values()] == [[False, True]] * 2


async def test_a_blocked_agent_is_answered_while_the_other_works_on(box):
    blocked = "echo '<!-- CW:BLOCKED which colour -->'"
    api, web = Actor(box, otherwise=BUSY), Actor(box, [f"hold; {blocked}", blocked, "finish paint; finish sweep"])
    crew(box, {"api": api, "web": web})
    run(box)
    async with at_panel(box) as owner:
        await owner.until(lambda: api.whips and box.agent("api")["state"] == "working")
        await owner.sees("┏ api")
        web.release()
        await owner.sees("▲ 1 needs you", "which colour", "u go to web", "╭ web", "┏ api")
        assert owner.words.index("╭ web") < owner.words.index("┏ api")
        await owner.press("u")
        await owner.sees("┏ web", "w answer", "verdict blocked", "Remove the obstacle", "c continue")
        await owner.press("w", *"Green", "enter")
        await owner.sees("web is done")
    assert "Green" in web.whips[2]
    assert (box.agent("api")["state"], len(api.whips)) == ("working", 1)


async def test_a_spent_budget_is_raised_and_the_run_continues(box):
    actor = job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    async with at_panel(box) as owner:
        await owner.sees("stopped: max-rounds", "b raise the budget")
        await owner.press("c")
        await owner.sees("Press b to raise the budget.")
        await owner.press("w", *"Hurry", "enter")
        await owner.sees("Raise the budget. The limit of 1 round is reached.")
        await owner.press("escape")
        await owner.sees("It goes first after you raise the budget with b.")
        await owner.press("b", *"many", "enter")
        await owner.sees("guard.max_rounds: should be a valid integer")
        await owner.fill("Rounds", "\n")
        await owner.sees("Rounds always have a limit.")
        await owner.fill("Rounds", "5\n")
        await owner.sees("project · ✔ done", "2/5")
    assert "Hurry" in actor.whips[1]


@pytest.mark.parametrize("other", [[BUSY], HONEST], ids=["while another agent works", "after the engine left"])
async def test_an_agents_own_limit_is_raised(box, other):
    crew(box, {"api": Actor(box, HONEST), "web": Actor(box, other)}, entries={"api": {"guard": {"max_rounds": 1}}})
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("b raise the budget")
        await owner.until(lambda: owner.app.main_screen.view.engine_alive == (other != HONEST))
        await owner.press("b")
        await owner.sees("Own rounds 1", "Used so far by api: 1.")
        await owner.type("3\n")
        await owner.sees("api is done", "/24")


@pytest.mark.parametrize("limit", ["shared", "own", "own, while another agent works"])
async def test_answering_a_blocked_agent_with_no_round_left_leads_to_the_budget(box, limit):
    blocked, two = "echo '<!-- CW:BLOCKED which colour -->'", {"guard": {"max_rounds": 2}}
    api = Actor(box, [blocked, blocked, "finish paint; finish sweep"])
    others = {"web": Actor(box, otherwise=BUSY)} if "another" in limit else {}
    crew(box, {"api": api, **others}, **(two if limit == "shared" else {"entries": {"api": two}}))
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("w answer", *["b raise the budget"] * (limit == "shared"))
        await owner.until(lambda: owner.app.main_screen.view.engine_alive == bool(others))
        await owner.press("w", *"Green", "enter")
        await owner.sees("Raise the budget. The limit of 2 rounds is reached.")
        await owner.type("3\n")
        await owner.sees("api is done")
    assert ["Green" in whip for whip in api.whips] == [False, False, True]


async def test_the_budget_changes_under_a_running_engine(box):
    job(box, [BUSY])
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("● working", "cost unknown")
        await owner.click("rounds")
        await owner.fill("Working time", "12h\n")
        await owner.sees("/12h", "The owner changed the budget")
    assert box.status()["budget"]["max_seconds"] == 12 * 3600


@pytest.mark.parametrize("with_other", [False, True], ids=["after the engine left", "while another agent works"])
async def test_a_weakened_plan_is_shown_as_a_diff_and_accepted(box, with_other):
    others = {"web": Actor(box, otherwise=BUSY)} if with_other else {}
    crew(box, {"api": Actor(box, [DROPS_A_TASK], "echo The floor was clean."), **others})
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("▲ 1 needs you", "a review, then accept or refuse")
        await owner.until(lambda: owner.app.main_screen.view.engine_alive == with_other)
        await owner.press("a")
        await owner.sees("Accept these changes for api?", "-tasks: sweep", "The floor was clean.")
        await owner.press("n")
        await owner.stops_seeing("Accept these")
        assert box.agent("api")["weakened"]
        await owner.press("a", "y")
        await owner.sees("api is done")


async def test_a_weakened_plan_is_refused_and_the_agent_restores_it(box):
    actor = job(box, [DROPS_A_TASK, "echo The floor was clean.", "echo '- [x] sweep' >>PLAN.md"])
    box.cw("run", expect=15)
    async with at_panel(box) as owner:
        await owner.press("a", "w")
        await owner.sees("Answer agent", "I do not accept that change.")
        await owner.type(" Now.\n")
        await owner.sees("project · ✔ done")
    assert "make the work pass them. Now." in actor.whips[2]


async def test_the_owners_edit_of_the_plan_is_no_weakening(box):
    actor = job(box, ["hold; finish paint; touch sweep"])
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("● working")
        await owner.press("e")
        await owner.sees("Plan: PLAN.md", "0/2 tasks", "no acceptance criteria")
        await owner.press(*["down"] * 7, "ctrl+k")
        await owner.sees("0/1 tasks")
        await owner.press("ctrl+r")
        await owner.sees("Dry run: nothing was sent", "continue", "0/1 tasks")
        await owner.press("escape", "escape")
        await owner.sees("Your changes are not saved.")
        assert box.read("PLAN.md") == PLAN
        await owner.press("ctrl+s")
        await owner.sees("your edit is accepted")
        actor.release()
        await owner.sees("project · ✔ done")
    assert "sweep" not in box.read("PLAN.md")


async def test_a_plan_that_was_saved_on_windows_changes_only_by_the_edit(box):
    job(box, ["hold"])
    plan = box.project / "PLAN.md"
    saved = ("\ufeff" + PLAN.replace("\n", "\r\n")).encode()
    plan.write_bytes(saved)
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("● working")
        await owner.press("e", "end", "s", "ctrl+s")
        await owner.sees("your edit is accepted")
    assert plan.read_bytes() == saved.replace(b"# Shop", b"# Shops")


async def test_saving_keeps_the_agents_ticks_and_warns_of_a_line_that_both_reworded(box):
    actor = job(box, ["hold; finish paint; sed -i 's/# Shop/# Shop (open)/' PLAN.md", BUSY])
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("● working")
        await owner.press("e", "end", "s")
        actor.release(1)
        await owner.until(lambda: len(actor.whips) == 2)
        await owner.press("ctrl+s")
        await owner.sees('The line "# Shop" was changed while you edited it.')
        await owner.press("ctrl+s")
        await owner.sees("your edit is accepted")
    assert box.read("PLAN.md") == PLAN.replace("# Shop", "# Shops").replace("[ ] paint", "[x] paint")


async def test_stopping_asks_first_and_can_be_continued(box):
    api, web = Actor(box, ["hold", *HONEST]), Actor(box, ["hold", *HONEST])
    crew(box, {"api": api, "web": web})
    run(box)
    async with at_panel(box) as owner:
        await owner.until(lambda: api.whips and web.whips and box.agent("web")["state"] == "working")
        await owner.press("s")
        await owner.sees("Stop the run?")
        await owner.press("n", "s", "o")
        await owner.sees("api is stopped.")
        assert box.agent("web")["state"] == "working"
        await owner.press("s", "y")
        await owner.sees("The run is stopped.", "project · ■ stopped")
        assert box.status()["exit_code"] == 16
        await owner.press("c")
        await owner.sees("project · ✔ done")


async def test_a_dead_engine_shows_in_the_header_and_is_started_again(box):
    actor = job(box, ["hold; finish paint", "finish sweep"])
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("● working")
        os.kill(box.status()["engine"]["pid"], signal.SIGKILL)
        await owner.sees("✖ engine not running", "c start it again")
        await owner.press("c")
        actor.release()
        await owner.sees("project · ✔ done")
    assert len(actor.whips) == 2


async def test_the_panel_outlives_the_deletion_of_cws_state(box):
    job(box, guard={"max_rounds": 1})
    box.cw("run", expect=10)
    async with at_panel(box) as owner:
        await owner.sees("b raise the budget")
        shutil.rmtree(box.env["CW_STATE_DIR"])
        await owner.sees("no run yet")
        await owner.press("b")
        await owner.sees("There is no run yet.")


async def test_the_human_judge_is_answered_in_the_panel(box):
    actor = job(box, ["finish paint; finish sweep; echo All swept."], judge={"kind": "human"})
    run(box)
    async with at_panel(box) as owner:
        await owner.sees("Your decision is due.", "d decide")
        await owner.press("d", *"Wait", "escape")
        await owner.sees("Whip Wait", "Esc again drops them.")
        await owner.press("escape")
        await owner.press("d", "ctrl+y")  # no judge can overrule a failing check
        await owner.until(lambda: len(actor.whips) == 1)
        await owner.sees("■■■■■ 2/2", "d decide")
        await owner.press("d")
        await owner.sees("Is agent done?", "All swept.", "passed")
        await owner.type("Polish\n")
        await owner.until(lambda: len(actor.whips) == 2 and box.agent()["state"] == "awaiting-decision")
        await owner.sees("round 2", "d decide")
        await owner.press("d", "ctrl+y")
        await owner.sees("project · ✔ done")
    assert "Polish" in actor.whips[1]


async def test_the_palette_and_the_mouse_do_what_the_keys_do(box):
    crew(box, {name: Actor(box, otherwise=BUSY) for name in ("api", "web", "docs")})
    run(box)
    async with at_panel(box, (80, 30)) as owner:
        await owner.until(lambda: owner.words.count("● working") == 3)
        await owner.pilot.click(offset=(70, 9))
        await owner.sees("┏ docs")
        await owner.click("web ·")
        await owner.sees("┏ web")
        await owner.click("p pause")
        await owner.sees("Paused web")
        await owner.press("colon", *"resume ev", "enter")
        await owner.sees("Resumed all agents.")
        await owner.click("Plan")
        await owner.sees("[ ] paint")
        await owner.press("q")
    assert box.status()["status"] == "running"


async def test_a_closed_time_window_shows_when_it_opens(box):
    opens, closes = (time.strftime("%H:%M", time.localtime(time.time() + hours * 3600)) for hours in (2, 3))
    job(box, guard={"quiet_hours": {"from": opens, "to": closes}})
    run(box)
    async with at_panel(box) as owner:
        await owner.sees(f"◔ waiting until {opens}", f"◔ waiting → {opens}")
