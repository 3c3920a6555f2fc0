"""The real DSH, on the scripted model."""

import shutil
import time

import pytest

from adapters.agents.contract import Fault, Outcome, State, Unavailable
from adapters.agents.dsh.agent import Dsh
from adapters.agents.testing.driver import whip
from tests.adapters.agents.actions import action_in, until_doing
from tests.adapters.agents.opencode_and_dsh.driving import driving
from tests.adapters.agents.opencode_and_dsh.owners import BAD_KEY, DSH_QUESTION, LEAVE_SANDBOX, DshWeb, usage_limit
from tests.lab.waiting import eventually

pytestmark = pytest.mark.programs("dsh", "bwrap")


async def test_headless_turns_keep_one_conversation_until_it_is_lost(box):
    script = [
        *({"run": "touch left.txt", "args": LEAVE_SANDBOX}, {"say": "First.", "until": str(box.root / "go")}),
        usage_limit(3600),
        {"say": "Afresh."},
    ]
    model = box.real_agent("dsh", script)
    async with driving(Dsh, box) as cw:
        await cw.send('--say "this" as it is\n请继续')
        await until_doing(cw, "Bash touch left.txt")
        box.write("../go", "")
        first = await cw.end_of_turn()
        assert action_in(cw.agent, first) == "First."
        assert (first.state, first.answer) == (State.IDLE, "First.")
        assert cw.dispatch.text in model.prompts[0]
        assert "permission_mode" in first.denied and not box.read("left.txt")
        assert "> bash: touch left.txt" in Dsh.readable(first.output.read_text())
        session = cw.agent.session

        limited = await cw.turn("Go on")
        assert (limited.state, limited.denied, limited.resumes_itself) == (State.LIMITED, "", False)
        assert limited.until == pytest.approx(time.time() + 3600, abs=120)
        assert (limited.usage.meter, limited.usage.input_tokens, limited.usage.cost_usd) == (session, 2000, None)

        shutil.rmtree(box.home / ".dsh" / "sessions")
        assert (await cw.turn("Go on")).fault is Fault.SESSION_LOST
        assert await cw.agent.replace_session()
        assert (await cw.turn("Hand-over")).answer == "Afresh."
        assert [listed.id for listed in await cw.agent.sessions()] == [cw.agent.session] != [session]


async def test_an_open_conversation_is_joined_through_the_web_api(box):
    box.env["DSH_PERMISSION_MODE"] = "workspace-write"
    script = [
        *({"say": "Mine."}, DSH_QUESTION, {"say": "Chosen."}),
        {"run": "touch left.txt", "args": LEAVE_SANDBOX},
        BAD_KEY,
        {"say": "Never.", "sleep": 600},
    ]
    model = box.real_agent("dsh", script)
    owner = DshWeb(box)
    owner.begin("Begin")
    await eventually(lambda: model.prompts)

    with pytest.raises(Unavailable, match="CW_DSH_TOKEN_URL"):
        async with driving(Dsh, box):
            pass
    options = {"token_url": owner.token_url, "http_mode": "steer"}
    async with driving(Dsh, box, options=options) as cw:
        assert (cw.agent.session, cw.agent.channel) == (owner.session, "http")
        idle = await cw.until(lambda now: now.state is State.IDLE and now.answer)
        assert (idle.answer, idle.usage.input_tokens, idle.pid) == ("Mine.", 1000, owner.process.pid)

        asked = await cw.turn("Pick one")
        assert (asked.state, asked.detail) == (State.AWAITING_INPUT, "Which database?")
        cw.dispatch = whip("Decide yourself")
        assert (await cw.agent.answer(cw.dispatch)).outcome is Outcome.ACCEPTED
        assert (await cw.until(State.IDLE)).answer == "Chosen."

        assert (await cw.turn("Install it")).state is State.AWAITING_APPROVAL
        await until_doing(cw, "Bash touch left.txt")
        assert not await cw.agent.settle_approval(approve=True)
        assert await cw.agent.settle_approval(approve=False)
        assert (await cw.look()).state is State.IDLE and not (box.project / "left.txt").exists()

        assert (await cw.turn("Log in")).fault is Fault.ACCOUNT
        await cw.send("Think")
        await eventually(lambda: len(model.prompts) == 6)
        await until_doing(cw, "")
        assert (await cw.agent.deliver(whip("Too early"))).outcome is Outcome.RETRYABLE
        owner.call("cancel", sessionId=owner.session)
        await cw.until(State.INTERRUPTED)
        assert not await cw.agent.replace_session()

        await cw.send("Think again")
        await cw.until(State.WORKING)
        owner.process.kill()
        assert (await cw.until(State.ERROR)).fault is Fault.FAILED

    async with driving(Dsh, box) as later:
        assert (later.agent.session, later.agent.channel) == (None, "headless")
    with pytest.raises(Unavailable, match="web interface"):
        async with driving(Dsh, box, session=owner.session):
            pass


async def test_a_custom_command_delivers_and_the_log_confirms(box):
    box.real_agent("dsh", [{"say": "First."}, {"say": "Second."}])
    box.write("send", '#!/bin/sh\nexec dsh --profile headless ${1:+--session-id "$1"} "$2"\n', executable=True)
    async with driving(Dsh, box, options={"whip": "custom", "command": "./send {session} {text}"}) as cw:
        assert (await cw.turn("Begin $(in) {cwd}")).last_user_message == cw.dispatch.text
        second = await cw.turn("Go on")
        assert (second.answer, second.turn, cw.agent.channel) == ("Second.", "2", "custom")
