"""Reading and joining conversations.

- Hand-over: the real Claude Code is open in tmux and `cw poke` nudges it. From the moment at which each turn's
  last record is in the transcript (Claude Code writes in batches) to the time that Claude Code records for the next
  nudge's arrival; the median.
- Huge transcript: a sample's turn is repeated to 1 GB. A fresh process binds the conversation and reads its state; the
  time counts from after the imports, and the memory is that process's peak.
- Listing: `cw sessions --json` over 1,000 conversations of each of Claude Code and Codex, start-up included; the best
  of three.
- Idle: the bytes that the engine reads, as the kernel counts them, while it follows a conversation whose owner has
  interrupted it and gone away.
"""

import json
import re
import statistics
import sys
import time
from itertools import islice

import psutil

from adapters.agents.support.transcript import epoch
from adapters.tail import Tail
from benchmarks.table import Row
from tests.adapters.agents.claude_and_codex.driving import open_agent
from tests.adapters.agents.claude_and_codex.records import claude_conversation, codex_conversation
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

NUDGES = 15
IDLE_SECONDS = 5
HUGE = 1 << 30
FIRST_LOOK = """
import asyncio, pathlib, sys, time
from adapters.agents import registry
from adapters.agents.support.standalone import standalone_context
name, here = sys.argv[1], pathlib.Path.cwd()
agent = registry.load(name)(standalone_context(here, here, options={name + "_bin": "true"}))
async def look():
    began = time.perf_counter()
    await agent.connect()
    assert (await agent.observe(None)).answer.startswith("Step 1 is done")
    seconds = time.perf_counter() - began
    # getrusage would give the peak of the benchmark that started this process.
    print(seconds, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
asyncio.run(look())
"""


def measure() -> list[Row]:
    return [*_live(), _huge("claude", claude_conversation), _huge("codex", codex_conversation), _listing()]


def _live() -> list[Row]:
    with Sandbox() as box:
        box.provide("tmux")
        steps = [[{"run": f"touch {n}"}, {"say": f"Step {n} is done.", "sleep": 0.3}] for n in range(NUDGES + 1)]
        model = box.real_agent("claude", [*(step for turn in steps for step in turn), {"say": "Never.", "sleep": 999}])
        terminal = open_agent(
            box, "claude", "--permission-mode=acceptEdits", first_prompt="Begin.", answer="Step 0 is done."
        )
        transcript = until(lambda: next(box.home.glob(".claude/projects/*/*.jsonl"), None))
        engine = box.start_cw("poke", "--headless", "--times", str(2 * NUDGES))
        wait = statistics.median(islice(_hand_overs(transcript, engine), 1, NUDGES))
        until(lambda: len(model.prompts) > 2 * len(steps))
        terminal.press("Escape")
        box.until_state("interrupted")
        time.sleep(4)  # the copies in .cyber/ are written a moment later
        before = psutil.Process(engine.pid).io_counters().read_chars
        time.sleep(IDLE_SECONDS)
        read = psutil.Process(engine.pid).io_counters().read_chars - before
        assert engine.poll() is None, engine.output()  # one that has ended reads nothing either
    return [
        Row("A live turn's end to the whip's hand-over", f"{wait:.0f} ms", "100 ms", wait <= 100),
        Row("Following an idle conversation", f"{read} bytes read in {IDLE_SECONDS} s", "no reads", read == 0),
    ]


def _hand_overs(transcript, engine):
    """In milliseconds. The first includes the engine's start."""
    tail = Tail(transcript, wanted=re.compile(rb'"turn_duration"|"enqueue"').search)
    ended = None
    while engine.poll() is None:
        now = time.time()
        for record in tail.read():
            if record.get("subtype") == "turn_duration":
                ended = now
            elif record.get("operation") == "enqueue" and ended:
                yield 1000 * (epoch(record["timestamp"]) - ended)
        time.sleep(0.002)
    raise RuntimeError(f"The poke ended early:\n{engine.output()}")


def _huge(name, conversation) -> Row:
    with Sandbox() as box:
        path = conversation(box, "idle")
        block = path.read_bytes() * 100
        with path.open("ab") as file:
            while file.tell() < HUGE:
                file.write(block)
        done = box.run(sys.executable, "-c", FIRST_LOOK, name)
    assert done.returncode == 0, done.stderr
    seconds, megabytes = map(float, done.stdout.split())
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
