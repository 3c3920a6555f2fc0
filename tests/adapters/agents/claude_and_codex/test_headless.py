"""The real Claude Code and Codex, launched by cw for each whip."""

import pytest

from adapters.agents.contract import Fault, State, Unavailable
from tests.adapters.agents.actions import action_in, until_doing
from tests.adapters.agents.claude_and_codex.driving import BOTH, api_error, driving

pytestmark = pytest.mark.programs("claude", "codex")


@pytest.mark.parametrize("name", BOTH)
async def test_one_conversation_goes_from_round_to_round_and_into_the_next_run(box, name):
    first_answer = {"say": "First.", "until": str(box.root / "go")}
    model = box.real_agent(name, [{"run": "touch a.txt"}, first_answer, {"say": "Second."}, {"say": "Third."}])
    async with driving(box, name) as cw:
        assert (await cw.agent.probe()).version
        await cw.send("--help; $(touch no) 你好")
        await until_doing(cw, "Bash touch a.txt")
        box.write("../go", "")
        first = await cw.end_of_turn()
        assert action_in(cw.agent, first) == "First."
        session = cw.agent.session
        second = await cw.turn("/clear")

        assert (first.state, first.answer, second.answer) == (State.IDLE, "First.", "Second.")
        assert cw.agent.session == session
        assert (box.project / "a.txt").exists()
        assert "--help; $(touch no) 你好" in model.prompts[0]
        shown = cw.agent.readable(first.output.read_text())
        assert "touch a.txt" in shown and shown.endswith("First.\n") and "{" not in shown
        meters = {now.usage.meter: now.usage for now in (first, second)}
        assert sum(usage.input_tokens for usage in meters.values()) == 3000
        assert [usage.cost_usd for usage in meters.values()] == ([0.012, 0.006] if name == "claude" else [None])

    async with driving(box, name) as next_run:
        before = await next_run.agent.observe(None)
        third = await next_run.turn()

        assert (next_run.agent.session, before.answer, third.answer) == (session, "Second.", "Third.")
        assert third.usage.input_tokens - (before.usage.input_tokens if before.usage else 0) == 1000
        assert [(found.id, found.open) for found in await next_run.agent.sessions()] == [(session, False)]
    async with driving(box, name, options={"new_session": True}) as fresh:
        assert fresh.agent.session is None


FAILURES = {
    "claude": [
        (api_error(401, "authentication_error", "invalid x-api-key"), Fault.ACCOUNT),
        (api_error(400, "invalid_request_error", "Your credit balance is too low"), Fault.ACCOUNT),
        (api_error(529, "overloaded_error", "Overloaded"), Fault.PASSING),
        (api_error(429, "rate_limit_error", "Slow down"), Fault.PASSING),
        (api_error(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000"), Fault.CONTEXT_FULL),
    ],
    "codex": [
        (api_error(401, "invalid_api_key", "Wrong key"), Fault.ACCOUNT),
        (api_error(429, "insufficient_quota", "No credit"), Fault.ACCOUNT),
        (api_error(503, "server_is_overloaded", "Overloaded"), Fault.PASSING),
        (api_error(429, "rate_limit_exceeded", "Slow down"), Fault.PASSING),
        (api_error(400, "context_length_exceeded", "Too long"), Fault.CONTEXT_FULL),
    ],
}


@pytest.mark.parametrize(("name", "step", "fault"), [(name, *case) for name in BOTH for case in FAILURES[name]])
async def test_a_failed_request_is_told_by_its_kind(box, name, step, fault):
    box.real_agent(name, [step])
    async with driving(box, name) as cw:
        ended = await cw.turn()

    assert (ended.state, ended.fault) == (State.ERROR, fault), ended.detail
    assert ended.detail


async def test_claude_may_run_the_verify_commands_and_a_refusal_names_the_setting(box):
    check = """python3 -c "open('checked', 'w'), (1, 2)" """.strip()
    other = "python3 other.py"
    box.write("other.py", "open('other', 'w')")
    box.real_agent("claude", [{"run": check}, {"run": other}, {"say": "Refused."}, {"run": other}, {"say": "Ran."}])
    async with driving(box, "claude", verify=[check]) as cw:
        denied = (await cw.turn()).denied

    assert (box.project / "checked").exists() and not (box.project / "other").exists()
    assert other in denied and '"Bash(python3 other.py *)"' in denied and "agent.options.allowed_tools" in denied
    async with driving(box, "claude", options={"allowed_tools": ["Bash(python3 *)"], "model": "opus"}) as cw:
        assert not (await cw.turn()).denied
    assert (box.project / "other").exists()


async def test_codex_in_a_read_only_sandbox_is_reported_with_the_setting(box):
    box.real_agent("codex", [{"run": "touch made"}, {"say": "Refused."}, {"run": "touch made"}, {"say": "Made."}])
    async with driving(box, "codex", options={"sandbox": "read-only", "approval_policy": "never"}) as cw:
        denied = (await cw.turn()).denied

    assert "touch made" in denied and 'agent.options.sandbox = "workspace-write"' in denied
    async with driving(box, "codex", options={"model": "scripted"}) as cw:
        assert not (await cw.turn()).denied
    assert (box.project / "made").exists()


async def test_a_setting_that_the_program_refuses_needs_a_human(box):
    box.real_agent("claude", [{"say": "Never."}])
    async with driving(box, "claude", options={"permission_mode": "anything"}) as cw:
        ended = await cw.turn()

    assert ended.fault is Fault.ACCOUNT and "permission-mode" in ended.detail


@pytest.mark.parametrize("name", BOTH)
async def test_a_missing_program_names_the_setting(box, name):
    with pytest.raises(Unavailable, match=f"agent.options.{name}_bin"):
        async with driving(box, name, options={f"{name}_bin": "not-there"}):
            pass
