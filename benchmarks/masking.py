"""What the rules for key shapes cost the process that first meets a long random word.

Each load is a process of its own, which scans one made-up token: once with an empty cache of compiled rules, and then
with the cache that this left; the median of those. Memory is the growth of the resident set.
"""

import json
import statistics
import sys

from benchmarks.table import Row
from tests.lab.sandbox import Sandbox

LOADS = 5
MOST_SECONDS = 1
LOAD = """
import json, time, psutil
from adapters.key_shapes import find_keys

before, began = psutil.Process().memory_info().rss, time.perf_counter()
list(find_keys("q7Zr4w9LpX2mK8vB3nT6yH1cJ5dF0gS7"))
print(json.dumps([time.perf_counter() - began, psutil.Process().memory_info().rss - before]))
"""


def measure() -> list[Row]:
    with Sandbox() as box:
        box.env["KF_RULE_CACHE_DIR"] = str(box.root / "rules")
        first_seconds, first_growth = _load(box)
        loads = [_load(box) for _ in range(LOADS)]
    seconds = statistics.median(seconds for seconds, _ in loads)
    growth = statistics.median(growth for _, growth in loads)
    measured = f"{_cost(seconds, growth)} (the first, which compiles them, {_cost(first_seconds, first_growth)})"
    return [Row("Loading the rules for key shapes", measured, f"{MOST_SECONDS} s", seconds <= MOST_SECONDS)]


def _load(box: Sandbox) -> tuple[float, int]:
    done = box.run(sys.executable, "-c", LOAD)
    done.check_returncode()
    seconds, growth = json.loads(done.stdout)
    return seconds, growth


def _cost(seconds: float, growth: float) -> str:
    return f"{seconds:.1f} s, {growth / 1e6:.0f} MB"
