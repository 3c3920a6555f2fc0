"""The real opencode, on the scripted model."""

import time

import pytest

from adapters.agents.contract import Fault, Outcome, State, Unavailable
from adapters.agents.opencode.agent import Opencode
from adapters.agents.testing.driver import whip
from tests.adapters.agents.actions import action_in, until_doing
from tests.adapters.agents.claude_and_codex.driving import held
from tests.adapters.agents.opencode_and_dsh.driving import driving, unconnected
from tests.adapters.agents.opencode_and_dsh.owners import (
    ASK_BEFORE_RM,
    BAD_KEY,
    OPENCODE_QUESTION,
    OpencodeServer,
    open_opencode,
    usage_limit,
)
from tests.lab.waiting import eventually

pytestmark = pytest.mark.programs("opencode")

OVERFLOW = {
    "status": 400,
    "body": {"error": {"message": "maximum context length is 9 tokens", "code": "context_length_exceeded"}},
}


async def test_headless_turns_keep_one_conversation_until_it_overflows(box):
    box.env["OPENCODE_PERMISSION"] = ASK_BEFORE_RM
    kept = box.write("kept.txt", "")
    slow = "env >env.txt; until [ -e go ]; do sleep 0.1; done"
    script = [{"run": slow}, {"say": "First."}, {"run": "rm kept.txt"}, OVERFLOW]
    model = box.real_agent("opencode", script)
    async with driving(Opencode, box, options={"model": "scripted/scripted", "db_path": "../own.db"}) as cw:
        await cw.send('--say "this" as it is\n请继续')
        await until_doing(cw, f"Bash {slow}")
        box.write("go", "")
        first = await cw.end_of_turn()
        assert (first.state, first.answer, first.denied) == (State.IDLE, "First.", "")
        assert model.prompts[0] == cw.dispatch.text
        assert "> bash: env >env.txt" in Opencode.readable(first.output.read_text())
        assert "npm_config_fetch_retries=" not in box.read("env.txt")
        session = cw.agent.session

        refused = await cw.turn("Tidy up")
        assert refused.state is State.IDLE and kept.exists()
        assert "rm kept.txt" in refused.denied and "agent.options.auto" in refused.denied
        assert (refused.usage.meter, refused.usage.input_tokens) == (session, 3000)
        assert refused.usage.cost_usd == pytest.approx(0.006)

        assert (await cw.turn("Go on")).fault is Fault.CONTEXT_FULL
        assert [listed.id for listed in await cw.agent.sessions()] == [session]
        assert await cw.agent.replace_session()
        assert (await cw.look()).state is State.IDLE and cw.agent.session is None


async def test_an_open_conversation_is_joined_through_its_server(box):
    box.env |= {"OPENCODE_PERMISSION": ASK_BEFORE_RM, "OPENCODE_SERVER_PASSWORD": "dummy"}
    kept = box.write("kept.txt", "")
    spare = box.write("spare.txt", "")
    script = [
        *({"run": "touch began; until [ -e go ]; do sleep 0.1; done"}, {"say": "Mine."}),
        *(OPENCODE_QUESTION, {"say": "Chosen."}),
        {"run": "rm kept.txt"},
        *({"run": "rm spare.txt"}, {"say": "Removed."}),
        BAD_KEY,
        usage_limit(3600),
        {"run": "touch again; sleep 600"},
    ]
    box.real_agent("opencode", script)
    owner = OpencodeServer(box)
    owner.begin("Begin")
    await eventually((box.project / "began").exists)

    async def is_listed_as_limited():
        return [listed.state for listed in await unconnected(Opencode, box).sessions()] == [State.LIMITED]

    with pytest.raises(Unavailable, match="OPENCODE_SERVER_PASSWORD"):
        async with driving(Opencode, box, options={"env": {"OPENCODE_SERVER_PASSWORD": "wrong"}}):
            pass
    async with driving(Opencode, box, join=False) as apart:
        assert (apart.agent.session, apart.agent.channel) == (None, "headless")

    async with driving(Opencode, box) as cw:
        assert (cw.agent.session, cw.agent.channel) == (owner.session, "server")
        await held(cw)
        await until_doing(cw, "Bash touch began; until [ -e go ]; do sleep 0.1; done")
        box.write("go", "")
        idle = await cw.until(State.IDLE)
        assert action_in(cw.agent, idle) == "Mine."
        assert (idle.answer, idle.usage.input_tokens, idle.pid) == ("Mine.", 2000, owner.process.pid)

        asked = await cw.turn("Pick one")
        assert (asked.state, asked.detail) == (State.AWAITING_INPUT, "Which database?")
        cw.dispatch = whip("Decide yourself")
        assert (await cw.agent.answer(cw.dispatch)).outcome is Outcome.ACCEPTED
        assert (await cw.until(State.IDLE)).answer == "Chosen."

        waiting = await cw.turn("Tidy up")
        assert (waiting.state, waiting.detail) == (State.AWAITING_APPROVAL, "bash: rm kept.txt")
        assert await cw.agent.settle_approval(approve=False)
        assert "rm kept.txt" in (await cw.until(State.IDLE)).denied and kept.exists()
        await cw.turn("Tidy less")
        assert await cw.agent.settle_approval(approve=True)
        assert (await cw.until(State.IDLE)).answer == "Removed." and not spare.exists()
        assert (await cw.agent.deliver(cw.dispatch)).outcome is Outcome.ACCEPTED
        assert owner.transcript().count(cw.dispatch.tag) == 1

        assert (await cw.turn("Log in")).fault is Fault.ACCOUNT
        limited = await cw.turn("Go on")
        assert (limited.state, limited.resumes_itself) == (State.LIMITED, True)
        assert limited.until == pytest.approx(time.time() + 3600, abs=120)
        await eventually(is_listed_as_limited)
        owner.call("POST", f"/session/{owner.session}/abort")
        await cw.until(State.INTERRUPTED)
        assert not await cw.agent.replace_session()
        assert owner.transcript().count("[cw:") == 5

        await cw.send("Build")
        await eventually((box.project / "again").exists)
        owner.process.kill()
        assert (await cw.until(State.ERROR)).fault is Fault.FAILED
        assert cw.agent.channel == "headless"


@pytest.mark.programs("tmux")
async def test_a_terminal_without_a_port_is_typed_into_only_when_its_box_is_free(box):
    box.env["OPENCODE_PERMISSION"] = ASK_BEFORE_RM
    model = box.real_agent("opencode", [{"say": "Mine."}, {"say": "Whipped."}, {"run": "rm kept.txt"}])
    terminal = open_opencode(box)
    async with driving(Opencode, box) as cw:
        await cw.until(State.IDLE)
        assert cw.agent.channel == "tmux"
        assert await cw.agent.pane() == (str(terminal.socket), terminal.pane)
        await eventually(lambda: "OC | ok" in terminal.title())

        terminal.type("half a thought")
        terminal.press("C-j")
        terminal.until("half a thought")
        await held(cw, "draft")
        terminal.press("C-c")
        await eventually(lambda: "half a thought" not in terminal.screen())
        for keys, sign in (("!", "exit shell mode"), ("C-p", "Switch session")):
            terminal.press(keys)
            terminal.until(sign)
            await held(cw, "prompt")
            terminal.press("Escape")
            await eventually(lambda sign=sign: sign not in terminal.screen())

        assert (await cw.turn("A whip\nof several\nlines")).answer == "Whipped."
        assert model.prompts[-1].strip() == cw.dispatch.text
        assert (await cw.turn("Tidy up")).state is State.AWAITING_APPROVAL
        assert not await cw.agent.settle_approval(approve=False)
        assert len(model.prompts) == 3
