"""The long soaks, each in two halves side by side. CI runs the same with fewer kills."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.table import Row
from tests.lab import random_night, soak
from tests.lab.sandbox import Sandbox

SEEDS = (1, 2)


def measure():
    return [
        soaked(soak.soak, 1000, "under ten agents", "none lost, doubled or unbooked"),
        measure_backlog(),
    ]


def measure_backlog():
    return soaked(
        random_night.soak, 500, "in backlogs of 12 tasks on three workers", "no task lost, doubled or unverified"
    )


def soaked(play, wanted_kills, where, target):
    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        halves = list(pool.map(partial(play, Sandbox, wanted_kills // len(SEEDS)), SEEDS))
    minutes = (time.monotonic() - began) / 60
    kills = sum(half.kills for half in halves)
    runs = sum(half.runs for half in halves)
    whips = sum(half.whips for half in halves)
    errors = [error for half in halves for error in half.faults]
    if whips < kills:
        errors.append("most kills came before any work")
    outcome = "; ".join(errors) or "no fault"
    measured = f"{runs} runs, {whips:,} whips, {minutes:.0f} min: {outcome}"
    return Row(f"Engine killed {kills:,} times {where}", measured, target, not errors)
