"""The files of a goal, and starting a run from them. Every `cw run` asks this, so it imports no detection."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from cw_tui.config.files import SETTINGS_LIMIT_MB, read_settings, read_text
from cw_tui.config.plan_file import read_plan
from cw_tui.engine.request import Request
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.project import Project

PLAN_FILE = ".cyber/PLAN.md"
SETTINGS_FILE = ".cyber/auto.config.json"


@dataclass(frozen=True)
class UnfinishedGoal:
    """A run that began with a sentence and is not done."""

    plan_text: str
    verify: list[str]
    rounds: int
    started_at: float
    is_latest: bool
    """False if a poke or another job came after it."""


def with_saved_goal(project: Project, request: Request) -> Request:
    """Where `cw run` means a goal that was only saved, it begins a new run from the files as they are now."""
    plan = project.root / PLAN_FILE
    settings = project.root / SETTINGS_FILE
    has_goal_files = os.path.isfile(plan) and os.path.isfile(settings)
    if not has_goal_files or not _asks_for_goal(project, request):
        return request
    if not request.fresh and _continues_goal(project):
        return request
    read_settings(settings)  # raises if the owner's edit broke the file
    generated = {
        PLAN_FILE: read_plan(plan)[0],
        SETTINGS_FILE: read_text(settings, "settings file", SETTINGS_LIMIT_MB),
    }
    return replace(request, fresh=True, config=str(settings), generated=generated)


def _asks_for_goal(project: Project, request: Request) -> bool:
    if request.config is not None:
        return request.config == str(project.root / SETTINGS_FILE)
    return not project.settings_file() and is_latest_run_a_goal(project)


def _continues_goal(project: Project) -> bool:
    """True if a goal's run is unfinished, and no new goal was saved since it started."""
    unfinished = unfinished_goal(project)
    if unfinished is None:
        return False
    marker = saved_marker(project)
    was_saved_since = marker.exists() and marker.stat().st_mtime > unfinished.started_at
    return not was_saved_since


def saved_marker(project: Project) -> Path:
    """Outside the workspace, so that an agent's edit of the plan cannot pass for a new goal."""
    return project.state_dir / "goal-saved"


def is_latest_run_a_goal(project: Project) -> bool:
    unfinished = unfinished_goal(project)
    return unfinished is not None and unfinished.is_latest


def unfinished_goal(project: Project) -> UnfinishedGoal | None:
    store = Store.existing(project)
    if store is None:
        return None
    source = str(project.root / SETTINGS_FILE)
    with store:
        run = next((run for run in runs.unfinished_runs(store) if run["source"] == source), None)
        if run is None:
            return None
        generated = runs.run_document(store, run["id"], "generated")
        settings = runs.run_document(store, run["id"], "settings")
        return UnfinishedGoal(
            plan_text=generated.get(PLAN_FILE, ""),
            verify=settings.get("evidence", {}).get("verify", []),
            rounds=run["rounds"],
            started_at=run["started_at"],
            is_latest=run == runs.latest_run(store),
        )
