"""Whether a command that does not say so is about a backlog. Every `cw run` asks this, so it imports no detection."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from cw_tui.config.loading import LoadedSettings, load_settings
from cw_tui.config.plan_file import plan_path
from cw_tui.config.raw import merged
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import run_to_continue, source_for
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Run


def continued_run(project: Project, request: Request) -> Run | None:
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        latest = runs.latest_run(store)
        return run_to_continue(store, request, latest, source_for(project, request, latest))


def continued_backlog(project: Project, request: Request) -> Request | None:
    """The request as `cw work` would make it, if it continues an unfinished backlog."""
    run = continued_run(project, request)
    if run is None or run["mode"] != "backlog":
        return None
    config = request.config or (None if project.settings_file() else run["source"])
    return replace(request, mode="backlog", config=config, overrides=request.overrides | {"plan": run["plan_flag"]})


def next_night(project: Project, request: Request) -> Request | None:
    """The last job again, with its flags and what cw found for it, if that was a backlog and no other is in sight."""
    store = Store.existing(project)
    if store is None or continued_run(project, request):
        return None
    with store:
        last = next((run for run in runs.kept_runs(store) if run["mode"] in ("plan", "backlog")), None)
        if last is None or last["mode"] != "backlog":
            return None
        record = tasks.load_record(store, last["id"])
    if request.config is None and not project.settings_file():
        request = replace(request, config=last["source"])
    if _means_another_job(project, request, last):
        return None
    overrides = merged(record.flags, request.overrides) | {"plan": last["plan_flag"]}
    return replace(request, mode="backlog", overrides=overrides, found=record.found)


def backlog_to_try(project: Project, request: Request) -> Request | None:
    """For the commands that start nothing. There, a `[backlog]` table is enough."""
    if continued_run(project, request):
        return continued_backlog(project, request)
    again = next_night(project, request)
    if again is None and "backlog" in _settings(project, request).raw:
        return replace(request, mode="backlog")
    return again


def plans_in_sight(project: Project, request: Request) -> set[Path]:
    """The files that the settings and the flags name, and that exist."""
    plans = (plan_path(project.root / agent.cwd, agent.plan) for agent in _settings(project, request).agents)
    return {plan.resolve() for plan in plans if os.path.exists(plan)}


def _means_another_job(project: Project, request: Request, last: Run) -> bool:
    task_file = Path(last["plan_flag"] or "").resolve()
    plans = plans_in_sight(project, request)
    if "plan" in request.overrides:
        return request.fresh or plans != {task_file}
    if request.config not in (None, last["source"]):
        return True
    return bool(plans - {task_file})


def _settings(project: Project, request: Request) -> LoadedSettings:
    return load_settings(project, request.config_file, request.overrides)
