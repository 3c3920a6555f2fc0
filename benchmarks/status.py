"""The commands that people wait for.

- `cw status`, `cw pause`: the whole process, while an agent is in its turn, with the state in its usual place. The
  commands take turns with `python -c pass` and `ralph-tui status`, so that all meet the same load; the median.
- `cw doctor`: with the real Claude Code, Codex, opencode, DSH and tmux installed; the median, after one run to warm up.
"""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from benchmarks.table import Row
from tests.lab.actor import job
from tests.lab.sandbox import CW, Sandbox

START_UPS = 30
DOCTOR_RUNS = 5
MOST_TIMES_PYTHON = 4
MOST_DOCTOR_SECONDS = 3
PEER_HAS_NO_SESSION = 2


class Command(NamedTuple):
    argv: list
    exit_code: int = 0


def measure() -> list[Row]:
    return [*_start_ups(), _doctor()]


def _start_ups() -> list[Row]:
    with Sandbox() as box:
        del box.env["CW_STATE_DIR"]
        box.provide("ralph-tui", "bun")
        actor = job(box, ["exec sleep 3600"])
        box.cw("run", "--detach", expect=0)
        actor.until_turn(1)
        commands = {
            "python": Command([sys.executable, "-c", "pass"]),
            "peer": Command([box.bin / "ralph-tui", "status"], PEER_HAS_NO_SESSION),
            "status": Command([CW, "status"]),
            "pause": Command([CW, "pause"]),
        }
        seconds = _medians(box, commands, START_UPS)
    return [_start_up_row(name, seconds) for name in ("status", "pause")]


def _start_up_row(name: str, seconds: dict[str, float]) -> Row:
    own = seconds[name]
    times_python = own / seconds["python"]
    return Row(
        f"`cw {name}`",
        f"{own * 1000:.0f} ms: {times_python:.1f}x Python; ralph-tui {seconds['peer'] * 1000:.0f} ms",
        f"{MOST_TIMES_PYTHON}x `python -c pass`, ahead of `ralph-tui status`",
        times_python <= MOST_TIMES_PYTHON and own < seconds["peer"],
    )


def _doctor() -> Row:
    with Sandbox() as box:
        box.provide("claude", "codex", "opencode", "dsh", "node", "tmux")
        job(box)
        box.cw("doctor", expect=0)
        seconds = statistics.median(_seconds_of(box, Command([CW, "doctor"])) for _ in range(DOCTOR_RUNS))
    met = seconds < MOST_DOCTOR_SECONDS
    return Row("`cw doctor`, four agents", f"{seconds:.1f} s", f"{MOST_DOCTOR_SECONDS} s", met)


def _medians(box: Sandbox, commands: dict[str, Command], times: int) -> dict[str, float]:
    taken = {name: [] for name in commands}
    for _ in range(times):
        for name, command in commands.items():
            taken[name].append(_seconds_of(box, command))
    return {name: statistics.median(values) for name, values in taken.items()}


def _seconds_of(box: Sandbox, command: Command) -> float:
    began = time.perf_counter()
    # With a timeout, subprocess would poll for the exit, and add its sleeps to the figure.
    done = subprocess.run(command.argv, cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, capture_output=True)
    seconds = time.perf_counter() - began
    assert done.returncode == command.exit_code, done  # a command that fails may well be fast
    return seconds
