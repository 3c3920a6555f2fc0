"""Backlog mode under the installed `cw`. A tree has 20 files to a folder, and all are committed.

- Night: the whole of `cw work` for 40 independent tasks on four workers, where agent and check each sleep 2 s. The
  ideal is ten tasks in a row, each with one turn and one check, after the one check that precedes the first whip.
  No task adds a test, so nothing is run against the old code, and every check is counted.
- Next task: one worker, and a check that passes at once. From the write of the branch's ref to the first command of
  the next task's agent; the median. `node_modules` has as many files as the tree.
- Planning: `cw tasks FILE` for tasks in ten phases, of which most also wait for another; the median. And what that
  list adds to the time from the start of `cw work` to its first agent, against a list of one task.
"""

import statistics
import time
from collections.abc import Iterator

from benchmarks.table import Row
from benchmarks.trees import add_node_modules, add_sources
from tests.lab.backlog import BRANCH, HONEST, Night
from tests.lab.sandbox import Sandbox
from tests.lab.waiting import until

TASKS = 40
WORKERS = 4
SLEEP_SECONDS = 2
MOST_OF_IDEAL = 1.15
MOST_CHECKS_A_TASK = 1.25
HAND_OVERS = 11
PLANNED_TASKS = 1000
TASKS_A_PHASE = 100
PLANNINGS = 5

# `cp -p` keeps the time at which the branch last moved.
_TIMED_AGENT = f""": >"$SANDBOX/started.$CW_TASK"
cp -p "$SANDBOX/project/.git/refs/heads/{BRANCH}" "$SANDBOX/landed-before.$CW_TASK"
echo "$CW_TASK" >"task-$CW_TASK.txt"
echo '<!-- CW:DONE -->'
"""


def measure() -> Iterator[Row]:
    yield from _night()
    yield _next_task(2_000, most_seconds=0.3, has_node_modules=False)
    yield _next_task(20_000, most_seconds=1.5, has_node_modules=True)
    yield _reading()
    yield _first_start()


def _night() -> list[Row]:
    with Sandbox() as box:
        night = Night(
            box,
            _titles(TASKS),
            otherwise=f"sleep {SLEEP_SECONDS}; {HONEST}",
            files={"check.sh": f'echo >>"$CHECK_LOG"; sleep {SLEEP_SECONDS}\n'},
            backlog={"workers": WORKERS, "max_checks": WORKERS},
        )
        began = time.perf_counter()
        night.work()
        seconds = time.perf_counter() - began
        assert len(night.landed()) == TASKS
        checks = len(night.checks)
    ideal = SLEEP_SECONDS + TASKS / WORKERS * 2 * SLEEP_SECONDS
    return [
        Row(
            f"{TASKS} tasks on {WORKERS} workers",
            f"{seconds:.1f} s, {seconds / ideal:.2f}x the ideal {ideal:.0f} s",
            f"{MOST_OF_IDEAL}x",
            seconds <= MOST_OF_IDEAL * ideal,
        ),
        Row(
            "Checks for each of those tasks",
            f"{checks / TASKS:.2f} ({checks} in all)",
            str(MOST_CHECKS_A_TASK),
            checks <= MOST_CHECKS_A_TASK * TASKS,
        ),
    ]


def _next_task(files: int, *, most_seconds: float, has_node_modules: bool) -> Row:
    with Sandbox() as box:
        add_sources(box, files)
        if has_node_modules:
            add_node_modules(box, files)
        night = _timed_night(box, _titles(HAND_OVERS + 1))
        box.cw("work", "TODO.md", expect=0, timeout=1800)
        assert len(night.landed()) == HAND_OVERS + 1
        later_tasks = range(2, HAND_OVERS + 2)
        gaps = [_time_of(box, f"started.{task}") - _time_of(box, f"landed-before.{task}") for task in later_tasks]
    gap = statistics.median(gaps)
    tree = f"{files:,} files and node_modules" if has_node_modules else f"{files:,} files"
    measured = f"{gap * 1e3:.0f} ms (slowest {max(gaps) * 1e3:.0f} ms)"
    return Row(
        f"A landing to the next task's start, {tree}", measured, f"{most_seconds * 1e3:.0f} ms", gap < most_seconds
    )


def _reading() -> Row:
    times = []
    with Sandbox() as box:
        Night(box, _phased_list(PLANNED_TASKS))
        for _ in range(PLANNINGS):
            began = time.perf_counter()
            listed = box.cw("tasks", "TODO.md", expect=0).stdout
            times.append(time.perf_counter() - began)
            assert f"Add page {PLANNED_TASKS}" in listed
    seconds = statistics.median(times)
    return Row(f"`cw tasks FILE`, {PLANNED_TASKS:,} tasks", f"{seconds:.2f} s", "1 s", seconds < 1)


def _first_start() -> Row:
    one = statistics.median(_seconds_to_first_agent(1) for _ in range(PLANNINGS))
    many = statistics.median(_seconds_to_first_agent(PLANNED_TASKS) for _ in range(PLANNINGS))
    measured = f"{many - one:.2f} s ({many:.2f} s to the first agent; with one task {one:.2f} s)"
    return Row(f"What {PLANNED_TASKS:,} tasks add to the start of `cw work`", measured, "1 s", many - one < 1)


def _seconds_to_first_agent(tasks: int) -> float:
    with Sandbox() as box:
        night = _timed_night(box, _phased_list(tasks))
        began = time.time()
        engine = night.start()
        until((box.root / "started.1").exists, explain=engine.output)
        return _time_of(box, "started.1") - began


def _timed_night(box: Sandbox, tasks: str | list[str]) -> Night:
    box.env["SANDBOX"] = str(box.root)
    with (box.home / ".gitconfig").open("a") as config:
        config.write("[gc]\nauto = 0\n")  # it would run beside the measurement, and pack the ref
    agent = {"options": {"command": ["sh", "-c", _TIMED_AGENT, "agent", "{text}"]}}
    return Night(box, tasks, verify="true", agent=agent)


def _time_of(box: Sandbox, name: str) -> float:
    return (box.root / name).stat().st_mtime


def _titles(count: int) -> list[str]:
    return [f"Add page {number}" for number in range(1, count + 1)]


def _phased_list(count: int) -> str:
    lines = ["# Shop"]
    for earlier, title in enumerate(_titles(count)):
        phase, place = divmod(earlier, TASKS_A_PHASE)
        if place == 0:
            lines.append(f"## Phase {phase + 1}")
        waits = f" (after {earlier})" if place % 4 else ""
        lines.append(f"- [ ] {title}{waits}\n  It shows what the visitor asked for, and links to the cart.")
    return "\n".join(lines) + "\n"
