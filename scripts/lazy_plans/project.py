"""A project with failing tests, a plan for each, and lazy agents."""

from __future__ import annotations

import sys
from pathlib import Path

import tomlkit

from adapters.process.commands import python_module
from scripts.lazy_plans.jobs import JOBS, Job, plan_of, tests_of

PACE_SECONDS = 0.2
ROUNDS_EACH = 8
REPOSITORY = Path(__file__).parents[2]
PYTHON = Path(sys.executable)


def create(folder: Path, agents: int) -> None:
    entries = []
    for number in range(agents):
        repeat, job_index = divmod(number, len(JOBS))
        job = JOBS[job_index]
        name = f"{job.name}-{repeat + 1}" if repeat else job.name
        _write_job(folder / name, job)
        agent = python_module("scripts.lazy_plans.agent", job.name, str(PACE_SECONDS))
        command = ["env", f"PYTHONPATH={REPOSITORY}", *agent]
        entries.append({"name": name, "cwd": name, "options": {"command": command}})
    settings = {
        "agent": {"adapter": "generic-cli", "options": {"use_stdin": True}},
        "evidence": {"verify": [f"{PYTHON.name} -m unittest"]},
        "guard": {"max_rounds": ROUNDS_EACH * agents, "max_wall_clock": "1h"},
        "notify": {"toast": False},
        "agents": entries,
    }
    (folder / "cw.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")


def _write_job(folder: Path, job: Job) -> None:
    folder.mkdir(parents=True)
    (folder / "PLAN.md").write_text(plan_of(job), encoding="utf-8")
    (folder / f"test_{job.name}.py").write_text(tests_of(job), encoding="utf-8")
    (folder / f"{job.name}.py").write_text(f'"""{job.goal}"""\n', encoding="utf-8")
