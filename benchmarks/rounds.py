"""How soon a stopped agent is going again, beside a bare shell loop and ralph-tui; and how soon a file takes hold."""

import json
import statistics
import subprocess
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.table import Row
from tests.lab.actor import PLAN, job
from tests.lab.sandbox import CW, Sandbox
from tests.lab.waiting import until

TURNS = 40
MOST_TIMES_SHELL = 3
# Every contender drives this same program, which stamps its own start and exit. ralph-tui knows it as `claude`.
AGENT = """#!/bin/bash
[ "$1" != --version ] || {{ echo 2.1.0; exit; }}
began=$EPOCHREALTIME
echo $began >work
sleep 0.2
echo $began $EPOCHREALTIME >>{stamps}
"""
SHELL_LOOP = "for n in $(seq {turns}); do claude; sh -c true; git add -A; git write-tree; done"
# Runs `cw status --json` for each line of input. Starting a process would take as long as what is being timed.
STATUS_ON_DEMAND = """
import sys
from cw_tui.cli.main import main
sys.argv = ["cw", "status", "--json"]
for _ in sys.stdin:
    assert main() == 0
"""


def gap(drive, turns=TURNS):
    """The median time from one turn's exit to the next one's start, in ms."""
    with Sandbox() as box:
        stamps = box.root / "stamps"
        (box.bin / "claude").write_text(AGENT.format(stamps=stamps))
        (box.bin / "claude").chmod(0o755)
        box.write("PLAN.md", PLAN)
        box.sh("git init -q; git add -A; git commit -qm start")
        drive(box, turns)
        times = [tuple(map(float, line.split())) for line in stamps.read_text().splitlines()]
    assert len(times) >= turns, f"only {len(times)} turns ran"
    return 1000 * statistics.median(began - ended for (_, ended), (began, _) in pairwise(times))


def by_shell(box, turns):
    box.sh(SHELL_LOOP.format(turns=turns))


def by_cw(box, turns):
    agent = {"adapter": "generic-cli", "options": {"command": ["claude", "{text}"]}}
    box.settings(agent=agent, evidence={"verify": ["true"]}, guard={"max_rounds": turns})
    box.cw("run", expect=10)


def by_peer(*flags):
    def drive(box, turns):
        box.provide("bun", "ralph-tui")
        story = {"id": "US-1", "title": "paint", "description": "paint", "priority": 1, "passes": False}
        box.write("prd.json", json.dumps({"name": "shop", "userStories": [story]}))
        how = ["--headless", "--no-setup", "--no-notify", "--agent", "claude", "--prd", "prd.json"]
        box.run("ralph-tui", "run", *how, "--iterations", turns, *flags).check_returncode()

    return drive


def file_latencies():
    """The slowest of twenty of each, in ms: until the status shows a plan edit, a pause and a resume."""
    with Sandbox() as box:
        job(box, guard={"cooldown": "1h"})
        engine = box.start_cw("run")
        until(lambda: box.agent().get("detail") == "Cooling down.", explain=engine.output)
        argv = [Path(CW).with_name("python"), "-c", STATUS_ON_DEMAND]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=box.project, env=box.env, text=True, **pipes) as status:
            return slowest_changes(box, partial(ms_until_shown, engine, status))


def slowest_changes(box, timed):
    pause = box.project / ".cyber/PAUSE"
    edits = []
    pauses = []
    resumes = []
    for added in range(1, 21):
        draft = box.write("draft", PLAN + "- [ ] more\n" * added)
        save = partial(draft.replace, box.project / "PLAN.md")
        edits.append(timed(save, lambda card, total=added + 2: card["tasks"]["total"] == total))
        if added % 5 == 0:
            pause.parent.rename(box.root / f"deleted-{added}")
            until(pause.parent.exists)
        pauses.append(timed(pause.touch, lambda card: card["state"] == "paused"))
        resumes.append(timed(pause.unlink, lambda card: card["state"] != "paused"))
    return max(edits), max(pauses), max(resumes)


def ms_until_shown(engine, status, change, shows_it):
    def card():
        assert engine.poll() is None, engine.output()
        print(file=status.stdin, flush=True)
        return json.loads(status.stdout.readline())["agents"][0]

    card()  # the first one waits for imports
    time.sleep(0.3)
    began = time.monotonic()
    change()
    while not shows_it(card()):
        time.sleep(0.002)
    return 1000 * (time.monotonic() - began)


def demo_seconds():
    with Sandbox() as box:
        began = time.monotonic()
        box.cw("demo", expect=0)
        return time.monotonic() - began


def measure():
    shell = gap(by_shell)
    cw = gap(by_cw)
    peer = gap(by_peer(), 10)
    hurried = gap(by_peer("--delay", "0"))
    files = file_latencies()
    demo = demo_seconds()
    return [
        Row(
            "Agent's exit to its next start",
            f"{cw:.1f} ms; {cw / shell:.1f}x the shell loop ({shell:.1f} ms)",
            f"{MOST_TIMES_SHELL}x",
            cw <= MOST_TIMES_SHELL * shell,
        ),
        Row(
            "The same, against ralph-tui",
            f"{peer / cw:.0f}x sooner than its default ({peer:.0f} ms); its `--delay 0` takes {hurried:.1f} ms",
            "20x",
            peer >= 20 * cw,
        ),
        Row(
            "A plan edit, a pause, a resume takes hold (slowest of 20)",
            ", ".join(f"{ms:.0f} ms" for ms in files),
            "200 ms",
            max(files) <= 200,
        ),
        Row("`cw demo`", f"{demo:.0f} s", "30 s", demo < 30),
    ]
