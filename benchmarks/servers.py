"""Reading and joining opencode and DSH.

- Hand-over: the real program's server holds a conversation and `cw poke` nudges it. From the time on each turn's last
  record to the time on the record of the next nudge's arrival, both written by the agent; the median.
- Idle: the engine's read calls on files, as the kernel counts them, while a paused run follows that conversation.
- Listing: `cw sessions --json` over 1,000 conversations of each, start-up included; the best of three.
"""

import json
import shutil
import statistics
import time
from itertools import pairwise

import psutil

from benchmarks.table import Row
from tests.adapters.agents.opencode_and_dsh.owners import DshWeb, OpencodeServer
from tests.adapters.agents.opencode_and_dsh.records import DshSample, OpencodeSample
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

NUDGES = 15
IDLE_SECONDS = 5
EACH = 1000


def measure() -> list[Row]:
    return [*_live("opencode", OpencodeServer, _opencode_waits), *_live("dsh", DshWeb, _dsh_waits), _listing()]


def _opencode_waits(owner):
    messages = [message["info"] for message in owner.messages()]
    return [
        new["time"]["created"] - old["time"]["completed"] for old, new in pairwise(messages) if new["role"] == "user"
    ]


def _dsh_waits(owner):
    records = map(json.loads, owner.transcript().splitlines()[1:])
    marks = [record for record in records if record["type"] == "turn/end" or record["data"].get("inserted")]
    return [new["time"] - old["time"] for old, new in pairwise(marks) if old["type"] == "turn/end"]


def _live(name, server, waits) -> list[Row]:
    with Sandbox() as box:
        box.provide("bwrap")
        model = box.real_agent(name, [{"say": f"Step {n} is done.", "sleep": 0.3} for n in range(10 * NUDGES)])
        owner = server(box)
        owner.begin("Begin.")
        until(lambda: model.prompts)
        box.env["CW_DSH_TOKEN_URL"] = getattr(owner, "token_url", "")
        engine = box.start_cw("poke", "--headless", "--times", str(10 * NUDGES))
        until(lambda: len(model.prompts) > NUDGES, explain=engine.output)
        box.cw("pause", expect=0)
        time.sleep(4)
        before = psutil.Process(engine.pid).io_counters().read_chars
        time.sleep(IDLE_SECONDS)
        read = psutil.Process(engine.pid).io_counters().read_chars - before
        assert engine.poll() is None, engine.output()  # one that has ended reads nothing either
        wait = statistics.median(waits(owner)[1:])
    return [
        Row(f"A live turn's end to the whip's hand-over ({name})", f"{wait:.0f} ms", "100 ms", wait <= 100),
        Row(f"Following an idle conversation ({name})", f"{read} bytes read in {IDLE_SECONDS} s", "no reads", not read),
    ]


def _listing() -> Row:
    with Sandbox() as box:
        folder = DshSample(box, "idle").path.parent
        opencode = OpencodeSample(box, "idle")
        for number in range(1, EACH):
            shutil.copytree(folder, f"{folder}-{number}")
        opencode.multiply(EACH)
        times = []
        for _ in range(3):
            began = time.perf_counter()
            listed = box.cw("sessions", "--json", expect=0).stdout
            times.append(time.perf_counter() - began)
        assert len(json.loads(listed)) == 2 * EACH
    return Row(f"`cw sessions` over {2 * EACH:,} of opencode and DSH", f"{min(times):.2f} s", "1 s", min(times) <= 1)
