"""Malformed frames, and agents that die, hang or flood their pipe."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from adapters.agents.acp.agent import Acp
from adapters.agents.contract import Fault, Outcome, State, Unavailable
from adapters.agents.dsh.jsonrpc import DshJsonRpc
from adapters.agents.testing.driver import whip
from tests.adapters.agents.opencode_and_dsh.driving import driving
from tests.lab.actor import PLAN, VERIFY
from tests.lab.waiting import eventually, until

UNRULY = [sys.executable, str(Path(__file__).with_name("unruly_agent.py"))]


def unruly(box, *flags, options=None, **fields):
    return driving(Acp, box, options={"command": [*UNRULY, *flags], **(options or {})}, **fields)


def heard(box, method):
    messages = map(json.loads, box.read("../home/heard.jsonl").splitlines())
    return [message["params"] for message in messages if message.get("method") == method]


async def test_noise_is_skipped_and_bad_replies_leave_the_connection_usable(box, caplog):
    async with unruly(box) as cw:
        first = await cw.turn("babble")
        assert (first.state, first.answer, first.usage.cost_usd) == (State.IDLE, "All fine.", 1.5)
        assert "> ls" in first.output.read_text()
        assert (await cw.turn("mumble")).detail == "just a string"
        assert "not valid ACP" in (await cw.turn("invent")).detail
        assert (await cw.turn("logout")).fault is Fault.ACCOUNT
        assert (await cw.turn("spend")).usage.cost_usd == 2
    assert len(heard(box, "initialize")) == 1
    assert not [record for record in caplog.records if record.exc_info]
    await eventually(lambda: not box.processes())


@pytest.mark.parametrize(
    ("order", "cause"),
    [("die", "ended with code 1: out of memory"), ("flood", "floods"), ("endless", "floods")],
)
async def test_an_agent_that_dies_or_floods_is_ended_and_its_conversation_resumed(box, order, cause):
    async with unruly(box) as cw:
        ended = await cw.turn(order)
        assert ended.fault is Fault.FAILED and cause in ended.detail
        await eventually(lambda: not box.processes())
        resumed = await cw.turn("fine")
        assert (resumed.state, resumed.answer) == (State.IDLE, "")
    assert [load["sessionId"] for load in heard(box, "session/load")] == ["s1"]


@pytest.mark.parametrize(("order", "cause"), [("die", "out of memory"), ("flood", "floods")])
async def test_dsh_that_dies_or_floods_in_a_turn_says_why(box, order, cause):
    entry = box.write("dsh", f'#!/bin/sh\nexec {" ".join(UNRULY)} "$@"\n', executable=True)
    options = {"dsh_entry": str(entry), "workspace": "../home", "provider": "p", "model": "m", "initialize": {"a": 9}}
    async with driving(DshJsonRpc, box, options=options) as cw:
        assert cause in (await cw.turn(order)).detail
    assert heard(box, "initialize") == [{"cwd": str(box.home), "provider": "p", "model": "m", "a": 9}]


async def test_an_agent_that_never_stops_talking_is_ended_at_the_time_limit(box):
    async with unruly(box, turn_timeout=1) as cw:
        ended = await cw.turn("chatter")
        assert ended.fault is Fault.FAILED and "time limit" in ended.detail
        assert ended.output.stat().st_size < 5 << 20
        await eventually(lambda: not box.processes())


async def test_waiting_out_a_usage_limit_is_no_part_of_a_turns_time(box):
    async with unruly(box, options={"preset": "opencode"}, turn_timeout=3) as cw:
        assert (await cw.turn("limit")).resumes_itself
        await asyncio.sleep(3.1)
        box.write("reset", "")
        assert (await cw.until(lambda now: now.state not in (State.LIMITED, State.WORKING))).answer == "Back."


def test_a_run_with_an_agent_that_keeps_dying_ends_with_its_last_words(box):
    box.write("PLAN.md", PLAN)
    agent = {"adapter": "acp", "options": {"command": [*UNRULY, "--always=die"]}}
    box.settings(agent=agent, evidence={"verify": [VERIFY]}, guard={"max_stall_rounds": 2, "max_retries": 0})
    assert "out of memory" in box.cw("run", "--headless", expect=13).stdout.split("Nothing changed")[1]
    until(lambda: not box.processes())


@pytest.mark.parametrize(("flag", "cause"), [("--crash", "code 1: no such plugin"), ("--silent", "start_timeout")])
async def test_an_agent_that_does_not_start_blocks_the_whip_and_says_why(box, flag, cause):
    async with unruly(box, flag, options={"start_timeout": "1s" if flag == "--silent" else "90s"}) as cw:
        dispatch = whip("Go")
        delivery = await cw.agent.deliver(dispatch)
        assert delivery.outcome is Outcome.BLOCKED and cause in delivery.reason
        assert not (await cw.agent.observe(dispatch)).seen
        await eventually(lambda: not box.processes())


async def test_a_standing_approval_is_never_chosen(box):
    async with unruly(box, auto_approve=True) as cw:
        asked = await cw.turn("ask")
        assert json.loads(asked.answer) == {"outcome": {"outcome": "cancelled"}}
        assert "rm -r build" in asked.denied


async def test_after_a_restart_only_a_whip_without_any_echo_is_sent_again(box):
    memory = {}
    async with unruly(box, memory=memory) as cw:
        await cw.send("deaf")
        await eventually(lambda: heard(box, "session/prompt"))
    async with unruly(box, memory=memory) as restarted:
        assert not (await restarted.agent.observe(cw.dispatch)).seen
        await restarted.send("hang")
        await eventually(lambda: memory["turn"]["seen"])
    async with unruly(box, "--forgetful", memory=memory) as third:
        cut_off = await third.agent.observe(restarted.dispatch)
        assert (cut_off.seen, cut_off.fault) == (True, Fault.PASSING)
        assert (await third.turn("fine")).fault is Fault.SESSION_LOST
        assert await third.agent.replace_session()
        assert (await third.turn("fine")).state is State.IDLE


async def test_settings_reach_the_agent_and_a_resumed_conversations_old_cost_is_not_counted(box):
    (box.project / "api").mkdir()
    servers = [{"name": "docs", "command": "docs-mcp", "env": {"A": "b"}}, {"name": "web", "url": "http://x.invalid"}]
    options = {"acp_cwd": "api", "permission_mode": "plan", "mcp_servers": servers}
    async with unruly(box, options=options, session="s1") as cw:
        await cw.turn("babble")
        assert (await cw.turn("spend")).usage.cost_usd == 0.5
    [load] = heard(box, "session/load")
    assert load["cwd"] == str(box.project / "api")
    assert load["mcpServers"] == [
        {"name": "docs", "command": "docs-mcp", "args": [], "env": [{"name": "A", "value": "b"}]},
        {"type": "http", "name": "web", "url": "http://x.invalid", "headers": []},
    ]
    assert heard(box, "session/set_mode")[0]["modeId"] == "plan"


@pytest.mark.parametrize(("options", "cause"), [({}, "preset"), ({"preset": "gemini"}, '"gemini" was not found')])
async def test_a_missing_agent_is_named_at_the_start(box, options, cause):
    with pytest.raises(Unavailable, match=cause):
        async with driving(Acp, box, options=options):
            pass
