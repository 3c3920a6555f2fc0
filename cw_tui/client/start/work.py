"""From `cw work` to a request, with what the owner should see before going to bed."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.start import goal_choices, work_banner
from cw_tui.client.start.goal_choices import GivenSettings, GoalChoice
from cw_tui.config.backlog import task_file_of
from cw_tui.config.loading import LoadedSettings, load_settings
from cw_tui.config.secrets import Secrets
from cw_tui.config.task_file import read_task_file
from cw_tui.core.units import listed
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.backlog.branch import Branch, default_branch
from cw_tui.engine.backlog.requirements import (
    checks_among,
    require_checked_out_branch,
    require_repository,
    require_workers,
    uncommitted_files,
)
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


@dataclass(frozen=True)
class PreparedWork:
    request: Request
    loaded: LoadedSettings
    choices: list[GoalChoice]
    warnings: list[str]


async def prepare_work(project: Project, request: Request, *, from_head: bool) -> PreparedWork:
    """Writes nothing. Raises `Problem`."""
    request = _for_a_backlog(project, request)
    loaded = settings_of_request(project, request)
    folder = home_folder(project, loaded.agents[0])
    path = task_file_of(project.root, loaded)
    name = os.path.relpath(path, project.root).replace(os.sep, "/")
    task_list = read_task_file(path, name, tag=loaded.settings.backlog.tag)
    top = await require_repository(folder)
    owners_branch = await require_checked_out_branch(top)
    branch = _branch_of(project, request, loaded, path)
    await Branch(top, branch, "HEAD").require_ours()

    request, found = await _with_found(project, request, loaded)
    loaded = settings_of_request(project, request)
    require_workers(loaded)
    warnings = await _about_uncommitted(project, loaded, top, from_head=from_head)
    if "workers" in loaded.raw.get("backlog", {}) and loaded.settings.backlog.workers != len(loaded.agents):
        warnings.append("-j and backlog.workers have no effect: each of [[agents]] is one worker.")
    choices = [
        *work_banner.describe_tasks(task_list, name),
        GoalChoice("branch", branch, f"on top of {owners_branch}"),
        *found,
        work_banner.describe_limits(loaded),
    ]
    mask = Secrets(project.root, loaded)
    return PreparedWork(request, loaded, [GoalChoice(*map(mask, choice)) for choice in choices], warnings)


def is_under_way(project: Project, request: Request) -> bool:
    """True if a running engine works on that file."""
    status = project_status(project)
    if request.fresh or status["mode"] != "backlog" or not is_supervising(status):
        return False
    with Store(project) as store:
        file = runs.get_run(store, status["run"] or 0)["plan_flag"]
    return bool(request.overrides.get("plan", file) == file)


def _for_a_backlog(project: Project, request: Request) -> Request:
    """A backlog run is known by the full path of its file."""
    loaded = load_settings(project, Path(request.config) if request.config else None, request.overrides)
    path = task_file_of(project.root, loaded)
    return replace(request, mode="backlog", overrides=request.overrides | {"plan": str(path)})


def _branch_of(project: Project, request: Request, loaded: LoadedSettings, path: Path) -> str:
    wanted = loaded.settings.backlog.branch
    record = None if request.fresh else _unfinished_record(project, path)
    if record is None or not record.branch:
        return wanted or default_branch(path)
    if wanted not in (None, record.branch):
        raise UsageProblem(f"The unfinished run lands on {record.branch}. Keep that, or begin anew with --fresh.")
    return record.branch


def _unfinished_record(project: Project, path: Path) -> tasks.BacklogRecord | None:
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        for run in runs.unfinished_runs(store):
            if run["mode"] == "backlog" and run["plan_flag"] == str(path):
                return tasks.load_record(store, run["id"])
    return None


async def _with_found(project: Project, request: Request, loaded: LoadedSettings) -> tuple[Request, list[GoalChoice]]:
    """Chooses the agent and the verify commands where the settings name none, as for a goal."""
    given = GivenSettings.read(project, Path(request.config) if request.config else None, request.overrides)
    first = loaded.agents[0]
    found: dict[str, object] = {}
    reason = given.reason_for("agent", "adapter") or "the unfinished run has it"
    if any(agent.adapter == "auto" for agent in loaded.agents):
        adapter, choice = await goal_choices.choose_agent(given)
        found["agent"] = {"adapter": adapter}
        reason = choice.reason
    elif given.has_several_agents:
        reason = "each of [[agents]] is one worker"
    unfinished_commands = [] if given.agent.evidence.verify else first.evidence.verify
    verify, verify_choices = await goal_choices.choose_verify(given, unfinished_commands)
    if not first.evidence.verify:
        found["evidence"] = {"verify": verify}
    request = replace(request, found=found)
    agents = settings_of_request(project, request).agents
    return request, [work_banner.describe_workers(agents, reason), *verify_choices]


async def _about_uncommitted(project: Project, loaded: LoadedSettings, top: Path, *, from_head: bool) -> list[str]:
    first = loaded.agents[0]
    read_from_here = [task_file_of(project.root, loaded).resolve(), Path(loaded.origin)]
    paths = await uncommitted_files(top, read_from_here)
    if not paths:
        return []
    checks = [] if from_head else await checks_among(paths, home_folder(project, first), first.evidence.verify)
    if checks:
        raise Problem(
            f"The tasks start from HEAD, which lacks your changes to these tests or checks: {listed(checks, 5, ', ')}. "
            "Commit them, or start without them: --from-head."
        )
    return [f"The tasks start from HEAD, so these uncommitted changes are left out: {listed(paths, 8, ', ')}."]
