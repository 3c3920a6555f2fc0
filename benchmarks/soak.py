"""The long soak. CI runs the same with fewer kills."""

import time

from benchmarks.table import Row
from tests.lab.sandbox import Sandbox
from tests.lab.soak import soak

KILLS = 1000


def measure():
    began = time.monotonic()
    soaked = soak(Sandbox, KILLS, seed=1)
    said = f"{soaked.runs} runs, {soaked.whips:,} whips, {(time.monotonic() - began) / 60:.0f} min"
    faults = "; ".join(soaked.faults) or "no fault"
    what = f"Engine killed {soaked.kills:,} times under ten agents"
    return [Row(what, f"{said}: {faults}", "none lost, doubled or unbooked", not soaked.faults)]
