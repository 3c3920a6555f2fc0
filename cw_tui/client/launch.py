"""Starting a project's engine as a process of its own."""

from __future__ import annotations

import json
import subprocess
import threading
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from adapters.errors import Problem, UsageProblem
from adapters.process.commands import DETACHED, python_module
from adapters.process.withheld import own_environment
from cw_tui.engine.run.request import AlreadyRunning, Request
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project

LOG_LIMIT = 5 << 20


def open_log(path: Path) -> BinaryIO:
    """For a detached process to append to. A full one begins anew."""
    return path.open("wb") if path.exists() and path.stat().st_size > LOG_LIMIT else path.open("ab")


def start_engine(project: Project, request: Request) -> list[str]:
    """Blocks until the agents are connected, and returns the warnings. Raises what kept the engine from starting."""
    project.create_state_dir()
    with open_log(project.log_path) as log:
        engine = subprocess.Popen(
            python_module("cw_tui.engine.run.detached", str(project.root)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=project.state_dir,
            env=own_environment(),
            **DETACHED,
        )
    assert engine.stdin and engine.stdout
    with engine.stdin:
        engine.stdin.write(json.dumps(asdict(request)).encode())
    with engine.stdout:
        said = engine.stdout.readline()
    threading.Thread(target=engine.wait, daemon=True).start()  # leaves no zombie in a long-lived panel
    if not said:
        raise Problem(f"The engine died as it started. Its log is {project.log_path}.")
    greeting = json.loads(said)
    if "problem" in greeting:
        problem = {"AlreadyRunning": AlreadyRunning, "UsageProblem": UsageProblem}.get(greeting["kind"], Problem)
        raise problem(greeting["problem"], exit_code=greeting["exit_code"])
    return list(greeting["warnings"])


def ensure_engine(project: Project, request: Request) -> None:
    if not engine_lock(project).is_held():
        try:
            start_engine(project, request)
        except AlreadyRunning:
            return
