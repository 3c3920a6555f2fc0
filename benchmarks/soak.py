"""The long soak, in two halves side by side. CI runs the same with fewer kills."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.table import Row
from tests.lab.sandbox import Sandbox
from tests.lab.soak import soak

KILLS = 1000
SEEDS = (1, 2)


def measure():
    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        halves = list(pool.map(partial(soak, Sandbox, KILLS // len(SEEDS)), SEEDS))
    minutes = (time.monotonic() - began) / 60
    kills = sum(half.kills for half in halves)
    runs = sum(half.runs for half in halves)
    whips = sum(half.whips for half in halves)
    errors = [error for half in halves for error in half.faults]
    outcome = "; ".join(errors) or "no error"
    return [
        Row(
            f"Engine killed {kills:,} times under ten agents",
            f"{runs} runs, {whips:,} whips, {minutes:.0f} min: {outcome}",
            "none lost, doubled or unbooked",
            not errors,
        )
    ]
