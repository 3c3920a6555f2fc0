"""Keeping an agent from moving its own goalposts."""

from __future__ import annotations

import contextlib

import psutil

from adapters.errors import Problem
from adapters.process.identity import is_alive
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


def agent_marks(project: Project, agent: str) -> dict[str, str]:
    """Set for an agent's turns and its verify commands."""
    return {"CW_PROJECT": str(project.root), "CW_AGENT": agent, "CW_SUPERVISED": f"{project.state_dir.name}/{agent}"}


def require_owner(project: Project, action: str) -> None:
    """Looks at the ancestors too, since unsetting a variable is the first thing to try."""
    cards = project_status(project)["agents"]
    joined = {int(card["process"][0]): card["process"][1] for card in cards if card["process"]}
    me = psutil.Process()
    for process in (me, *me.parents()):
        marked = False
        with contextlib.suppress(psutil.Error, OSError):
            marked = process.environ().get("CW_SUPERVISED", "").startswith(f"{project.state_dir.name}/")
        if marked or (process.pid in joined and is_alive(process.pid, joined[process.pid])):
            raise Problem(
                f"{action} is for the owner, and this process was started by a supervised agent. "
                "If the change is needed, explain it in your answer; the owner decides in their own terminal."
            )
