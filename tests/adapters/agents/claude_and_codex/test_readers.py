"""What cw makes of Claude Code's and Codex's records, from samples of the real ones."""

import asyncio
import json
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.agents import registry
from adapters.agents.claude.transcript import ClaudeTranscript
from adapters.agents.codex.rollout import Rollout
from adapters.agents.contract import Call, Dispatch, Fault, Outcome, State, Unavailable, Usage
from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import whip
from tests.adapters.agents.claude_and_codex.driving import BOTH, driving, held
from tests.adapters.agents.claude_and_codex.records import (
    ANYTHING,
    append,
    claude_conversation,
    claude_process,
    codex_conversation,
    codex_process,
    hook_payloads,
    open_conversation,
    sample,
)

READERS = {"claude": ClaudeTranscript, "codex": Rollout}
CONVERSATIONS = {"claude": claude_conversation, "codex": codex_conversation}
ANSWER = "Step 1 is done. Shall I go on?"
USAGE = {"input_tokens": 7, "output_tokens": 3}
STATES = {
    "idle": State.IDLE,
    "mid-tool": State.WORKING,
    "interrupted": State.INTERRUPTED,
    "usage-limit": State.LIMITED,
    "waiting-approval": State.AWAITING_APPROVAL,
    "waiting-question": State.AWAITING_INPUT,
}


def listed(box, agent):
    return registry.load(agent)(standalone_context(box.project, box.root)).sessions()


def claude_says(kind, content, **fields):
    message = {"content": content, **fields.pop("message", {})}
    return {"type": kind, "uuid": str(time.time()), "timestamp": "2100-01-01T00:00:00Z", "message": message, **fields}


@pytest.mark.parametrize("agent", BOTH)
@pytest.mark.parametrize(("name", "state"), STATES.items())
async def test_each_state_of_an_open_conversation_is_told_apart(box, agent, name, state):
    _, process = open_conversation(box, agent, name)
    async with driving(box, agent) as cw:
        now = await cw.agent.observe(None)

    assert (now.state, now.pid) == (state, process.pid)
    assert [(session.state, session.open) for session in await listed(box, agent)] == [(state, True)]
    assert now.answer == (ANSWER if name == "idle" else "")
    assert now.until == ({"claude": 1798195906, "codex": 1798202921}[agent] if state is State.LIMITED else None)
    assert now.resumes_itself == (state is State.LIMITED and agent == "claude")
    assert (now.detail == "Which database?") == (state is State.AWAITING_INPUT)


@pytest.mark.parametrize("agent", BOTH)
async def test_a_killed_process_is_gone_though_its_files_stay(box, agent):
    _, process = open_conversation(box, agent, "mid-tool")
    async with driving(box, agent, channel="tmux") as cw:
        await cw.until(State.WORKING)
        process.kill()
        await cw.until(State.GONE)

    assert [(session.state, session.open) for session in await listed(box, agent)] == [(State.GONE, False)]


async def test_a_registry_entry_counts_only_for_the_process_that_wrote_it(box):
    claude_process(box, claude_conversation(box, "idle"), "idle", procStart="999999999999")
    assert [session.open for session in await listed(box, "claude")] == [False]


@pytest.mark.parametrize(
    ("name", "entry", "state"),
    [
        ("idle", {"status": "something-new"}, State.UNKNOWN),
        ("idle", {"status": "waiting", "waitingFor": "dialog open"}, State.AWAITING_APPROVAL),
        ("idle", {"entrypoint": "sdk-cli"}, State.WORKING),
        ("idle", {"status": "shell", "statusUpdatedAt": 1e13}, State.WORKING),
        ("idle", {"status": "shell"}, State.IDLE),
        ("mid-tool", {"statusUpdatedAt": 1e13}, State.WORKING),
        ("mid-tool", {}, State.INTERRUPTED),
    ],
)
async def test_claudes_registry_corrects_its_transcript(box, name, entry, state):
    claude_process(box, claude_conversation(box, name), "idle", **entry)
    async with driving(box, "claude") as cw:
        assert (await cw.agent.observe(None)).state is state


async def test_a_turn_that_is_over_before_any_of_it_is_written_does_not_pass_for_the_one_before(box, monkeypatch):
    monkeypatch.setattr("adapters.agents.claude.processes.BATCH_SECONDS", 600)
    path = claude_conversation(box, "idle")
    path.write_text(path.read_text().replace("2026-12-25T", "2020-12-25T"))
    claude_process(box, path, "idle", statusUpdatedAt=time.time() * 1000)
    async with driving(box, "claude") as cw:
        assert (await cw.look()).state is State.UNKNOWN
        reply = claude_says("assistant", "Quick.", message={"stop_reason": "end_turn", "usage": USAGE})
        append(path, claude_says("user", "Be quick."), reply)
        assert (await cw.until(State.IDLE)).answer == "Quick."


async def test_a_registry_entry_caught_half_written_does_not_close_the_conversation(box):
    _, process = open_conversation(box, "claude", "mid-tool")
    async with driving(box, "claude") as cw:
        process.entry.write_text("")
        await held(cw, "working")


@pytest.mark.parametrize("agent", BOTH)
async def test_neither_a_subagent_nor_another_project_is_bound(box, agent):
    own = CONVERSATIONS[agent](box, "idle")
    CONVERSATIONS[agent](box, "idle", cwd=box.project / "below")
    if agent == "codex":
        codex_process(box, codex_conversation(box, "idle", source="subagent"))
    else:
        below = own.with_suffix("") / "subagents"
        below.mkdir(parents=True)
        (below / "agent-1.jsonl").write_text(own.read_text())
        own.with_name("sidechain.jsonl").write_text(own.read_text().replace('chain":false', 'chain":true'))

    async with driving(box, agent, options={f"{agent}_bin": "true"}) as cw:
        assert cw.agent.session == own.stem[-36:]
        sessions = await cw.agent.sessions()
    assert sorted((session.cwd, session.title) for session in sessions) == [
        (str(box.project), "Do step 1."),
        (str(box.project / "below"), "Do step 1."),
    ]


async def test_a_tag_counts_only_in_a_prompt_and_tokens_only_once(box):
    path, _ = open_conversation(box, "claude", "idle")
    dispatch = whip()
    reply = {"id": "m", "stop_reason": "end_turn", "usage": USAGE}
    async with driving(box, "claude") as cw:
        cw.dispatch = dispatch
        append(path, claude_says("user", [{"type": "tool_result", "tool_use_id": "t", "content": dispatch.text}]))
        assert not (await cw.agent.observe(dispatch)).seen

        parts = [claude_says("assistant", [{"type": "text", "text": text}], message=reply) for text in ("A", "B")]
        append(path, claude_says("user", dispatch.text, turnOrigin="peer", isMeta=True), *parts)
        ended = await cw.end_of_turn()
    assert (ended.answer, ended.usage.input_tokens, ended.usage.output_tokens) == ("A\nB", 7, 3)


async def test_a_later_engine_finds_a_dispatch_behind_the_owners_own_turns(box):
    path, _ = open_conversation(box, "claude", "idle")
    dispatch = whip()
    memory = {}
    async with driving(box, "claude", memory=memory):
        append(path, claude_says("user", dispatch.text))
    with path.open("a") as file:
        file.write(sample("claude", "idle") * 3)
    async with driving(box, "claude", memory=memory) as later:
        assert (await later.agent.observe(dispatch)).seen


async def test_codex_totals_are_known_at_the_first_look_even_after_a_failed_turn(box):
    path, _ = open_conversation(box, "codex", "idle")
    with path.open("a") as file:
        file.write(sample("codex", "usage-limit"))
    async with driving(box, "codex") as cw:
        now = await cw.agent.observe(None)
    assert (now.state, now.usage.input_tokens, now.usage.output_tokens) == (State.LIMITED, 2000, 200)


def test_a_question_that_codex_asks_in_passing_is_part_of_its_answer(box):
    now = Rollout(codex_conversation(box, "async-question")).read()
    assert now.state is State.IDLE and now.answer.startswith("Which database?\n- SQLite")


def test_late_news_of_an_old_codex_turn_changes_nothing(box):
    path = codex_conversation(box, "mid-tool")
    append(path, {"payload": {"type": "task_complete", "turn_id": "an-old-one", "last_agent_message": "Old."}})
    assert Rollout(path).read().state is State.WORKING


@pytest.mark.parametrize("kind", [{}, {"codex_error_info": None}, {"codex_error_info": {"new": 1, "shape": 2}}])
def test_a_codex_error_of_no_known_kind_keeps_its_message(box, kind):
    path = codex_conversation(box, "mid-tool")
    append(path, {"payload": {"type": "task_complete", "error": {"message": "The disk is full.", **kind}}})
    now = Rollout(path).read()
    assert (now.state, now.fault, now.detail) == (State.ERROR, Fault.FAILED, "The disk is full.")


class OneCall:
    def __init__(self, session, **payload):
        self.call = Call(1, "stop", session, payload, time.time(), waiting=True)
        self.replies = []

    def recent(self, source):
        return [] if self.replies else [self.call]

    def claim(self, call):
        pass

    def reply(self, call, text):
        self.replies.append(text)
        return True


async def test_a_hook_that_fires_before_the_last_line_is_complete_has_the_whole_answer(box):
    path = claude_conversation(box, "idle")
    whole = path.read_text()
    path.write_text(whole[: whole.index("Shall I")])
    claude_process(box, path, "mid-tool")
    calls = OneCall(path.stem, last_assistant_message=ANSWER)
    async with driving(box, "claude", calls=calls) as cw:
        early = await cw.agent.observe(None)
        path.write_text(whole)
        late = await cw.agent.observe(None)
        assert (await cw.agent.deliver(Dispatch("1", "On. [cw:1]"))).outcome is Outcome.ACCEPTED

    assert (early.state, early.answer, early.turn) == (State.IDLE, ANSWER, late.turn)
    assert (calls.replies, cw.agent.channel) == (["On. [cw:1]"], "hook")


@pytest.mark.parametrize("agent", BOTH)
def test_a_hooks_payload_of_any_shape_binds_only_a_conversation_of_this_folder(box, agent):
    path, _ = open_conversation(box, agent, "idle")
    session = path.stem[-36:]

    @given(hook_payloads(box), st.sampled_from([session, "another"]))
    def check(payload, caller):
        calls = OneCall(caller, **payload)
        adapter = registry.load(agent)(standalone_context(box.project, box.root, calls=calls))

        async def look():
            await adapter.connect()
            return await adapter.observe(None)

        now = asyncio.run(look())
        said = payload.get("last_assistant_message")
        assert adapter.session == (caller if payload.get("cwd") == str(box.project) else session)
        assert now.state is State.IDLE
        assert now.answer == said if adapter.session == caller and isinstance(said, str) else now.answer in (ANSWER, "")

    check()


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def bent(data, text):
    """The sample, with one value of one record replaced by anything."""
    records = [json.loads(line) for line in text.splitlines()]
    parent = data.draw(st.sampled_from(records))
    *way, key = data.draw(st.sampled_from(list(places(parent))))
    for step in way:
        parent = parent[step]
    parent[key] = data.draw(ANYTHING)
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("agent", BOTH)
def test_a_record_of_any_shape_is_survived(box, agent):
    path = box.root / "bent.jsonl"

    @given(st.sampled_from(sorted(STATES)), st.data())
    def check(name, data):
        path.write_text(bent(data, sample(agent, name)) + sample(agent, "idle"))
        for offset in (0, READERS[agent].start(path)):
            now = READERS[agent](path, offset).read()
            assert (now.state, now.answer) == (State.IDLE, ANSWER)
        shown = registry.load(agent).readable(bent(data, sample(agent, "usage-limit.stdout")))
        assert "\x1b" not in shown

    check()


@pytest.mark.parametrize("agent", BOTH)
def test_it_makes_no_difference_where_the_writes_are_cut(box, agent):
    path = Path(box.root / "growing.jsonl")

    @given(st.sampled_from(sorted(STATES)), st.lists(st.integers(0, 14_000), max_size=6))
    def check(name, cuts):
        content = sample(agent, name).encode()
        path.write_bytes(b"")
        reader = READERS[agent](path)
        for cut in [*sorted(cuts), len(content)]:
            with path.open("ab") as file:
                file.write(content[file.tell() : cut])
            followed = reader.read()
        assert followed == READERS[agent](path).read()

    check()


@pytest.mark.parametrize("agent", BOTH)
async def test_a_late_first_stop_binds_from_a_subfolder_too_and_earlier_tokens_are_not_this_runs(box, agent):
    calls = OneCall(None)
    memory = {}
    async with driving(box, agent, channel="hook", calls=calls, memory=memory) as cw:
        assert (await cw.look()).detail == "waiting for the Stop hook's first call"
        path, _ = open_conversation(box, agent, "idle")
        path.write_text(path.read_text().replace("2026-12-25T", "2020-12-25T"))
        calls.call = OneCall(path.stem[-36:], cwd=str(box.project / "src")).call
        now = await cw.look()
        assert (now.state, cw.agent.session) == (State.IDLE, path.stem[-36:])
        assert not now.usage or now.usage == Usage(cw.agent.session)
    if agent == "codex":
        totals = {"total_token_usage": {"input_tokens": 2500, "output_tokens": 230}}
        append(path, {"payload": {"type": "token_count", "info": totals}})
        async with driving(box, agent, channel="hook", memory=memory) as restarted:
            assert (await restarted.look()).usage == Usage(path.stem[-36:], 500, 0, 30)


@pytest.mark.parametrize(
    ("agent", "channel"),
    [
        ("claude", "hook"),
        ("codex", "queue"),
        ("opencode", "server"),
        ("dsh", "http"),
        ("cursor", "hook"),
        ("tmux", "tmux"),
        ("human-sim", "human-sim"),
    ],
)
async def test_a_live_channel_with_no_join_is_refused_at_the_start(box, agent, channel):
    with pytest.raises(Unavailable, match=f'"{channel}" reaches only an open conversation, which --no-join'):
        async with driving(box, agent, channel=channel, join=False):
            pass
