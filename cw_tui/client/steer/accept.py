"""`cw accept`: the owner takes the project as it is now as the baseline."""

from __future__ import annotations

from dataclasses import replace

from adapters.errors import Problem
from cw_tui.client.backlog.deciding import names_a_task
from cw_tui.client.steer.control import accept
from cw_tui.engine.assignment.baseline import Standards
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


def is_about_a_task(project: Project, name: str | None) -> bool:
    return project_status(project)["mode"] == "backlog" or (name is not None and names_a_task(project, name))


def accept_with_settings(project: Project, agent: str | None, request: Request) -> str:
    """Also accepts changed settings, which only a new engine can load."""
    request = replace(request, intent="errand", mode=None, rereads_settings=True, accepts_settings=True)
    if engine_lock(project).is_held() and _changes_standards(project, request):
        raise Problem(
            "The verify commands or the guard's settings have changed, and the engine still has the old ones. "
            "Undo that change, or `cw stop` and then accept."
        )
    return accept(project, agent, request)


def _changes_standards(project: Project, request: Request) -> bool:
    with_stored_settings = Request("revive")
    return _standards(project, request) != _standards(project, with_stored_settings)


def _standards(project: Project, request: Request) -> dict[str, Standards]:
    return {agent.name: Standards.of(agent) for agent in settings_of_request(project, request).agents}
