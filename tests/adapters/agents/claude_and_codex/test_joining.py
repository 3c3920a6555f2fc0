"""The real Claude Code and Codex, open in tmux as their owner left them."""

import os
import re
import signal
from pathlib import Path

import psutil
import pytest

from adapters.agents.codex.daemon import Daemon
from adapters.agents.contract import Dispatch, Fault, NoSession, Outcome, State
from adapters.agents.testing.driver import whip
from tests.adapters.agents.actions import action_in, until_doing
from tests.adapters.agents.claude_and_codex.driving import (
    BOTH,
    HOMES,
    READY,
    after,
    converse,
    driving,
    half_type,
    held,
    interrupt,
    open_agent,
    reopen,
    say,
    until_at_rest,
    use_the_daemon,
)
from tests.adapters.agents.claude_and_codex.job import ASKS_FIRST, FIRST, HELLO, QUESTIONS, allow_commands
from tests.lab.waiting import eventually, until

pytestmark = pytest.mark.programs("claude", "codex", "tmux")


@pytest.mark.parametrize(("name", "channel"), [("claude", "inbox"), ("codex", "queue")])
async def test_the_agents_own_channel_reaches_the_open_conversation_and_leaves_a_draft_alone(box, name, channel):
    model = box.real_agent(name, [FIRST, {"say": "Step 2 is done."}])
    terminal = open_agent(box, name, **HELLO)
    half_type(terminal)
    memory = {}
    async with driving(box, name, memory=memory) as cw:
        before = await cw.until(State.IDLE)
        dispatch = await cw.send("Do step 2.")
        assert cw.agent.channel == channel
        assert await cw.agent.pane() == (str(terminal.socket), terminal.pane)
    async with driving(box, name, memory=memory) as restarted:
        restarted.dispatch = dispatch
        adopted = await restarted.look()
        assert adopted.seen or adopted.queued
        ended = await restarted.end_of_turn()
        assert (await restarted.agent.deliver(dispatch)).outcome is Outcome.ACCEPTED

    assert (before.answer, ended.answer) == ("Step 1 is done.", "Step 2 is done.")
    assert action_in(restarted.agent, ended) == "Step 2 is done."
    assert ended.usage.input_tokens - (before.usage.input_tokens if before.usage else 0) == 1000
    terminal.until("Step 2 is done.")
    terminal.until("half a thought")
    assert len(model.prompts) == 2 and "half a thought" not in model.prompts[1]


@pytest.mark.parametrize("name", BOTH)
async def test_typing_waits_for_a_draft_copy_mode_and_a_suspended_agent(box, name):
    model = box.real_agent(name, [FIRST, {"say": "Typed."}, {"say": "Typed again."}])
    terminal = box.tmux("bash", "--norc", size=(100, 40))
    terminal.enter(name)
    terminal.until(READY[name])
    converse(terminal, name, **HELLO)
    async with driving(box, name, channel="tmux") as cw:
        await cw.until(State.IDLE)
        half_type(terminal, "mine")
        await held(cw, "draft")
        terminal.press("C-u")
        until(lambda: "mine" not in terminal.screen())

        terminal("copy-mode")
        await held(cw, "copy mode")
        terminal.press("q")

        long = "\n".join(f"第{line}行: do\tthis; \x1b[201~and $that" for line in range(60))
        assert (await cw.turn(long)).answer == "Typed."
        assert "第0行" in model.prompts[1] and "第59行" in model.prompts[1]
        await cw.deliver(Dispatch("x", "!touch by-shell [cw:x]\nand see @"))
        assert (await cw.end_of_turn()).answer == "Typed again."

        until_at_rest(terminal)
        terminal.press("C-z")
        terminal.until("Stopped")
        await held(cw, "shell")
    assert len(model.prompts) == 3 and not (box.project / "by-shell").exists()


@pytest.mark.parametrize("name", BOTH)
async def test_a_busy_turn_is_left_alone_and_an_interruption_is_the_owners(box, name):
    model = box.real_agent(name, [{"run": "touch began; " + after("never")}, {"say": "Going on."}])
    allow_commands(box)
    terminal = open_agent(box, name, first_prompt="Run the long job.")
    until((box.project / "began").exists)
    async with driving(box, name) as cw:
        await cw.until(State.WORKING)
        await until_doing(cw, "Bash touch began; " + after("never"))
        await held(cw, "working")
        interrupt(terminal)
        await cw.until(State.INTERRUPTED)
        assert len(model.prompts) == 1

        assert (await cw.turn("The owner has resumed.")).answer == "Going on."
        assert cw.agent.channel == "tmux"


@pytest.mark.parametrize("name", BOTH)
async def test_a_terminal_that_has_had_no_prompt_is_joined_too(box, name):
    box.real_agent(name, [{"say": "Here I am."}])
    terminal = open_agent(box, name)
    until(lambda: HOMES[name](box.env).sessions())
    async with driving(box, name) as cw:
        await cw.until(State.IDLE)
        assert (await cw.turn()).answer == "Here I am."
    terminal.until("Here I am.")


@pytest.mark.parametrize("name", BOTH)
async def test_the_conversation_has_one_writer_as_its_owner_opens_and_closes_it(box, name):
    script = [{"say": "Headless."}, {"run": "touch began; " + after("never")}, {"say": "Again."}]
    box.real_agent(name, script)
    allow_commands(box)
    async with driving(box, name) as cw:
        await cw.turn()
        session = cw.agent.session
        terminal = reopen(box, name, session)
        await cw.until(lambda now: now.pid and now.state is State.IDLE)
        assert not await cw.agent.replace_session()
        await cw.send("Run the long job.")
        until((box.project / "began").exists)
        terminal.until("Run the long job.")
        os.kill((await cw.until(lambda now: now.seen)).pid, signal.SIGKILL)
        assert (await cw.end_of_turn()).fault is Fault.FAILED

        assert (await cw.turn()).answer == "Again."
        assert (cw.agent.channel, cw.agent.session) == ("headless", session)


async def test_cw_gives_way_when_the_owner_writes_to_the_conversation_that_it_is_driving(box):
    box.write("job.sh", "echo $$ > pid; " + after("never"))
    for_the_owner = {"say": "For the owner.", "until": str(box.project / "finish")}
    box.real_agent("claude", [{"say": "One."}, {"run": "sh job.sh"}, for_the_owner])
    async with driving(box, "claude", verify=["sh job.sh"]) as cw:
        await cw.turn()
        dispatch = await cw.send()
        until(lambda: box.read("pid"))
        terminal = reopen(box, "claude", cw.agent.session)
        assert (await cw.agent.observe(dispatch)).state is State.WORKING
        say(terminal, "Do this instead.")

        await cw.until(lambda now: now.pid)
        box.write("finish", "")
        await cw.until(lambda now: now.answer == "For the owner.")
    until(lambda: int(box.read("pid")) not in [process.pid for process in box.processes()])


def is_frozen_outside_a_write(process):
    """Frozen inside one, it would keep everybody out of that database."""
    process.resume()
    process.suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    return not re.search(rf"POSIX +ADVISORY +WRITE +{process.pid} ", Path("/proc/locks").read_text())


async def test_a_message_left_in_codexs_queue_by_a_closed_terminal_is_not_doubled(box):
    box.real_agent("codex", [FIRST, {"say": "Went on."}])
    open_agent(box, "codex", **HELLO)
    async with driving(box, "codex") as cw:
        holder = (await cw.until(State.IDLE)).pid
        until(lambda: is_frozen_outside_a_write(psutil.Process(holder)))
        dispatch = await cw.send("Do step 2.")
        os.kill(holder, signal.SIGKILL)
        stranded = await cw.until(lambda now: not now.pid)
        assert not (stranded.seen or stranded.queued)

        await cw.deliver(dispatch)
        assert (await cw.end_of_turn()).answer == "Went on."
    rollout = next(box.home.rglob("rollout-*.jsonl")).read_text()
    assert sum('"UserMessage"' in line and dispatch.tag in line for line in rollout.split("\n")) == 1


@pytest.mark.parametrize(
    ("name", "command", "daemon"), [("claude", "/clear", False), ("codex", "/new", False), ("codex", "/new", True)]
)
async def test_when_the_window_gets_another_conversation_cw_holds_and_then_follows_it(box, name, command, daemon):
    box.real_agent(name, [FIRST, {"say": "In the new one."}])
    if daemon:
        use_the_daemon(box)
    terminal = open_agent(box, name, **HELLO)
    async with driving(box, name) as cw:
        await cw.until(State.IDLE)
        old = cw.agent.session
        say(terminal, command)
        assert "cw resume" in (await cw.until(State.INTERRUPTED)).detail

        assert (await cw.turn()).answer == "In the new one."
        assert cw.agent.session != old
        terminal.until("In the new one.")

        new = cw.agent.session
        say(terminal, f"/resume {old}")
        await cw.until(lambda now: now.state is State.INTERRUPTED)
        assert (await cw.turn()).usage.input_tokens == 1000 and cw.agent.session == old != new


async def test_a_conversation_that_codexs_terminal_has_left_is_not_typed_into(box):
    model = box.real_agent("codex", [FIRST])
    terminal = open_agent(box, "codex", **HELLO)
    (left,) = HOMES["codex"](box.env).sessions()
    say(terminal, "/new")
    until(lambda: len(HOMES["codex"](box.env).sessions()) == 2)
    async with driving(box, "codex", channel="tmux", session=left.id) as cw:
        await held(cw, "another conversation")
    assert len(model.prompts) == 1


async def test_a_conversation_that_refuses_messages_is_typed_into(box):
    box.write(".claude/settings.local.json", '{"crossSessionInbound": "refuse"}')
    box.real_agent("claude", [FIRST, {"say": "Typed."}])
    open_agent(box, "claude", **HELLO)
    async with driving(box, "claude") as cw:
        await cw.until(State.IDLE)
        assert ((await cw.turn()).answer, cw.agent.channel) == ("Typed.", "tmux")


async def test_a_live_channel_needs_an_open_conversation(box):
    with pytest.raises(NoSession, match="needs a conversation that is open"):
        async with driving(box, "claude", channel="inbox"):
            pass


async def test_codex_on_its_daemon_is_reached_through_the_daemon(box):
    declined = [ASKS_FIRST["codex"], {"say": "Declined."}]
    approved = [ASKS_FIRST["codex"], {"say": "Approved."}]
    asks = [QUESTIONS["codex"], {"say": "Answered."}]
    box.real_agent("codex", [FIRST, {"say": "By the daemon."}, *declined, *approved, *asks])
    use_the_daemon(box)
    terminal = open_agent(box, "codex", **HELLO)
    async with driving(box, "codex") as cw:
        await cw.until(State.IDLE)
        assert ((await cw.turn()).answer, cw.agent.channel) == ("By the daemon.", "daemon")
        terminal.until("By the daemon.")
        assert await cw.agent.pane() == (str(terminal.socket), terminal.pane)

        assert (await cw.turn()).state is State.AWAITING_APPROVAL
        await held(cw)
        assert await cw.agent.settle_approval(approve=False)
        assert (await cw.until(State.IDLE)).answer == "Declined."
        assert not (box.project / "approved").exists() and not await cw.agent.settle_approval(approve=True)

        await cw.turn()
        assert await cw.agent.settle_approval(approve=True)
        assert (await cw.until(State.IDLE)).answer == "Approved." and (box.project / "approved").exists()

        terminal.until("Approved.")
        say(terminal, "/plan Pick a database.")
        await cw.until(lambda now: (now.state, now.detail) == (State.AWAITING_INPUT, "Which database?"))
        cw.dispatch = whip("Choose for yourself.")
        assert (await cw.agent.answer(cw.dispatch)).outcome is Outcome.ACCEPTED
        assert (await cw.until(State.IDLE)).seen

        open_agent(box, "codex", first_prompt="In a second terminal.", answer="Answered.")
        assert (await cw.look()).state is State.IDLE


async def test_an_approval_that_comes_while_cw_is_looking_says_what_it_is_for(box, monkeypatch):
    model = box.real_agent("codex", [FIRST, ASKS_FIRST["codex"] | {"until": str(box.project / "ask")}])
    use_the_daemon(box)
    open_agent(box, "codex", **HELLO)
    ask_daemon = Daemon.state

    async def answer_late(daemon, thread):
        async def is_waiting():
            return await ask_daemon(daemon, thread) is State.AWAITING_APPROVAL

        box.write("ask", "")
        await eventually(is_waiting)
        return await ask_daemon(daemon, thread)

    async with driving(box, "codex") as cw:
        await cw.until(State.IDLE)
        await cw.send()
        until(lambda: len(model.prompts) == 2)
        monkeypatch.setattr(Daemon, "state", answer_late)
        now = await cw.look()
        assert (now.state, now.detail, now.seen) == (State.AWAITING_APPROVAL, "touch approved", True)
