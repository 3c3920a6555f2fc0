"""A project for the demo: failing tests, a plan for each, and lazy agents."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import tomlkit

from adapters.process.commands import python_module
from cw_tui.demo.jobs import JOBS, DemoJob, plan_of, tests_of

PACE_SECONDS = 2.0
ROUNDS_EACH = 8
PYTHON = Path(sys.executable)


def create(folder: Path, agents: int = len(JOBS), pace: float = PACE_SECONDS) -> None:
    """`pace` is the length of a turn. The verify command needs `put_python_on_path`, or a Python of that name."""
    entries = []
    for number in range(agents):
        repeat, job_index = divmod(number, len(JOBS))
        job = JOBS[job_index]
        name = f"{job.name}-{repeat + 1}" if repeat else job.name
        _write_job(folder / name, job)
        command = python_module("cw_tui.demo.agent", job.name, str(pace))
        entries.append({"name": name, "cwd": name, "options": {"command": command}})
    settings = {
        "agent": {"adapter": "generic-cli", "options": {"use_stdin": True}},
        "evidence": {"verify": [f"{PYTHON.name} -m unittest"]},
        "guard": {"max_rounds": ROUNDS_EACH * agents, "max_wall_clock": "1h"},
        "notify": {"toast": False},
        "agents": entries,
    }
    (folder / "cw.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")


def _write_job(folder: Path, job: DemoJob) -> None:
    folder.mkdir(parents=True)
    (folder / "PLAN.md").write_text(plan_of(job), encoding="utf-8")
    (folder / f"test_{job.name}.py").write_text(tests_of(job), encoding="utf-8")
    (folder / f"{job.name}.py").write_text(f'"""{job.goal}"""\n', encoding="utf-8")


def put_python_on_path() -> None:
    """cw's own interpreter is the one that is sure to be there, and its whole path would crowd the cards."""
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
