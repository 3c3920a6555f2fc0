"""What cw makes of opencode's database, from samples of the real one."""

import json
import sqlite3

import pytest

from adapters.agents.contract import Fault, State, Unavailable
from adapters.agents.opencode.agent import Opencode
from adapters.agents.testing.driver import whip
from tests.adapters.agents.opencode_and_dsh.driving import reading, unconnected
from tests.adapters.agents.opencode_and_dsh.records import OpencodeSample, contents

DONE = {"role": "assistant", "time": {"completed": 1}, "finish": "stop"}


def said(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("name", "state", "answer", "detail"),
    [
        ("idle", State.IDLE, "Step one is done. Shall I go on?", ""),
        ("compacted", State.IDLE, "recovered", ""),
        ("mid-tool", State.WORKING, "", "bash: sleep 30"),
        ("waiting-question", State.AWAITING_INPUT, "", "Which database?"),
        ("waiting-permission", State.AWAITING_APPROVAL, "", "bash: rm a.txt"),
        ("aborted", State.INTERRUPTED, "", ""),
        ("error", State.ERROR, "", "Invalid API key (check `opencode auth list`)"),
    ],
)
async def test_the_states_are_told_apart_and_nothing_is_written(box, monkeypatch, name, state, answer, detail):
    monkeypatch.setattr("adapters.agents.opencode.liveness.SETTLE_SECONDS", 0)
    sample = OpencodeSample(box, name)
    holder = sample.hold()
    before = contents(box.home)
    async with reading(Opencode, box) as cw:
        now = await cw.until(state)
        [listed] = await cw.agent.sessions()
    assert (now.answer, now.detail, now.pid) == (answer, detail, holder.pid)
    assert (listed.id, listed.state, listed.open) == (sample.session, state, True)
    assert contents(box.home) == before


async def test_a_turn_whose_process_dies_has_failed_and_its_conversation_can_be_resumed(box):
    sample = OpencodeSample(box, "mid-tool")
    dispatch = whip()
    sample.add({"role": "user"}, said(dispatch.text))
    holder = sample.hold()
    async with reading(Opencode, box, memory={"since": 0}) as cw:
        cw.dispatch = dispatch
        await cw.until(State.WORKING)
        holder.kill()
        assert (await cw.until(State.ERROR)).fault is Fault.FAILED
        assert [listed.state for listed in await cw.agent.sessions()] == [State.GONE]
        assert (await cw.agent.observe(whip())).state is State.IDLE


@pytest.mark.parametrize(
    ("error", "state", "fault", "wait"),
    [
        ({"statusCode": 429, "responseHeaders": {"retry-after": "3600"}}, State.LIMITED, None, 3600),
        ({"statusCode": 429, "responseHeaders": {"retry-after-ms": "90000"}}, State.LIMITED, None, 90),
        ({"statusCode": 429, "responseHeaders": {"retry-after": "nan"}}, State.ERROR, Fault.PASSING, None),
        ({"statusCode": 529}, State.ERROR, Fault.PASSING, None),
        ({"statusCode": 402}, State.ERROR, Fault.ACCOUNT, None),
        (
            {"statusCode": 429, "responseBody": '{"error":{"code":"insufficient_quota"}}'},
            State.ERROR,
            Fault.ACCOUNT,
            None,
        ),
        ({"statusCode": 400, "message": "429: rate limit, 5-hour limit"}, State.ERROR, Fault.REJECTED, None),
    ],
)
async def test_a_failure_is_classed_by_its_fields_and_never_by_its_words(box, error, state, fault, wait):
    sample = OpencodeSample(box, "idle")
    dispatch = whip()
    sample.add({"role": "user"}, said(dispatch.text))
    at = sample.add({"role": "assistant", "error": {"name": "APIError", "data": error}})
    async with reading(Opencode, box, memory={"since": 0}) as cw:
        now = await cw.agent.observe(dispatch)
    assert (now.state, now.fault, now.until) == (state, fault, wait and pytest.approx(at + wait, abs=0.01))


async def test_a_refused_permission_names_its_setting(box):
    sample = OpencodeSample(box, "rejected")
    sent = whip()
    sample.sql('UPDATE part SET data = ? WHERE data LIKE \'%"text":"perm%\'', json.dumps(said(sent.text)))
    async with reading(Opencode, box, memory={"since": 0}) as cw:
        now = await cw.agent.observe(sent)
    assert now.state is State.IDLE and "touch p.txt" in now.denied and "agent.options.auto" in now.denied


async def test_a_subagent_is_paid_for_but_never_bound_and_nor_is_another_project(box):
    sample = OpencodeSample(box, "child")
    sample.sql("UPDATE session SET time_updated = time_updated + 60000 WHERE parent_id IS NOT NULL")
    async with reading(Opencode, box) as cw:
        now = await cw.look()
        assert (cw.agent.session, now.answer, now.usage.cost_usd) == (sample.session, "parent done", 0.006)
    sample.sql("UPDATE session SET directory = '/elsewhere'")
    async with reading(Opencode, box) as cw:
        assert cw.agent.session is None


async def test_a_model_without_a_price_costs_an_unknown_amount_and_not_nothing(box):
    OpencodeSample(box, "idle").sql("UPDATE session SET cost = 0")
    async with reading(Opencode, box) as cw:
        usage = (await cw.look()).usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost_usd) == (2000, 200, None)


async def test_only_a_prompt_shows_a_whip_and_unknown_records_are_skipped_or_admitted(box):
    sample = OpencodeSample(box, "idle")
    dispatch = whip()
    async with reading(Opencode, box, memory={"since": 0}) as cw:
        printed = {"type": "tool", "tool": "bash", "state": {"status": "completed", "output": dispatch.text}}
        sample.add(DONE, printed)
        sample.add(DONE, {"type": "hologram"}, '{"type":"text","te', said("A rate limit gives 429."))
        now = await cw.until(lambda now: "429" in now.answer)
        assert now.state is State.IDLE and not (await cw.agent.observe(dispatch)).seen
        sample.add('{"role":"assist')
        await cw.until(State.UNKNOWN)


async def test_an_uncommitted_write_is_not_read_and_a_broken_database_is_named(box):
    sample = OpencodeSample(box, "idle")
    sample.sql("PRAGMA journal_mode = WAL")
    writer = sqlite3.connect(sample.path)
    async with reading(Opencode, box) as cw:
        writer.execute("UPDATE part SET data = replace(data, 'Step one', 'Step two')")
        assert (await cw.look()).answer.startswith("Step one")
        writer.commit()
        await cw.until(lambda now: now.answer.startswith("Step two"))
    writer.close()

    box.write("notes.db", "This is no database. " * 100)
    with pytest.raises(Unavailable, match=r"notes\.db.*db_path"):
        await unconnected(Opencode, box, options={"db_path": "notes.db"}).sessions()
    assert await unconnected(Opencode, box, options={"db_path": "absent.db"}).sessions() == []
    assert not (box.project / "absent.db").exists()
