"""Reading and joining conversations.

- Hand-over: the real Claude Code is open in tmux and `cw poke` nudges it. From the time on each turn's last record to
  the time on the record of the next nudge's arrival, both written by Claude Code; the median.
- Huge transcript: a sample's turn is repeated to 1 GB. A fresh process binds the conversation and reads its state; the
  time counts from after the imports, and the memory is that process's peak.
- Listing: `cw sessions --json` over 1,000 conversations of each of Claude Code and Codex, start-up included; the best
  of three.
- Idle: the engine's read calls on files, as the kernel counts them, while a paused run follows an idle conversation.
"""

import json
import statistics
import sys
import time

import psutil

from adapters.agents.transcript import epoch
from benchmarks.table import Row
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until
from tests.live.driving import open_agent
from tests.live.records import claude_conversation, codex_conversation

NUDGES, IDLE_SECONDS = 15, 5
FIRST_LOOK = """
import asyncio, pathlib, resource, sys, time
from adapters.agents import registry, standalone
name, here = sys.argv[1], pathlib.Path.cwd()
agent = registry.load(name)(standalone.standalone_context(here, here, options={name + "_bin": "true"}))
async def look():
    began = time.perf_counter()
    await agent.connect()
    assert (await agent.observe(None)).answer.startswith("Step 1 is done")
    print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
asyncio.run(look())
"""


def measure() -> list[Row]:
    return [*_live(), _huge("claude", claude_conversation), _huge("codex", codex_conversation), _listing()]


def _live() -> list[Row]:
    with Sandbox() as box:
        box.provide("tmux")
        steps = [step for n in range(NUDGES + 1) for step in ({"run": f"touch {n}"}, {"say": f"Step {n} is done."})]
        box.real_agent("claude", [*steps[:-1], {"say": "Busy.", "sleep": 2}])
        open_agent(box, "claude", "--permission-mode=acceptEdits", first_prompt="Begin.", answer="Step 0 is done.")
        engine = box.start_cw("poke", "--headless", "--times", str(2 * NUDGES))
        until(lambda: (box.project / str(NUDGES)).exists(), explain=engine.output)
        box.cw("pause", expect=0)
        time.sleep(4)
        before = psutil.Process(engine.pid).io_counters().read_chars
        time.sleep(IDLE_SECONDS)
        read = psutil.Process(engine.pid).io_counters().read_chars - before
        waits, ended = [], None
        for record in map(json.loads, next(box.home.glob(".claude/projects/*/*.jsonl")).read_text().splitlines()):
            if record.get("subtype") == "turn_duration":
                ended = epoch(record["timestamp"])
            elif record.get("operation") == "enqueue" and ended:
                waits.append(1000 * (epoch(record["timestamp"]) - ended))
    wait = statistics.median(waits[1:])
    return [
        Row("A live turn's end to the whip's hand-over", f"{wait:.0f} ms", "100 ms", wait <= 100),
        Row("Following an idle conversation", f"{read} bytes read in {IDLE_SECONDS} s", "no reads", read == 0),
    ]


def _huge(name, conversation) -> Row:
    with Sandbox() as box:
        path = conversation(box, "idle")
        block = path.read_bytes() * 100
        with path.open("ab") as file:
            while file.tell() < 1 << 30:
                file.write(block)
        seconds, megabytes = map(float, box.run(sys.executable, "-c", FIRST_LOOK, name).stdout.split())
    measured = f"{1000 * seconds:.0f} ms, {megabytes:.0f} MB"
    return Row(f"State of a 1 GB transcript ({name})", measured, "200 ms, 100 MB", seconds <= 0.2 and megabytes <= 100)


def _listing() -> Row:
    with Sandbox() as box:
        for _ in range(1000):
            claude_conversation(box, "idle")
            codex_conversation(box, "idle")
        times = []
        for _ in range(3):
            began = time.perf_counter()
            listed = box.cw("sessions", "--json", expect=0).stdout
            times.append(time.perf_counter() - began)
        assert len(json.loads(listed)) == 2000
    return Row("`cw sessions` over 2,000 conversations", f"{min(times):.2f} s", "1 s", min(times) <= 1)
