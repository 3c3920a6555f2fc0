"""ACP and JSON-RPC against the real opencode and the real DSH, on the scripted model."""

import time

import pytest

from adapters.agents.acp.agent import Acp
from adapters.agents.contract import Fault, State
from adapters.agents.dsh.agent import Dsh
from adapters.agents.dsh.jsonrpc import DshJsonRpc
from tests.adapters.agents.actions import until_doing
from tests.adapters.agents.opencode_and_dsh.driving import driving, unconnected
from tests.adapters.agents.opencode_and_dsh.owners import ASK_BEFORE_RM, BAD_KEY, LEAVE_SANDBOX, usage_limit
from tests.lab.waiting import eventually

SLOW = {"run": "touch began; sleep 600"}


@pytest.mark.parametrize(
    "preset",
    [
        pytest.param("opencode", marks=pytest.mark.programs("opencode")),
        pytest.param("dsh", marks=pytest.mark.programs("dsh", "bwrap")),
    ],
)
async def test_acp_refuses_then_resumes_and_approves_then_cancels(box, preset):
    box.env["OPENCODE_PERMISSION"] = ASK_BEFORE_RM
    kept = box.write("kept.txt", "")
    memory = {}
    options = {"preset": preset}
    remove = {"run": "rm kept.txt", "args": LEAVE_SANDBOX if preset == "dsh" else {}}
    # opencode ends a turn at a refusal, and DSH lets the model go on.
    refused = [remove, {"say": "Refused."}] if preset == "dsh" else [remove]
    model = box.real_agent(preset, [*refused, BAD_KEY, *refused, remove, {"say": "Removed."}, usage_limit(3600), SLOW])
    async with driving(Acp, box, options=options, memory=memory) as cw:
        first = await cw.turn("Tidy up")
        assert first.state is State.IDLE and kept.exists()
        assert "rm kept.txt" in first.denied and "auto_approve" in first.denied
        assert (await cw.turn("Log in")).fault is Fault.ACCOUNT
        session = cw.agent.session
    await eventually(lambda: not box.processes())

    async with driving(Acp, box, options=options, memory=memory, auto_approve=True) as cw:
        assert "For a mention" in (await cw.mention("Tidy up for me")).denied and kept.exists()
        second = await cw.turn("Tidy up now")
        assert (second.answer, second.denied, kept.exists()) == ("Removed.", "", False)
        assert (second.usage.meter, second.usage.input_tokens) == (session, 1000 * (2 * len(refused) + 2))

        limited = await cw.turn("Go on")
        assert (limited.state, limited.resumes_itself) == (State.LIMITED, preset == "opencode")
        assert limited.until == pytest.approx(time.time() + 3600, abs=120)
        await cw.agent.end_turn()

        await cw.send("Build")
        await eventually((box.project / "began").exists)
        await until_doing(cw, "Bash touch began; sleep 600")
        await cw.agent.end_turn()
        assert (await cw.look()).detail == "the turn was stopped"
        await eventually(lambda: not box.processes())
    assert cw.dispatch.tag in model.prompts[-1] and cw.agent.session == session


@pytest.mark.programs("dsh", "bwrap")
async def test_jsonrpc_keeps_one_process_and_resumes_on_a_profile_that_cw_made(box):
    memory = {}
    box.real_agent("dsh", [{"run": "touch made.txt"}, {"say": "First."}, usage_limit(3600), SLOW, {"say": "Back."}])
    assert "nothing needs installing" in box.cw("dsh-profile", "--install", expect=0).stdout
    async with driving(DshJsonRpc, box, memory=memory) as cw:
        first = await cw.turn("Begin")
        assert (first.answer, first.usage.input_tokens) == ("First.", 2000) and (box.project / "made.txt").exists()
        assert first.output.read_text() == "> Bash touch made.txt\nFirst.\n"
        first_processes = box.processes("--profile")
        assert (await cw.turn("Go on")).state is State.LIMITED
        assert box.processes("--profile") == first_processes != []
        await cw.send("Build")
        await eventually((box.project / "began").exists)
        await until_doing(cw, "Bash touch began; sleep 600")
    await eventually(lambda: not box.processes())

    assert "--install" in box.cw("dsh-profile", "--profile", "mine", expect=1).stdout
    box.cw("dsh-profile", "--profile", "mine", "--install", expect=0)
    assert "is ready" in box.cw("dsh-profile", "--profile", "mine", expect=0).stdout
    async with driving(DshJsonRpc, box, memory=memory, options={"profile": "mine"}) as restarted:
        assert (await restarted.agent.observe(cw.dispatch)).fault is Fault.PASSING
        assert (await restarted.turn("Carry on")).answer == "Back."
        [listed] = await unconnected(Dsh, box).sessions()
        assert (listed.id, listed.turns, listed.open) == (memory["session"], 4, True)
