"""The recorded samples, put where the agents keep their conversations."""

import contextlib
import json
import os
import sqlite3
import sys
import uuid
from pathlib import Path

from hypothesis import strategies as st

from adapters.process.identity import started_at
from tests.lab.waiting import until

SAMPLES = Path(__file__).parent / "samples"
HOLD_LOCK = "import fcntl, sys, time; fcntl.flock(lock := open(sys.argv[1], 'w'), fcntl.LOCK_EX); print('held', flush=True); time.sleep(999)"  # noqa: E501
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "a"]), inner),
    max_leaves=4,
)


def hook_payloads(box):
    odd = st.sampled_from(["\0", "\ud83d", "**", "../x", "x" * 5000]) | ANYTHING
    fields = {"session_id": odd, "cwd": st.just(str(box.project)) | odd, "last_assistant_message": odd}
    return st.fixed_dictionaries({}, optional=fields)


def sample(agent, name, cwd="/home/user/project"):
    return (SAMPLES / agent / f"{name}.jsonl").read_text().replace("/home/user/project", str(cwd))


def append(path, *records):
    with path.open("a") as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def claude_conversation(box, name, cwd=None):
    path = box.home / ".claude" / "projects" / "some-folder" / f"{uuid.uuid4()}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(sample("claude", name, cwd or box.project))
    os.utime(path, (0, path.stat().st_mtime - 60))
    return path


def claude_process(box, transcript, name, **changes):
    """A process that stands in Claude Code's registry as that sample did."""
    process = box.start("sleep", "999")
    entry = json.loads((SAMPLES / "claude" / f"{name}.registry.json").read_text())
    ticks = str(round(started_at(process.pid) * os.sysconf("SC_CLK_TCK")))
    entry |= {"pid": process.pid, "procStart": ticks, "sessionId": transcript.stem, "cwd": str(box.project)}
    entry |= {"messagingSocketPath": str(box.root / "inbox.sock"), "statusUpdatedAt": 1000}
    process.entry = box.home / ".claude" / "sessions" / f"{process.pid}.json"
    process.entry.parent.mkdir(exist_ok=True)
    process.entry.write_text(json.dumps(entry | changes))
    return process


def codex_conversation(box, name, cwd=None, source="user"):
    thread = str(uuid.uuid4())
    home = box.home / ".codex"
    path = home / "sessions" / "2026" / "01" / "01" / f"rollout-2026-01-01T00-00-00-{thread}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(sample("codex", name, cwd or box.project).replace("2026-12-25T", "2020-12-25T"))
    with contextlib.closing(sqlite3.connect(home / "state_5.sqlite")) as index, index:
        index.execute("PRAGMA synchronous = OFF")
        index.execute(
            "CREATE TABLE IF NOT EXISTS threads (id, rollout_path, cwd, title, archived, source, thread_source)"
        )
        row = thread, str(path), str(cwd or box.project), "Do step 1.", 0, "cli", source
        index.execute("INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    return path


def codex_process(box, rollout):
    lock = box.home / ".codex" / "thread-writer-locks" / f"{rollout.stem[-36:]}.lock"
    lock.parent.mkdir(exist_ok=True)
    process = box.start(sys.executable, "-c", HOLD_LOCK, lock)
    until(lambda: "held" in process.output())
    return process


def open_conversation(box, agent, name):
    if agent == "claude":
        path = claude_conversation(box, name)
        return path, claude_process(box, path, name)
    path = codex_conversation(box, name)
    return path, codex_process(box, path)
