"""Which change `cw diff` shows: a round's, a task's or the whole run's. `run=None` means the latest."""

from __future__ import annotations

from adapters.errors import Problem
from cw_tui.client.agent_names import choose_card, no_run_message
from cw_tui.client.backlog.changes import change_of_branch, change_of_task
from cw_tui.client.backlog.view import BacklogView, find_backlog, require_backlog
from cw_tui.client.look.patches import Change
from cw_tui.client.look.rounds import change_of_all_rounds, change_of_round
from cw_tui.client.look.status_words import holds_a_task
from cw_tui.store.project import Project
from cw_tui.store.status import Status, project_status


async def task_change(project: Project, run: int | None, id: str) -> Change:
    return await change_of_task(await _backlog_of(project, run), id)


async def run_change(project: Project, run: int | None, agent: str | None) -> Change:
    status = _status_of(project, run)
    if status["mode"] != "backlog":
        return change_of_all_rounds(project, status["run"] or 0, choose_card(status, agent))
    if agent:
        raise Problem("The workers of a backlog share one branch. Leave --name out, or use `cw diff --task ID`.")
    return await change_of_branch(await _backlog_of(project, status["run"]))


async def round_change(project: Project, run: int | None, agent: str | None, number: int | None) -> Change:
    """In a backlog whose workers hold no task, the latest change is the whole run's."""
    status = _status_of(project, run)
    if status["mode"] == "backlog":
        busy = [card for card in status["agents"] if holds_a_task(card)]
        if not busy and agent is None and number is None:
            return await run_change(project, run, None)
        if not busy or (agent and choose_card(status, agent) not in busy):
            who = agent or "A worker"
            raise Problem(f"{who} has rounds only while it holds a task. Use `cw diff --task ID` or `cw diff --all`.")
        status["agents"] = busy
    return change_of_round(project, status["run"] or 0, choose_card(status, agent), number)


def _status_of(project: Project, run: int | None) -> Status:
    status = project_status(project, run)
    if status["run"] is None:
        raise Problem(no_run_message(project.root))
    return status


async def _backlog_of(project: Project, number: int | None) -> BacklogView:
    if number is None:
        return await require_backlog(project)
    view = await find_backlog(project, lambda run: run["id"] == number)
    if view is None:
        raise Problem(f"There is no backlog run {number}. `cw runs` lists those that are kept.")
    return view
