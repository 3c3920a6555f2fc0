"""Starting a project's engine as a process of its own."""

from __future__ import annotations

import contextlib
import json
import subprocess
import threading
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from adapters.errors import Problem, UsageProblem
from adapters.process.commands import DETACHED, python_module
from adapters.process.withheld import own_environment
from cw_tui.engine.request import AlreadyRunning, Request
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project

LOG_LIMIT = 5 << 20
_PROBLEM_CLASSES = {"AlreadyRunning": AlreadyRunning, "UsageProblem": UsageProblem}


def start_engine(project: Project, request: Request) -> list[str]:
    """Blocks until the agents are connected, and returns the warnings. Raises what kept the engine from starting."""
    first_line = _launch(project, request)
    if not first_line:
        raise Problem(f"The engine died as it started. Its log is {project.log_path}.")
    greeting = json.loads(first_line)
    if "problem" in greeting:
        problem_class = _PROBLEM_CLASSES.get(greeting["kind"], Problem)
        raise problem_class(greeting["problem"], exit_code=greeting["exit_code"])
    return list(greeting["warnings"])


def ensure_engine(project: Project, request: Request) -> None:
    if not engine_lock(project).is_held():
        with contextlib.suppress(AlreadyRunning):
            start_engine(project, request)


def open_log(path: Path) -> BinaryIO:
    """For a detached process to append to. A full log is emptied first."""
    is_full = path.exists() and path.stat().st_size > LOG_LIMIT
    return path.open("wb") if is_full else path.open("ab")


def _launch(project: Project, request: Request) -> bytes:
    """The engine reads its request from stdin, and answers with one line. It is empty if the engine died."""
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
        first_line: bytes = engine.stdout.readline()
    threading.Thread(target=engine.wait, daemon=True).start()  # leaves no zombie in a long-lived panel
    return first_line
