"""The `tmux` adapter, with small terminal programs in a real tmux."""

import sys
from pathlib import Path

import pytest

from adapters.agents.contract import NoSession, State, Unavailable
from adapters.agents.testing.driver import whip
from tests.adapters.agents.actions import until_doing
from tests.adapters.agents.claude_and_codex.driving import driving, held, open_agent
from tests.adapters.agents.claude_and_codex.job import ends, until_card_says
from tests.lab.actor import job
from tests.lab.waiting import until

pytestmark = pytest.mark.programs("tmux")

HERE = Path(__file__).parent
REPL = f"{sys.executable} {HERE / 'repl.py'}"


def at(terminal, **options):
    options = {"pane": terminal.pane, "socket": str(terminal.socket), "settle": "100ms", **options}
    return {"options": options, "poll_interval": 0.05}


@pytest.fixture
def terminal(box):
    """The agent was started from a shell whose prompt looks just like the agent's."""
    terminal = box.tmux("env", "PS1=shell> ", "bash", "--norc")
    terminal.enter(REPL)
    terminal.until("agent>")
    return terminal


async def test_a_whip_arrives_as_one_line_and_its_echo_is_no_part_of_the_answer(box, terminal):
    async with driving(box, "tmux", **at(terminal)) as cw:
        await cw.until(State.IDLE)
        dispatch = await cw.send("First line; $(touch no) 你好\n" + "and more " * 30 + "\n<!-- CW:DONE -->")
        ended = await cw.end_of_turn()
        await cw.agent.deliver(dispatch)
        second = await cw.turn()

        assert await cw.agent.pane() == (str(terminal.socket), terminal.pane)
    assert ended.answer == second.answer == "I did some work." and ended.turn != second.turn
    first, _ = box.read("heard.txt").splitlines()
    assert first.startswith("First line; $(touch no) 你好 and more") and dispatch.tag in first


async def test_before_any_whip_the_answer_is_what_follows_the_owners_last_prompt(box, terminal):
    for said in ("Old.", "New."):
        box.write("work.sh", f"echo {said}")
        terminal.enter("work")
        terminal.until(f"{said}\nI did some work.")
    async with driving(box, "tmux", **at(terminal)) as cw:
        assert (await cw.until(State.IDLE)).answer == "New.\nI did some work."


async def test_the_action_is_the_last_line_on_the_screen(box, terminal):
    box.write("work.sh", "echo Painting the door; echo; sleep 600")
    async with driving(box, "tmux", **at(terminal)) as cw:
        await cw.until(State.IDLE)
        await cw.send()
        await until_doing(cw, "Painting the door")


async def test_a_draft_copy_mode_and_synchronized_panes_hold_the_whip(box, terminal):
    async with driving(box, "tmux", **at(terminal)) as cw:
        terminal.type("half a line")
        terminal.until("half a line")
        await cw.until(State.IDLE)
        await held(cw, "draft")
        terminal.press("C-a")
        await held(cw, "draft")
        terminal.press("C-k")
        until(lambda: "half a line" not in terminal.screen())

        terminal("copy-mode")
        await held(cw, "copy mode")
        terminal.press("q")
        terminal("set-option", "-w", "synchronize-panes", "on")
        await held(cw, "synchronized")
    assert not box.read("heard.txt")


async def test_silence_is_not_idleness_and_a_dialog_gets_no_key(box, terminal):
    async with driving(box, "tmux", **at(terminal)) as cw:
        await cw.until(State.IDLE)
        await cw.send("Do something dangerous, slowly.")
        await cw.until(lambda now: "does not show the prompt" in now.detail)
        await held(cw)

        box.write("finish", "")
        asking = await cw.end_of_turn()
        assert (asking.state, asking.detail) == (State.AWAITING_APPROVAL, "Really do it? (y/n) >")
        await held(cw)
    assert not box.read("approvals.txt") and len(box.read("heard.txt").splitlines()) == 1


async def test_an_empty_pattern_matches_nothing(box, terminal):
    options = at(terminal)["options"] | {"busy": "", "dialog": ""}
    async with driving(box, "tmux", options=options) as cw:
        await cw.until(State.IDLE)
        assert (await cw.turn()).state is State.IDLE


async def test_a_bare_shell_is_never_typed_into_and_a_closed_pane_is_gone(box, terminal):
    async with driving(box, "tmux", **at(terminal)) as cw:
        await cw.until(State.IDLE)
        await cw.turn("Please quit.")
        await cw.until(lambda now: now.state is State.IDLE and now.pid is None)
        await held(cw, "shell")
        until(lambda: terminal.screen().rstrip().endswith("shell>"), explain=terminal.screen)

        terminal.close()
        await cw.until(lambda now: now.state is State.GONE)


async def test_enter_is_pressed_again_only_while_the_whip_is_still_in_the_box(box):
    stubborn = box.tmux(sys.executable, HERE / "boxed.py")
    async with driving(box, "tmux", **at(stubborn, multiline=True)) as cw:
        await cw.until(State.IDLE)
        dispatch = await cw.send("One.\nTwo.")
    assert until(lambda: box.read("heard.txt")) == f"{dispatch.text!r}\n"

    (box.project / "heard.txt").unlink()
    asking = box.tmux(sys.executable, HERE / "boxed.py", "dialog")
    async with driving(box, "tmux", **at(asking)) as cw:
        await cw.until(State.IDLE)
        assert (await cw.turn()).state is State.AWAITING_APPROVAL
    assert "APPROVED" not in box.read("heard.txt")


@pytest.mark.parametrize("entered", [False, True])
async def test_an_engine_that_died_while_typing_neither_loses_nor_doubles_the_whip(box, terminal, entered):
    dispatch = whip()
    terminal.type(dispatch.text)
    terminal.until(dispatch.tag)
    if entered:
        terminal.press("Enter")
        terminal.until("I did some work.")
    async with driving(box, "tmux", memory={"pasted": dispatch.id}, **at(terminal)) as cw:
        cw.dispatch = dispatch
        assert (await cw.until(lambda now: now.state is State.IDLE)).seen is entered
        await cw.deliver(dispatch)
        await cw.end_of_turn()
    assert box.read("heard.txt") == f"{dispatch.text}\n"


@pytest.mark.programs("claude", "codex")
@pytest.mark.parametrize("name", ["claude", "codex"])
async def test_the_default_patterns_fit_real_agents(box, name):
    box.real_agent(name, [{"say": "Seen on the screen.", "sleep": 0.5}])
    terminal = open_agent(box, name)
    async with driving(box, "tmux", **at(terminal, settle="1s")) as cw:
        await cw.until(State.IDLE)
        await cw.send("Say something.")
        ended = await cw.until(lambda now: "Seen on the screen." in now.answer)
    assert "Say something." not in ended.answer


def test_cw_poke_drives_any_agent_by_its_pane_and_says_why_it_holds_at_a_shell(box, terminal):
    box.write("work.sh", "[ -e once ] && echo CW:DONE; touch once")
    box.settings(agent={"adapter": "tmux", "options": {"settle": "300ms"}})
    poke = ("poke", "--session", terminal.pane, "--every", "0.1")
    inside_tmux = {"TMUX": f"{terminal.socket},0,0"}
    box.cw(*poke, env=inside_tmux, expect=0)
    assert len(box.read("heard.txt").splitlines()) == 2 and box.agent()["pane"] == [str(terminal.socket), terminal.pane]

    box.write("work.sh", "")
    box.cw(*poke, "--times", "1", env=inside_tmux, expect=10)  # the done on the screen is an old one

    terminal.enter("quit")
    until(lambda: terminal.screen().rstrip().endswith("shell>"))
    engine = box.start_cw(*poke, env=inside_tmux)
    until_card_says(box, "dropped to a shell")
    assert terminal.screen().rstrip().endswith("shell>")
    terminal.close()
    ends(engine, 17)


async def test_a_missing_or_wrong_pane_names_the_remedy(box, terminal):
    with pytest.raises(Unavailable, match=r"agent\.options\.pane"):
        async with driving(box, "tmux"):
            pass
    with pytest.raises(NoSession, match='no tmux pane "nowhere:3"'):
        async with driving(box, "tmux", **at(terminal, pane="nowhere:3")):
            pass


@pytest.mark.parametrize(
    ("name", "file", "known", "other", "question"),
    [
        ("claude", ".claude/.claude.json", "hasTrustDialogAccepted", "other", "Trust this folder?"),
        ("claude", ".claude/.claude.json", '"dummy"', '"other"', "use this API key?"),
        ("codex", ".codex/config.toml", '[projects."', '[projects."/other', "Trust this folder?"),
    ],
)
@pytest.mark.programs("claude", "codex")
def test_an_agent_that_opens_with_a_dialog_alerts_its_owner_and_gets_no_key(box, name, file, known, other, question):
    model = box.real_agent(name, [{"say": "Hello."}])
    settings = box.home / file
    settings.write_text(settings.read_text().replace(known, other))
    box.sh("git init -q .")
    terminal = box.tmux("env", name, size=(100, 30))
    terminal.until(question)
    job(box, agent={"adapter": "tmux", "options": at(terminal)["options"]}, guard={"wait_for_human": "1s"})
    box.cw("run", expect=15)
    assert question in box.agent()["detail"] and question in terminal.screen() and model.prompts == []
