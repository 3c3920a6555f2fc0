"""What cw makes of DSH's logs, from samples of the real ones."""

import random

import pytest

from adapters.agents.contract import Fault, State
from adapters.agents.dsh.agent import Dsh
from adapters.agents.dsh.listing import list_sessions
from adapters.agents.dsh.session_log import RECENT_BYTES, SessionLog
from adapters.agents.testing.driver import whip
from adapters.tail import RECORD_LIMIT
from tests.adapters.agents.opencode_and_dsh.driving import reading
from tests.adapters.agents.opencode_and_dsh.records import DshSample, contents, dsh_turn, frame, record


@pytest.mark.parametrize(
    ("name", "state", "answer", "detail"),
    [
        ("idle", State.IDLE, "Step two is done.", ""),
        ("mid-tool", State.WORKING, "", ""),
        ("waiting-question", State.AWAITING_INPUT, "", "Which database?"),
        ("waiting-approval", State.AWAITING_APPROVAL, "", "bash: escalate sandbox"),
        ("error", State.ERROR, "", "AUTH: Authentication Fails"),
    ],
)
async def test_the_states_are_told_apart_and_nothing_is_written(box, name, state, answer, detail):
    sample = DshSample(box, name)
    holder = sample.hold()
    before = contents(box.home)
    async with reading(Dsh, box) as cw:
        now = await cw.look()
        [listed] = await cw.agent.sessions()
    assert (now.state, now.answer, now.pid) == (state, answer, holder.pid) and now.detail.startswith(detail)
    assert (listed.id, listed.state, listed.open, listed.title) == (sample.session, state, True, "ok")
    assert contents(box.home) == before


async def test_the_old_format_is_read_and_an_unfinished_turn_in_it_is_unknown(box):
    sample = DshSample(box, "idle-v0")
    async with reading(Dsh, box) as cw:
        now = await cw.look()
        assert (now.state, now.answer, now.usage.input_tokens) == (State.IDLE, "Step one is done. Shall I go on?", 2000)
        sample.append(frame(record("turn/start", turn=2)))
        assert "no lock file" in (await cw.until(State.UNKNOWN)).detail


async def test_a_turn_whose_process_dies_has_failed_and_its_conversation_can_be_resumed(box):
    sample = DshSample(box, "idle")
    dispatch = whip()
    sample.append(frame(*dsh_turn(dispatch.text, "")[:2]))
    holder = sample.hold()
    async with reading(Dsh, box) as cw:
        cw.dispatch = dispatch
        await cw.until(State.WORKING)
        holder.kill()
        assert (await cw.until(State.ERROR)).fault is Fault.FAILED
        assert [listed.state for listed in await cw.agent.sessions()] == [State.GONE]
        assert (await cw.agent.observe(whip())).state is State.IDLE


def failed(code, **more):
    return {"kind": "error", "error": {"code": code, "message": "429: rate limit, 5-hour limit", **more}}


@pytest.mark.parametrize(
    ("reason", "state", "fault", "until"),
    [
        ({}, State.IDLE, None, None),
        ({"kind": "aborted"}, State.INTERRUPTED, None, None),
        (failed("RATE_LIMIT", providerRetryAfterMs=3_600_000), State.LIMITED, None, 1_800_003_600),
        (failed("RATE_LIMIT"), State.ERROR, Fault.PASSING, None),
        (failed("QUOTA"), State.ERROR, Fault.ACCOUNT, None),
        (failed("CONTEXT_WINDOW_EXCEEDED"), State.ERROR, Fault.CONTEXT_FULL, None),
        (failed("INVENTED_LATER"), State.ERROR, Fault.FAILED, None),
    ],
)
async def test_an_ending_is_classed_by_its_fields_and_never_by_its_words(box, reason, state, fault, until):
    dispatch = whip()
    DshSample(box, "idle").append(frame(*dsh_turn(dispatch.text, "A rate limit gives 429.", **reason)))
    async with reading(Dsh, box) as cw:
        now = await cw.agent.observe(dispatch)
    assert (now.seen, now.state, now.fault, now.until) == (True, state, fault, until)


@pytest.mark.parametrize("is_error", [True, False])
async def test_a_missing_sandbox_is_reported_with_its_remedy_unless_a_command_only_printed_that(box, is_error):
    said = 'Error: sandbox mode "workspace-write" is requested but no sandbox backend is usable on this host'
    result = record("tool/result", message={"content": [{"type": "text", "text": said}], "isError": is_error})
    dispatch = whip()
    start, prompt, *end = dsh_turn(dispatch.text, "I could not.")
    DshSample(box, "idle").append(frame(start, prompt, result, *end))
    async with reading(Dsh, box) as cw:
        assert ("Install bubblewrap" in (await cw.agent.observe(dispatch)).denied) is is_error


async def test_a_subagent_is_counted_but_never_bound_and_nor_is_another_project(box):
    sample = DshSample(box, "child")
    async with reading(Dsh, box) as cw:
        now = await cw.look()
        assert (cw.agent.session, now.answer, now.usage.input_tokens) == (sample.session, "B done", 4000)
        assert len(await cw.agent.sessions()) == 1
    box.project = box.home
    async with reading(Dsh, box) as cw:
        assert cw.agent.session is None


def test_a_frame_counts_only_once_it_is_whole_wherever_it_is_cut(box):
    sample = DshSample(box, "idle")
    log = SessionLog(sample.home, sample.session)
    for byte in frame(*dsh_turn("Go on", "Step three is done.")):
        log.read()
        assert (log.observation(None).state, log.observation(None).answer) == (State.IDLE, "Step two is done.")
        assert list_sessions(sample.home)[0].turns == 2
        sample.append(bytes([byte]))
    log.read()
    assert (log.observation(None).answer, log.observation(None).usage.input_tokens) == ("Step three is done.", 3000)


def test_it_reads_on_from_where_it_stopped_and_skips_what_it_does_not_know(box):
    sample = DshSample(box, "idle")
    dispatch = whip()
    log = SessionLog(sample.home, sample.session)
    log.read()
    # What was read is not read again, so corrupting it changes nothing.
    with sample.path.open("r+b") as file:
        file.write(bytes(sample.path.stat().st_size))
    start, prompt, answer, end = dsh_turn("Go on", "Step three is done.")
    printed = record("tool/result", message={"content": [{"type": "text", "text": dispatch.text}]})
    huge = record("assistant/message", message={"content": "x" * RECORD_LIMIT})
    sample.append(frame(start, prompt, record("hologram"), '{"type":"turn/end","da', printed, answer, huge, end))
    log.read()
    now = log.observation(dispatch)
    assert (now.state, now.answer, now.seen, now.usage.input_tokens) == (State.IDLE, "Step three is done.", False, 3000)


def test_a_damaged_end_is_unknown_until_a_whole_frame_follows(box):
    sample = DshSample(box, "idle")
    sample.append(b"this is no frame")
    log = SessionLog(sample.home, sample.session)
    log.read()
    assert log.observation(None).state is State.UNKNOWN
    sample.append(frame(*dsh_turn("Go on", "Back.")))
    log.read()
    assert (log.observation(None).state, log.observation(None).answer) == (State.IDLE, "Back.")


async def test_a_long_log_is_read_from_its_last_turns_and_a_later_engine_begins_at_the_same_place(box):
    sample = DshSample(box, "idle")
    memory = {}
    noise = random.Random(1)

    def long_turn(prompt):
        start, asked, answered, end = dsh_turn(prompt, "Done.")
        answered["data"]["usage"] = {"inputTokens": 1}
        output = [record("tool/result", output=noise.randbytes(RECENT_BYTES // 2).hex()) for _ in range(3)]
        sample.append(b"".join(map(frame, [start, asked, *output, answered, end])))

    for number in range(10):
        long_turn(f"Step {number}.")
    async with reading(Dsh, box, memory=memory) as cw:
        first = await cw.look()
    assert (first.state, first.last_user_message, first.answer) == (State.IDLE, "Step 9.", "Done.")
    assert first.usage.input_tokens < 5
    log = SessionLog(sample.home, sample.session)
    log.read()
    assert log.conversation.header["cwd"] == str(box.project)

    dispatch = whip()
    for prompt in [dispatch.text, *["The owner's own."] * 5]:
        long_turn(prompt)
    async with reading(Dsh, box, memory=memory) as restarted:
        later = await restarted.agent.observe(dispatch)
    assert later.seen and later.usage.input_tokens == first.usage.input_tokens + 6
