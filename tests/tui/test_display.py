"""What the panel shows: the tabs of a real run, and staged states that a short run does not reach."""

import contextlib
import json
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from adapters.agents.generic_cli import GenericCli
from cw_tui.tui import keys
from cw_tui.tui.render.markdown import markdown
from cw_tui.tui.render.styled import prose
from tests.lab.actor import Actor, crew, job
from tests.lab.room_lab import Host, answering, serve
from tests.tui.owner import at_panel
from tests.tui.staging import Stage

SIZES = [(60, 16), (80, 24), (250, 70)]


@pytest.fixture
def stage(box):
    with contextlib.ExitStack() as stages:
        yield lambda names, **budget: stages.enter_context(contextlib.closing(Stage(box.project, names, **budget)))


async def test_the_tabs_tell_the_story_of_a_run(box):
    turns = ["finish paint; echo Painted it.", "echo Fetching a broom; hold; finish sweep"]
    actor = job(box, turns, verify="ls paint sweep")
    box.cw("run", "--detach", expect=0)
    async with at_panel(box) as owner:
        await owner.sees("sweep ■■··· 1/2", "round 2 ls paint sweep ✖✖", "generic-cli", "headless", "2/24")
        await owner.sees("● working <1m", "Fetching a broom +2 −1")
        await owner.sees(
            "cw round 1 Make the check pass", "agent Painted it. files PLAN.md, paint checks ✖ ls paint sweep"
        )
        await owner.sees("cw round 2")
        assert "0.95" not in owner.words and "Open the shop" not in owner.words
        await owner.until(lambda: len(actor.whips) == 2)
        await owner.press("x")
        await owner.sees("verdict continue 0.95")
        await owner.sees(*(" ".join(line.split()) for line in actor.whips[1].splitlines() if "[cw:" not in line))
        await owner.press("2")
        await owner.sees("[✔] paint", "[ ] sweep")
        await owner.press("tab")
        await owner.sees("round 1 of 1", "ls paint sweep · exit", "No such file")
        await owner.press("5")
        await owner.sees("Fetching a broom")
        await owner.press("6")
        await owner.sees("cw report: Shop")
        actor.release()
        await owner.sees("project · ✔ done", "turned green")
        await owner.press("4")
        await owner.sees("round 2 of 2", "▌sweep new +1 −0 1 +ok")
        await owner.press("[")
        await owner.sees("round 1 of 2", "▌paint")
        await owner.press("[", "[")
        await owner.sees("Round 0 is before any work.", "This is the first round.")
        await owner.press("]", "]")
        await owner.sees("round 2 of 2")
        owner.app.main_screen.feed.project.log_path.write_text("A line of the log\n")
        await owner.press("7")
        await owner.sees("A line of the log")


@pytest.mark.parametrize("several", [False, True], ids=["one agent", "several"])
async def test_the_timeline_gives_the_cause_of_a_stop_once(box, several):
    guard = {"max_stall_rounds": 1}
    if several:
        crew(box, {"api": Actor(box), "web": Actor(box)}, guard=guard)
    else:
        job(box, [], guard=guard)
    box.cw("run", expect=13)
    async with at_panel(box, (160, 40)) as owner:
        await owner.press("z")
        await owner.stops_seeing("┏")
        await owner.sees("stop stalled Nothing changed in 1 round.", "cw round 1")
        since_the_whip = owner.words.partition("agent Nothing to do.")[2]
        assert [since_the_whip.count(words) for words in ("stop stalled", "failed (exit 1)")] == [1, 1]


async def test_long_output_follows_scrolls_and_is_searched(box):
    actor = job(box, ["seq -f 'line %g.' 500; hold; echo the very end; sleep 600"])
    box.cw("run", "--detach", expect=0)
    async with at_panel(box, (80, 24)) as owner:
        await owner.press("5", "z")
        await owner.sees("line 500.", "line 481.", "project · agent")
        await owner.press("g", "J", "J", "K")
        await owner.until(lambda: "line 2." in owner.words and "line 1." not in owner.words)
        await owner.press("space")
        await owner.sees("line 40.")
        await owner.press("backspace")
        await owner.sees("line 2.")
        await owner.press("f", *"LINE 25", "enter")
        await owner.sees("match 1/11", "line 25.")
        await owner.press("full_stop", "full_stop", "comma")
        await owner.sees("match 2/11", "line 250.")
        await owner.press("escape", "G")
        actor.release()
        await owner.sees("the very end")
        await owner.press("escape")
        await owner.sees("┏ agent")


async def test_a_long_timeline_keeps_the_readers_place_as_news_arrives(box, stage):
    staged = stage(["api", "web"])
    with staged.store.transaction():
        for number in range(150):
            staged.event("web", "wait", f"event {number}.")
    async with at_panel(box, (80, 24)) as owner:
        await owner.press("j", "f", *"event 0.", "enter")
        await owner.sees("wait event 0.")
        staged.event("web", "wait", "the latest")
        staged.set("web", round=9)
        await owner.sees("round 9", "wait event 0.")
        await owner.press("G")
        await owner.sees("the latest")


async def test_the_warning_about_a_shared_tree_is_shown(box):
    actors = {name: Actor(box, otherwise="sleep 600") for name in ("api", "web")}
    crew(box, actors, entries={"web": {"cwd": "api"}})
    box.cw("run", "--detach", expect=0)
    async with at_panel(box, (120, 60), notices=["Mind the gap."]) as owner:
        await owner.sees("▲ Mind the gap.", "warning", "worktree = true")


async def test_a_room_card_shows_each_layer_with_its_evidence(box):
    box.env["SHAREDNET_BASE_URL"] = "http://127.0.0.1:1"
    host = Host(box)
    alice, builder = host.guest("alice"), host.join_with_cw("builder")
    answering(box, alice)
    async with at_panel(box, (100, 50)) as owner:
        await owner.sees("Room release · builder", "✖ process not running", "backlog 0")
        serve(box)
        alice.say("@builder how is it going?")
        await owner.until(builder.said)
        await owner.sees("✔ process", "✔ connection last poll", "✔ delivery", "✔ reply the Room stored", "no error")
        await owner.sees("Room delivered alice: @builder how is it going?", "running, with no plan")
        await owner.press("w", *"Rest", "enter")
        await owner.sees("you delivered Rest")
        await owner.pilot.resize_terminal(60, 16)
        await owner.sees("Room ✔ process ✔ connection ✔ delivery ✔ reply")
        await owner.press("m")
        await owner.sees("✔ reply the Room stored", "post to")


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("count", [1, 4, 100])
async def test_who_needs_the_owner_why_and_the_key_are_in_view_at_every_size(box, stage, size, count):
    names = [f"购物车-{number}" for number in range(count)]
    staged = stage(names)
    staged.set(names[-1], state="stopped", stop_reason="blocked", needs_owner=True, detail="没有 🔑 for the API")
    staged.event(names[-1], "warning", "数据库 🚀 " * 40)
    async with at_panel(box, size) as owner:
        await owner.sees("▲ 1 needs you", f"{names[-1]}: 没有 🔑 for the API", "w answer", "14/24", "$3.12", "q detach")
        await owner.sees("Timeline", "数据库")
        assert {cell_len(row) for row in owner.rows} == {size[0]}
        assert ("┏" in owner.screen) == (count <= {60: 1, 80: 4, 250: 4}[size[0]])
        for key, shown in {"w": "Enter send", "b": "Enter apply", "s": "stop the run", "?": "Esc close"}.items():
            await owner.press(key)
            await owner.sees(shown)
            assert {cell_len(row) for row in owner.rows} == {size[0]}
            await owner.press("escape")


async def test_cards_give_way_to_a_list_and_back_as_the_terminal_is_resized(box, stage):
    stage([f"agent-{number}" for number in range(8)])
    async with at_panel(box, (160, 45)) as owner:
        await owner.press("down", "right")
        await owner.sees("┏ agent-4")
        await owner.pilot.resize_terminal(60, 16)
        await owner.sees("▶ agent-4", "of 8")
        await owner.press("up", "k")
        await owner.pilot.resize_terminal(250, 70)
        await owner.sees("┏ agent-2")


@pytest.mark.parametrize("size", [(60, 16), (160, 48)], ids=str)
@pytest.mark.parametrize("count", [2, 40])
async def test_one_key_switches_between_cards_and_a_table_at_any_width(box, stage, size, count):
    stage([f"agent-{number}" for number in range(count)])
    async with at_panel(box, size) as owner:
        await owner.press(*"j" * count)
        forms = set()
        for _ in range(2):
            await owner.press("v")
            await owner.until(lambda: re.search(f"[┏▶] agent-{count - 1}", owner.words))
            forms.add("┏" in owner.words)
        assert forms == {True, False}


async def test_a_card_tells_the_task_the_age_of_the_turn_and_the_tests(box, stage):
    tests = {"passed": 212, "total": 214}
    trend = {"command": "/opt/venv/bin/python -m pytest -q --tb=short", "history": [False, False], "tests": tests}
    stage(["api"]).set("api", turn_started_at=time.time() - 250, verify=[trend])
    async with at_panel(box, (80, 24)) as owner:
        await owner.sees("● working 4m", "Add the empty-cart page ■■··· 2/4", "round 3 pytest ✖✖ 212/214")
        assert "0.95" not in owner.words


@pytest.mark.parametrize("size", [(60, 16), (80, 24)], ids=str)
async def test_where_room_is_short_the_tests_name_outlives_the_commands_text(box, stage, size):
    command = "PYTHONPATH=src /home/dev/.virtualenvs/shop/bin/python -m pytest -q -p no:cacheprovider tests/unit"
    detail = f"Nothing changed in 3 rounds. `{command}` failed (exit 1): tests/unit/test_cart.py::test_empty_total."
    staged = stage(["api", "web", "docs"])
    staged.set("api", state="stopped", stop_reason="stalled", needs_owner=True, detail=detail)
    async with at_panel(box, size) as owner:
        await owner.sees("✖ test_empty_total", "api: Nothing changed in 3 rounds. Failing: test_empty_total (pytest).")


async def test_the_report_names_the_key_in_place_of_the_command(box):
    job(box, [], guard={"max_stall_rounds": 1}, otherwise="echo 'Try `cw run` yourself.'")
    box.cw("run", expect=13)
    async with at_panel(box, (120, 70)) as owner:
        await owner.press("6", "z")
        await owner.sees("give a hint with [w]. [c] continues from here.", "Try `cw run` yourself.")
    assert "`cw run` continues from here." in box.read("CW-REPORT.md")


async def test_every_state_has_its_own_words(box, stage):
    reset = time.time() + 3600
    states = {
        "! silent 10m+": {"active_at": time.time() - 601},
        f"◔ limited → {time.strftime('%H:%M', time.localtime(reset))}": {"state": "limited", "until": reset},
        "◐ verifying": {"state": "verifying"},
        "‖ interrupted": {"state": "interrupted"},
        "■ stopped": {"state": "stopped", "stop_reason": "stopped"},
        "a draft is in the box": {"state": "idle", "detail": "a draft is in the box"},
        "headless · cw/agent-6": {"branch": "cw/agent-6"},
        "cost unknown": {"cost_usd": None},
        "3 more commands": {"verify": [{"command": f"check {n}", "history": [n != 5]} for n in range(6)]},
    }
    staged = stage([f"agent-{number}" for number in range(len(states))])
    for name, fields in zip(list(staged.cards), states.values(), strict=True):
        staged.set(name, **fields)
    async with at_panel(box, (200, 60)) as owner:
        await owner.sees(*states, "check 5 ✖", "$3.12+")


async def test_the_filter_narrows_the_agents_as_it_is_typed(box, stage):
    stage(["api", "web", "webhooks"]).set("webhooks", adapter="codex")
    async with at_panel(box) as owner:
        await owner.press("/", *"WEB codex")
        await owner.sees("┏ webhooks")
        await owner.press("enter")
        await owner.sees("(1 of 3)")
        assert "api ·" not in owner.words
        await owner.press("/", *"nobody", "enter", "w")
        await owner.sees("▲ No agent matches the filter.")
        await owner.press("escape", "escape")
        await owner.sees("api ·", "┏ webhooks")


async def test_markup_and_escape_codes_stay_text_everywhere(box, stage):
    evil = "[bold]x[/][@click=app.quit]y\x1b[2J\x1b]0;t\x07\u202e"
    staged = stage(["api"])
    verdict = {"status": "blocked", "reason": evil, "confidence": 1, "judge": "rule"}
    staged.set("api", verdict=verdict, gist=evil, detail=evil, advice=evil, needs_owner=True, weakened=[evil])
    staged.set("api", verify=[{"command": evil, "history": [False]}], output=str(box.write("out", evil)))
    check = {"command": evil, "passed": False, "exit_code": 1, "timed_out": False, "seconds": 1, "cached": False}
    staged.round("api", 1, verify=[check | {"output": evil}], weakened=[evil], diff=evil, answer=evil)
    staged.event("api", "whip", source="whip", text=evil, dispatch="none")
    box.write("PLAN.md", f"# {evil}\n- [ ] {evil}\n")
    async with at_panel(box) as owner:
        await owner.press("z")
        for key in "1x2345a":
            await owner.press(key)
            await owner.sees({"2": "0/1 tasks", "3": "exit 1", "4": "changed nothing", "a": "Accept"}.get(key, ""))
            await owner.sees("[bold]x[/][@click=app.quit]y")
            assert all(row.isprintable() for row in owner.rows)
        await owner.press("n")
        for key, title in {"I": "Inbox: 1", "T": "Tasks of api", "V": "The whole run", "H": "cw report"}.items():
            await owner.press(key)
            await owner.sees(title, "[bold]x[/][@click=app.quit]y")
            assert all(row.isprintable() for row in owner.rows)
            await owner.press("escape")


async def test_a_terminal_far_too_small_does_not_close_the_panel(box, stage):
    stage(["api", "web"]).set("web", needs_owner=True, detail="Help.")
    async with at_panel(box) as owner:
        for size in ((20, 5), (3, 2)):
            await owner.pilot.resize_terminal(*size)
            await owner.press("j", "2", "1", "?", "escape", "w", "escape", "colon", "escape")
            await owner.press("v", "v", "I", "j", "escape", "T", "v", "escape", "V", "escape", "H", "escape")
        await owner.pilot.resize_terminal(80, 24)
        await owner.sees("web: Help.")


async def test_output_that_an_adapter_chokes_on_does_not_close_the_panel(box, stage, monkeypatch):
    monkeypatch.setattr(GenericCli, "readable", staticmethod(json.loads))
    stage(["api"]).set("api", output=str(box.write("out", "no JSON\n")))
    async with at_panel(box) as owner:
        await owner.press("5")
        await owner.sees("This tab cannot be shown (JSONDecodeError")


async def test_a_refused_key_says_why(box):
    async with at_panel(box) as owner:
        view = owner.app.main_screen.view
        refused = [key for key in keys.MAIN.values() if not key.is_available(view)]
        assert {"pause", "whip", "accept", "stop", "go_to_pane", "room"} <= {key.action for key in refused}
        for key in refused:
            await owner.press("escape")
            await owner.stops_seeing("▲")
            await owner.press(key.keys.split()[0])
            await owner.sees(f"▲ {key.why_unavailable(view)}")


async def test_help_and_the_reference_list_every_key(box):
    async with at_panel(box, (100, 120)) as owner:
        await owner.press("?")
        await owner.sees(*(f"{' '.join(key.display_names)} {key.help}" for key in keys.MAIN.values()))
    assert all(key.help in keys.markdown_tables() for key in keys.MAIN.values())
    names = [name for key in keys.MAIN.values() for name in key.keys.split()]
    assert len(names) == len(set(names)) and {*"jkprPRwaenosq", "slash", "question_mark"} <= set(names)


async def test_the_chosen_theme_is_remembered(box):
    async with at_panel(box) as owner:
        await owner.press("t", "t")
        await owner.sees("Theme: light.")
    async with at_panel(box) as owner:
        assert owner.app.theme == "light"


@settings(max_examples=60)
@given(st.text(st.sampled_from("#|-*`>[]()\\ \n\t\r\x1b\x9ba界🚀"), max_size=120), st.integers(6, 60))
def test_any_text_becomes_printable_rows_that_fit(text, width):
    rows = [row for line in (*markdown(text), *prose(text)) for row in line.wrapped(Console(), width)]
    assert all(row.plain.isprintable() and cell_len(row.plain.rstrip()) <= width for row in rows)


async def test_a_list_that_grows_shows_those_that_need_the_owner_first(box, stage):
    staged = stage([f"agent-{number}" for number in range(40)])
    with staged.store.transaction():
        staged.set("agent-39", needs_owner=True, state="stopped", stop_reason="blocked")
    async with at_panel(box, (60, 16)) as owner:
        await owner.press(*"j" * 8)
        await owner.stops_seeing("1-5 of 40")
        await owner.pilot.resize_terminal(200, 50)
        await owner.sees("1-22 of 40", "agent-39 ▲ needs you")
