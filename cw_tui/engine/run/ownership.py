"""Keeping an agent from moving its own goalposts."""

from __future__ import annotations

import contextlib
import hashlib
import os

import psutil

from adapters.errors import Problem
from adapters.process.identity import is_alive
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


def agent_marks(project: Project, agent: str) -> dict[str, str]:
    """The environment of an agent's turns. cw knows its own processes by it, wherever they have gone."""
    marks = dict(mark.split("=", 1) for mark in (project_mark(project), seat_mark(project, agent)))
    return {"CW_PROJECT": str(project.root), "CW_AGENT": agent, **marks}


def check_marks(project: Project, agent: str) -> dict[str, str]:
    """The environment of its verify commands."""
    return agent_marks(project, agent) | dict([check_mark(project).split("=", 1)])


def project_mark(project: Project) -> str:
    return f"CW_SUPERVISED={_key(project)}"


def seat_mark(project: Project, agent: str) -> str:
    return f"CW_SEAT={_key(project)}/{agent}"


def check_mark(project: Project) -> str:
    return f"CW_CHECK={_key(project)}"


def _key(project: Project) -> str:
    return hashlib.sha256(os.fsencode(project.state_dir)).hexdigest()[:16]


def require_owner(project: Project, action: str) -> None:
    """Looks at the ancestors too, since unsetting a variable is the first thing to try."""
    cards = project_status(project)["agents"]
    joined = {int(card["process"][0]): card["process"][1] for card in cards if card["process"]}
    me = psutil.Process()
    for process in (me, *me.parents()):
        marked = False
        with contextlib.suppress(psutil.Error, OSError):
            marked = process.environ().get("CW_SUPERVISED") == _key(project)
        if marked or (process.pid in joined and is_alive(process.pid, joined[process.pid])):
            raise Problem(
                f"{action} is for the owner, and this process was started by a supervised agent. "
                "If the change is needed, explain it in your answer; the owner decides in their own terminal."
            )
