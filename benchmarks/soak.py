"""The long soak, in two halves side by side. CI runs the same with fewer kills."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import add

from benchmarks.table import Row
from tests.lab.sandbox import Sandbox
from tests.lab.soak import Soaked, soak

KILLS = 1000


def measure():
    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(partial(soak, Sandbox, KILLS // 2), (1, 2))
    soaked = Soaked(*map(add, one, other))
    said = f"{soaked.runs} runs, {soaked.whips:,} whips, {(time.monotonic() - began) / 60:.0f} min"
    faults = "; ".join(soaked.faults) or "no fault"
    what = f"Engine killed {soaked.kills:,} times under ten agents"
    return [Row(what, f"{said}: {faults}", "none lost, doubled or unbooked", not soaked.faults)]
