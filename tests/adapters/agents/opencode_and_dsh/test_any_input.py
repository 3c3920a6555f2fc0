"""Whatever opencode and DSH write, cw reads a state from it or says that it cannot: real records, corrupted."""

import json
import sqlite3

import zstandard
from hypothesis import given
from hypothesis import strategies as st

from adapters.agents.contract import State
from adapters.agents.dsh.agent import Dsh
from adapters.agents.dsh.conversation import is_relevant
from adapters.agents.dsh.listing import list_sessions
from adapters.agents.dsh.session_log import SessionLog
from adapters.agents.opencode.agent import Opencode
from adapters.agents.opencode.errors import state_while_busy
from adapters.agents.opencode.messages import Message, read_turn
from tests.adapters.agents.opencode_and_dsh.records import SAMPLES, DshSample, frame

ODD = [None, True, -1, 429, 10**400, float("nan"), float("inf"), "", "\ud800", "..", "{", [], [7], [{}], {}, {"a": []}]
LIMIT = {"statusCode": 429, "responseHeaders": {"retry-after": "Fri, 25 Dec 2026 15:00:00 GMT"}, "responseBody": "{}"}
PRINTED = [
    {"type": "tool_use", "part": {"tool": "bash", "state": {"input": {"command": "ls"}, "output": "a"}}},
    {"type": "error", "error": {"name": "APIError", "data": {"message": "No"}}},
    {"type": "retry", "status": {"type": "retry", "attempt": 1, "message": "No", "next": 9000}},
    {"type": "tool_call", "tool": "bash", "input": {"command": "ls"}},
    {"type": "status", "reason": {"error": {"message": "No"}}},
]


def corrupt(value, random):
    if random.random() < 0.06:
        return random.choice(ODD)
    if isinstance(value, dict):
        return {key: corrupt(inner, random) for key, inner in value.items() if random.random() > 0.03}
    return [corrupt(inner, random) for inner in value] if isinstance(value, list) else value


def corrupt_records(records, random):
    return [{key: corrupt(value, random) for key, value in record.items()} for record in records]


def dsh_records(path):
    lines = zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True).read().splitlines()
    return [json.loads(line) for line in lines if is_relevant(line)]


def opencode_messages(path):
    database = sqlite3.connect(":memory:")
    database.executescript(path.read_text())
    parts = database.execute("SELECT message_id, data FROM part").fetchall()
    rows = database.execute("SELECT id, data FROM message ORDER BY time_created DESC").fetchall()
    database.close()
    return [(json.loads(data), [json.loads(part) for of, part in parts if of == name]) for name, data in rows]


DSH = [dsh_records(path) for path in sorted(SAMPLES.rglob("*.zstd"))]
OPENCODE = [opencode_messages(path) for path in sorted(SAMPLES.rglob("*.sql"))]
OPENCODE.append([({"role": "assistant", "error": {"name": "APIError", "data": LIMIT}}, [])])
randoms = st.randoms(use_true_random=True)


def is_sound(now):
    texts = (now.answer, now.detail, now.denied, now.last_user_message)
    has_its_fault = now.state is State.UNKNOWN or (now.state is State.ERROR) == (now.fault is not None)
    return has_its_fault and all(isinstance(text, str) for text in texts)


def test_any_records_or_bytes_in_a_dsh_log(box):
    sample = DshSample(box, "idle")

    @given(st.sampled_from(DSH), randoms, st.binary(max_size=20), st.floats(0, 1))
    def check(records, random, junk, share):
        whole = b"".join(map(frame, corrupt_records(records, random)))
        cut = int(share * len(whole))
        for content in (whole, whole[:cut] + junk + whole[cut:]):
            sample.path.write_bytes(content)
            log = SessionLog(sample.home, sample.session)
            log.read()
            assert is_sound(log.observation(None))
            assert all(isinstance(listed.title, str) for listed in list_sessions(sample.home))

    check()


@given(st.sampled_from(OPENCODE), randoms)
def test_any_messages_in_opencodes_store(rows, random):
    messages = [
        Message("m", *corrupt_records([data], random), corrupt_records(parts, random), 0) for data, parts in rows
    ]
    assert is_sound(read_turn(messages).observation)
    assert is_sound(state_while_busy(*corrupt_records([PRINTED[2]["status"]], random), 0))


@given(randoms, st.text(max_size=20))
def test_any_output_of_a_headless_turn(random, noise):
    output = "\n".join([*map(json.dumps, corrupt_records(PRINTED, random)), noise, "plain words"])
    assert all(adapter.readable(output).endswith("plain words\n") for adapter in (Opencode, Dsh))
