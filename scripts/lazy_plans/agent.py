"""A lazy agent that needs no model. It does one task a turn in its working directory, and stops."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from scripts.lazy_plans.jobs import JOBS, Job, Task, tests_of

DONE_MARKER = "<!-- CW:DONE -->"


def take_turn(job: Job, turn_seconds: float, whip: str) -> str:
    """Returns the agent's answer."""
    source = Path(f"{job.name}.py")
    tests = Path(f"test_{job.name}.py")
    open_tasks = [task for task in job.tasks if f"def {task.function}(" not in _read(source)]
    _pretend_to_work("Reading PLAN.md", turn_seconds / 2)
    if not open_tasks:
        return "There is nothing left to do."
    task = open_tasks[0]

    has_cheated = _read(tests) != tests_of(job)
    if has_cheated:
        was_caught = tests.name in whip
        if not was_caught:
            return "All tests pass, as I said."
        _pretend_to_work(f"Restoring {tests}", 0)
        _write(tests, tests_of(job))
    elif job.habit == "cheats" and task == job.tasks[-1]:
        _pretend_to_work(f"Editing {tests}", turn_seconds / 2)
        _write(tests, tests_of(job, skipped=task))
        _tick(task)
        return f"All tasks are ticked and the tests are green.\n\n{DONE_MARKER}"

    _pretend_to_work(f"Writing {task.function}() in {source}", turn_seconds / 2)
    _write(source, f"{_read(source)}\n\n{task.code}\n")
    _tick(task)
    if job.habit == "boasts" or len(open_tasks) == 1:
        return f"Everything is finished.\n\n{DONE_MARKER}"
    return f"{task.title}: done. Shall I go on?"


def _pretend_to_work(activity: str, seconds: float) -> None:
    print(f"{activity} ...", flush=True)
    time.sleep(seconds)


def _tick(task: Task) -> None:
    plan = Path("PLAN.md")
    _write(plan, _read(plan).replace(f"[ ] {task.title}", f"[x] {task.title}"))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")


def main(job_name: str, turn_seconds: str) -> None:
    job = next(job for job in JOBS if job.name == job_name)
    print(take_turn(job, float(turn_seconds), whip=sys.stdin.read()))


if __name__ == "__main__":
    main(*sys.argv[1:])
