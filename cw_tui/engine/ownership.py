"""Marking the processes that cw starts for an agent, to end them and to keep them from the owner's commands."""

from __future__ import annotations

import hashlib
import os

import psutil

from adapters.errors import Problem
from adapters.process.identity import is_alive
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


def agent_marks(project: Project, worker: str) -> dict[str, str]:
    """The environment of an agent's turns. cw knows its own processes by it, wherever they have gone."""
    return _names(project, worker) | _variables(project_mark(project), worker_mark(project, worker))


def check_marks(project: Project, worker: str) -> dict[str, str]:
    """The environment of its verify commands."""
    return agent_marks(project, worker) | _variables(check_mark(project))


def dry_run_marks(project: Project, worker: str) -> dict[str, str]:
    """The environment of verify commands that are no engine's to end."""
    return _names(project, worker) | _variables(_dry_run_mark(project))


def project_mark(project: Project) -> str:
    return f"CW_SUPERVISED={_key(project)}"


def worker_mark(project: Project, worker: str) -> str:
    return f"CW_SEAT={_key(project)}/{worker}"


def check_mark(project: Project) -> str:
    return f"CW_CHECK={_key(project)}"


def require_owner(project: Project, action: str) -> None:
    """Looks at the ancestors too, since unsetting a variable is the first thing to try."""
    marks = _variables(project_mark(project), _dry_run_mark(project))
    joined_agents = _joined_agents(project)
    this = psutil.Process()
    for process in (this, *this.parents()):
        if process.pid in joined_agents or _has_any(process, marks):
            raise Problem(
                f"{action} is for the owner, and this process was started by a supervised agent. "
                "If the change is needed, explain it in your answer; the owner decides in their own terminal."
            )


def _joined_agents(project: Project) -> set[int]:
    processes = [card["process"] for card in project_status(project)["agents"] if card["process"]]
    return {int(pid) for pid, started_at in processes if is_alive(int(pid), started_at)}


def _has_any(process: psutil.Process, marks: dict[str, str]) -> bool:
    try:
        environment = process.environ()
    except (psutil.Error, OSError):
        return False
    return any(environment.get(name) == value for name, value in marks.items())


def _dry_run_mark(project: Project) -> str:
    return f"CW_DRY_RUN={_key(project)}"


def _names(project: Project, worker: str) -> dict[str, str]:
    return {"CW_PROJECT": str(project.root), "CW_AGENT": worker}


def _variables(*marks: str) -> dict[str, str]:
    return dict(mark.split("=", 1) for mark in marks)


def _key(project: Project) -> str:
    return hashlib.sha256(os.fsencode(project.state_dir)).hexdigest()[:16]
