"""The commands that people wait for.

- `cw status`, `cw pause`: the whole process, while an agent is in its turn, with the state in its usual place. The
  commands take turns with `python -c pass` and `ralph-tui status`, so that all meet the same load; the median.
- `cw doctor`: with the real Claude Code, Codex, opencode, DSH and tmux installed; the median, after one run to warm up.
"""

import statistics
import subprocess
import sys
import time

from benchmarks.table import Row
from tests.lab.actor import job
from tests.lab.sandbox import CW, Sandbox

START_UPS, CHECK_UPS = 30, 5
MOST_TIMES_PYTHON, MOST_DOCTOR_SECONDS = 4, 3


def measure() -> list[Row]:
    return [*_start_ups(), _doctor()]


def _start_ups() -> list[Row]:
    with Sandbox() as box:
        del box.env["CW_STATE_DIR"]
        box.provide("ralph-tui", "bun")
        actor = job(box, ["exec sleep 3600"])
        box.cw("run", "--detach", expect=0)
        actor.until_turn(1)
        commands = {"python": [sys.executable, "-c", "pass"], "peer": [box.bin / "ralph-tui", "status"]}
        seconds = _medians(box, commands | {name: [CW, name] for name in ("status", "pause")}, START_UPS)
    return [
        Row(
            f"`cw {name}`",
            f"{own * 1000:.0f} ms: {own / seconds['python']:.1f}x Python; ralph-tui {seconds['peer'] * 1000:.0f} ms",
            f"{MOST_TIMES_PYTHON}x `python -c pass`, ahead of `ralph-tui status`",
            own <= MOST_TIMES_PYTHON * seconds["python"] and own < seconds["peer"],
        )
        for name in ("status", "pause")
        for own in [seconds[name]]
    ]


def _doctor() -> Row:
    with Sandbox() as box:
        box.provide("claude", "codex", "opencode", "dsh", "node", "tmux")
        job(box)
        box.cw("doctor", expect=0)
        seconds = _medians(box, {"doctor": [CW, "doctor"]}, CHECK_UPS)["doctor"]
    return Row(
        "`cw doctor`, four agents", f"{seconds:.1f} s", f"{MOST_DOCTOR_SECONDS} s", seconds < MOST_DOCTOR_SECONDS
    )


def _medians(box: Sandbox, commands: dict[str, list], times: int) -> dict[str, float]:
    taken = {name: [] for name in commands}
    for _ in range(times):
        for name, argv in commands.items():
            began = time.perf_counter()
            # With a timeout, subprocess would poll for the exit, and add its sleeps to the figure.
            subprocess.run(argv, cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, capture_output=True)
            taken[name].append(time.perf_counter() - began)
    return {name: statistics.median(values) for name, values in taken.items()}
