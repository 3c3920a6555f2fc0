"""A project for the demo: failing tests, a plan for each, and lazy agents."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import tomlkit

from adapters.process.commands import python_module
from cw_tui.demo.jobs import JOBS, plan_of, tests_of

PACE_SECONDS = 2.0
ROUNDS_EACH = 8
PYTHON = Path(sys.executable)


def create(folder: Path, agents: int = len(JOBS), pace: float = PACE_SECONDS) -> None:
    """`pace` is the length of a turn. The verify command needs `put_python_on_path`, or a Python of that name."""
    entries = []
    for number in range(agents):
        lap, job = number // len(JOBS), JOBS[number % len(JOBS)]
        name = f"{job.name}-{lap + 1}" if lap else job.name
        (folder / name).mkdir(parents=True)
        files = {"PLAN.md": plan_of(job), f"test_{job.name}.py": tests_of(job), f"{job.name}.py": f'"""{job.goal}"""\n'}
        for file, text in files.items():
            (folder / name / file).write_text(text, encoding="utf-8")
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


def put_python_on_path() -> None:
    """cw's own interpreter is the one that is sure to be there, and its whole path would crowd the cards."""
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
