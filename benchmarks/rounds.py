"""How soon a stopped agent is going again, beside a bare shell loop and ralph-tui; and how soon a file takes hold."""

import json
import os
import statistics
import time
from functools import partial
from itertools import pairwise

from benchmarks.table import Row
from cw_tui.store.project import Project
from cw_tui.store.status import project_status
from tests.lab.actor import PLAN, job
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

TURNS = 40
# Every contender drives this same program, which stamps its own start and exit. ralph-tui knows it as `claude`.
AGENT = """#!/bin/bash
[ "$1" != --version ] || {{ echo 2.1.0; exit; }}
began=$EPOCHREALTIME
echo $began >work
sleep 0.2
echo $began $EPOCHREALTIME >>{stamps}
"""
SHELL_LOOP = "for n in $(seq {turns}); do claude; sh -c true; git add -A; git write-tree; done"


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
    return 1000 * statistics.median(after[0] - before[1] for before, after in pairwise(times))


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
        box.run("ralph-tui", "run", *how, "--iterations", turns, *flags)

    return drive


def file_latencies():
    """The slowest of twenty of each, in ms: until the store shows a plan edit, a pause and a resume."""
    with Sandbox() as box:
        os.environ["CW_STATE_DIR"] = box.env["CW_STATE_DIR"]
        job(box, guard={"cooldown": "1h"})
        box.start_cw("run")
        until(lambda: box.agent().get("detail") == "Cooling down.")
        project, pause, slowest = Project(box.project), box.project / ".cyber/PAUSE", {}

        def timed(what, act, shows):
            time.sleep(0.3)
            began = time.monotonic()
            act()
            while not shows(project_status(project)["agents"][0]):
                time.sleep(0.002)
            slowest[what] = max(slowest.get(what, 0), 1000 * (time.monotonic() - began))

        for more in range(1, 21):
            save = partial(box.write("draft", PLAN + "- [ ] more\n" * more).replace, box.project / "PLAN.md")
            timed("edit", save, lambda card, total=more + 2: card["tasks"]["total"] == total)
            if more % 5 == 0:
                pause.parent.rename(box.root / f"deleted-{more}")
                until(pause.parent.exists)
            timed("pause", pause.touch, lambda card: card["state"] == "paused")
            timed("resume", pause.unlink, lambda card: card["state"] != "paused")
        del os.environ["CW_STATE_DIR"]
    return slowest


def demo_seconds():
    with Sandbox() as box:
        began = time.monotonic()
        box.cw("demo", expect=0)
        return time.monotonic() - began


def measure():
    shell, cw, peer, hurried = gap(by_shell), gap(by_cw), gap(by_peer(), 10), gap(by_peer("--delay", "0"))
    files, demo = file_latencies(), demo_seconds()
    return [
        Row(
            "Agent's exit to its next start",
            f"{cw:.1f} ms; {cw / shell:.1f}x the shell loop ({shell:.1f} ms)",
            "4x",
            cw <= 4 * shell,
        ),
        Row(
            "The same, against ralph-tui",
            f"{peer / cw:.0f}x sooner than its default ({peer:.0f} ms); its `--delay 0` takes {hurried:.1f} ms",
            "20x",
            peer >= 20 * cw,
        ),
        Row(
            "A plan edit, a pause, a resume takes hold (slowest of 20)",
            ", ".join(f"{ms:.0f} ms" for ms in files.values()),
            "200 ms",
            max(files.values()) <= 200,
        ),
        Row("`cw demo`", f"{demo:.0f} s", "30 s", demo < 30),
    ]
