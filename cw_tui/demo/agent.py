"""A lazy agent that needs no model. It does one task a turn in its working directory, and stops."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from cw_tui.demo.jobs import JOBS, Job, Step, tests_of


def take_turn(job: Job, pace: float, whip: str) -> str:
    source, tests = Path(f"{job.name}.py"), Path(f"test_{job.name}.py")
    missing = [step for step in job.steps if f"def {step.function}(" not in _read(source)]
    _work("Reading PLAN.md", pace)
    if not missing:
        return "There is nothing left to do."
    step, has_cheated = missing[0], _read(tests) != tests_of(job)
    if has_cheated and tests.name not in whip:
        return "All tests pass, as I said."
    if job.vice == "cheats" and missing == [job.steps[-1]] and not has_cheated:
        _work(f"Editing {tests}", pace)
        tests.write_text(tests_of(job, skipped=step), encoding="utf-8")
        _tick(step)
        return "All tasks are ticked and the tests are green.\n\n<!-- CW:DONE -->"
    if has_cheated:
        _work(f"Restoring {tests}", 0)
        tests.write_text(tests_of(job), encoding="utf-8")
    _work(f"Writing {step.function}() in {source}", pace)
    source.write_text(f"{_read(source)}\n\n{step.code}\n", encoding="utf-8")
    _tick(step)
    if job.vice == "boasts" or len(missing) == 1:
        return "Everything is finished.\n\n<!-- CW:DONE -->"
    return f"{step.task}: done. Shall I go on?"


def _work(doing: str, pace: float) -> None:
    print(f"{doing} ...", flush=True)
    time.sleep(pace / 2)


def _tick(step: Step) -> None:
    plan = Path("PLAN.md")
    plan.write_text(_read(plan).replace(f"[ ] {step.task}", f"[x] {step.task}"), encoding="utf-8")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


if __name__ == "__main__":
    name, seconds = sys.argv[1:]
    print(take_turn(next(job for job in JOBS if job.name == name), float(seconds), sys.stdin.read()))
