"""Whether memory, round time and disk stay flat over a very long run, and under a flood of output."""

import time
from typing import NamedTuple

import psutil

from benchmarks.table import Row
from tests.lab.actor import PLAN, job
from tests.lab.sandbox import Sandbox

ROUNDS, EARLY, WINDOW = 10_000, 2_000, 500
MB = 1e6
# What counts as flat.
SLACK = 1.25


class Reading(NamedTuple):
    memory: float
    round_ms: float
    disk: float


def disk_use(box):
    return int(box.run("du", "-skc", box.root / "state", box.project).stdout.split()[-2]) * 1024 / MB


def long_run():
    """Each turn rewrites a file with 4 KB that do not compress, so each round has a checkpoint of its own."""
    with Sandbox() as box:
        turns, readings = box.root / "turns", []
        turns.touch()
        command = ["sh", "-c", f"head -c 4096 /dev/urandom >work; printf x >>{turns}"]
        box.write("PLAN.md", PLAN)
        agent = {"adapter": "generic-cli", "options": {"command": command}}
        box.settings(agent=agent, evidence={"verify": ["true"]}, guard={"max_rounds": 2 * ROUNDS})
        engine = psutil.Process(box.start_cw("run", "--quiet").pid)

        def time_at(number):
            while turns.stat().st_size < number:
                assert engine.status() != psutil.STATUS_ZOMBIE, "the engine has ended"
                time.sleep(0.02)
            return time.monotonic()

        for number in (EARLY, ROUNDS):
            began = time_at(number - WINDOW)
            round_ms = 1000 * (time_at(number) - began) / WINDOW
            readings.append(Reading(engine.memory_info().rss / MB, round_ms, disk_use(box)))
    return readings


def peaks_under(megabytes):
    """Of the engine's memory, the wrapper's, and the disk, while the agent and the check each print so much."""
    with Sandbox() as box:
        flood = f"yes 'a line of output' | head -c {megabytes}000000"
        job(box, [f"{flood}; touch loud; sleep 1"], verify=f"test ! -e loud || {flood}; false", guard={"max_rounds": 1})
        run, peaks = box.start_cw("run"), [0, 0, 0]
        engine = psutil.Process(run.pid)
        while run.poll() is None:
            try:
                wrapper = max((each.memory_info().rss for each in box.processes("wrapper.py")), default=0)
                peaks = list(map(max, peaks, (engine.memory_info().rss / MB, wrapper / MB, disk_use(box))))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.05)
        assert run.returncode == 10, run.output()
    return peaks


def measure():
    (early, late), small, large = long_run(), peaks_under(100), peaks_under(1000)
    return [
        Row(
            f"At round {EARLY:,} and at round {ROUNDS:,}",
            "; ".join("{:.0f} MB, {:.0f} ms a round, {:.0f} MB on disk".format(*each) for each in (early, late)),
            "flat",
            all(after <= SLACK * before for before, after in zip(early, late, strict=True)),
        ),
        Row(
            "Peaks under 100 MB and under 1 GB of output",
            "; ".join("engine {:.0f} MB, wrapper {:.0f} MB, disk {:.0f} MB".format(*each) for each in (small, large)),
            "flat; disk under 20 MB",
            all(after <= SLACK * before for before, after in zip(small[:2], large[:2], strict=True)) and large[2] < 20,
        ),
    ]
