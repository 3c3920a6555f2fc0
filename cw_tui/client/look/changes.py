"""Which change `cw diff` shows: a round's, a task's or the whole run's. `run=None` means the latest."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from adapters.errors import Problem
from cw_tui.client.agent_names import choose_card, no_run_message
from cw_tui.client.backlog.changes import change_of_branch, change_of_task
from cw_tui.client.backlog.view import BacklogView, find_backlog, require_backlog
from cw_tui.client.look.patches import Change
from cw_tui.client.look.rounds import change_of_all_rounds, change_of_round
from cw_tui.client.look.status_words import holds_a_task, is_supervising
from cw_tui.store import assignments, ledger
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import get_run, latest_run, run_document
from cw_tui.store.status import Card, Status, project_status


async def task_change(project: Project, run: int | None, id: str) -> Change:
    return await change_of_task(await _backlog_of(project, run), id)


async def run_change(project: Project, run: int | None, agent: str | None) -> Change:
    status = _status_of(project, run)
    if status["mode"] != "backlog":
        return await _whole_change(project, status["run"] or 0, choose_card(status, agent))
    if agent:
        raise Problem("The workers of a backlog share one branch. Leave --name out, or use `cw diff --task ID`.")
    return await change_of_branch(await _backlog_of(project, status["run"]))


async def round_change(project: Project, run: int | None, agent: str | None, number: int) -> Change:
    status = _status_of(project, run)
    return change_of_round(project, status["run"] or 0, _card_with_rounds(status, agent), number)


async def default_change(project: Project, run: int | None, agent: str | None) -> Change:
    """The latest round's while the agent works. If it has ended, or that round changed nothing, the whole run's."""
    status = _status_of(project, run)
    is_backlog = status["mode"] == "backlog"
    if is_backlog and agent is None and not any(map(holds_a_task, status["agents"])):
        return await run_change(project, run, None)
    card = _card_with_rounds(status, agent)
    if is_supervising(status) and not card["stop_reason"]:
        latest = change_of_round(project, status["run"] or 0, card, None)
        if latest.before != latest.after:
            return replace(latest, subject="The latest round")
    return await run_change(project, run, None if is_backlog else agent)


def _card_with_rounds(status: Status, agent: str | None) -> Card:
    if status["mode"] != "backlog":
        return choose_card(status, agent)
    busy = [card for card in status["agents"] if holds_a_task(card)]
    if not busy or (agent and choose_card(status, agent) not in busy):
        who = agent or "A worker"
        raise Problem(f"{who} has rounds only while it holds a task. Use `cw diff --task ID` or `cw diff --all`.")
    return choose_card({**status, "agents": busy}, agent)


async def _whole_change(project: Project, run: int, card: Card) -> Change:
    """Up to the files that were last judged, or to the present ones if a turn has had no verdict."""
    change = change_of_all_rounds(project, run, card)
    key = card["assignment"]
    with Store(project) as store:
        progress = assignments.load(store, run, key, "progress")
        has_unjudged_turn = progress.get("unjudged") or ledger.open_dispatch(store, key) is not None
        is_latest = get_run(store, run) == latest_run(store)
    if has_unjudged_turn and is_latest and Path(card["cwd"]).is_dir():
        return replace(change, after=await _present_tree(project, run, card, progress.get("logs", [])))
    # A round that is judged again keeps its first checkpoint, so this one may be newer.
    return replace(change, after=progress.get("trail", {}).get("tree") or change.after)


async def _present_tree(project: Project, run: int, card: Card, logs: list[str]) -> str:
    """Importing these takes longer than showing a diff does."""
    from cw_tui.config.loading import from_stored
    from cw_tui.engine.assignment.workplace import checkpoints_for
    from cw_tui.engine.own_files import log_paths, own_paths

    with Store(project) as store:
        loaded = from_stored(run_document(store, run, "settings"))
    not_work = [*own_paths(project, loaded), *log_paths(), *logs]
    return await checkpoints_for(project, card["assignment"], Path(card["cwd"]), not_work).snapshot()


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
