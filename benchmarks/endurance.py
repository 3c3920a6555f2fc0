"""Whether memory, round time and disk stay flat over a very long run, and under a flood of output."""

import contextlib
import time
from typing import NamedTuple

import psutil

from benchmarks.table import Row
from tests.lab.actor import PLAN, job
from tests.lab.sandbox import Sandbox

ROUNDS = 10_000
EARLY = 2_000
WINDOW = 500
MB = 1e6
# What counts as flat.
SLACK = 1.25


class Reading(NamedTuple):
    memory: float
    round_ms: float
    disk: float

    def __str__(self):
        return f"{self.memory:.0f} MB, {self.round_ms:.0f} ms a round, {self.disk:.0f} MB on disk"


class Peaks(NamedTuple):
    engine: float = 0
    wrapper: float = 0
    disk: float = 0

    def __str__(self):
        return f"engine {self.engine:.0f} MB, wrapper {self.wrapper:.0f} MB, disk {self.disk:.0f} MB"


def is_flat(before, after):
    return after <= SLACK * before


def disk_use(box):
    # du exits with 1 when a file goes away under it, and its total still holds.
    total_kb, _ = box.run("du", "-skc", box.root / "state", box.project).stdout.splitlines()[-1].split()
    return int(total_kb) * 1024 / MB


def long_run():
    """Each turn rewrites a file with 4 KB that do not compress, so each round has a checkpoint of its own."""
    with Sandbox() as box:
        readings = []
        turns = box.root / "turns"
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
        run = box.start_cw("run")
        engine = psutil.Process(run.pid)
        peaks = Peaks()
        while run.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                wrapper = max((process.memory_info().rss for process in box.processes("wrapper.py")), default=0)
                now = Peaks(engine.memory_info().rss / MB, wrapper / MB, disk_use(box))
                peaks = Peaks(*map(max, peaks, now))
            time.sleep(0.05)
        assert run.returncode == 10, run.output()
    assert peaks.wrapper, "no wrapper was seen"
    return peaks


def measure():
    early, late = long_run()
    small = peaks_under(100)
    large = peaks_under(1000)
    memory_is_flat = is_flat(small.engine, large.engine) and is_flat(small.wrapper, large.wrapper)
    return [
        Row(f"At round {EARLY:,} and at round {ROUNDS:,}", f"{early}; {late}", "flat", all(map(is_flat, early, late))),
        Row(
            "Peaks under 100 MB and under 1 GB of output",
            f"{small}; {large}",
            "flat; disk under 20 MB",
            memory_is_flat and large.disk < 20,
        ),
    ]
