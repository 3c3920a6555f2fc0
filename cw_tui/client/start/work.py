"""From `cw work` to a request, with what the owner should see before going to bed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from adapters.errors import Problem, UsageProblem
from adapters.git.commits import find_commit
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.start import goal_choices, work_banner
from cw_tui.client.start.goal_choices import GivenSettings, GoalChoice
from cw_tui.client.start.meant_backlog import continued_backlog, next_night, plans_in_sight
from cw_tui.client.start.sandbox_choice import describe_sandbox
from cw_tui.config.backlog import task_file_of
from cw_tui.config.loading import LoadedSettings, load_settings
from cw_tui.config.secrets import Secrets
from cw_tui.core.units import listed
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.backlog.branch import Branch, default_branch
from cw_tui.engine.backlog.history import follow_git
from cw_tui.engine.backlog.requirements import (
    checks_among,
    require_checked_out_branch,
    require_repository,
    require_workers,
    uncommitted_files,
)
from cw_tui.engine.backlog.trial import TriedTasks, read_tasks
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import project_status

_FROM_THE_LAST_RUN = "the last run has it"


class UncommittedChecks(Problem):
    def __init__(self, checks: list[str]) -> None:
        super().__init__(
            f"The tasks start from HEAD, which lacks your changes to these tests or checks: {listed(checks, 5, ', ')}. "
            "Commit them, or start without them: `cw work FILE --from-head`."
        )
        self.checks = checks


@dataclass(frozen=True)
class PreparedWork:
    request: Request
    loaded: LoadedSettings
    branch: Branch
    owners_branch: str
    choices: list[GoalChoice]
    warnings: list[str]
    tasks: TriedTasks | None = None
    notes: list[str] = field(default_factory=list)
    """What of the choices must not be missed, where the panel hides them."""


async def prepare_work(project: Project, request: Request, *, from_head: bool) -> PreparedWork:
    """Writes nothing. Raises `Problem`."""
    request = for_a_backlog(project, request)
    loaded = settings_of_request(project, request)
    home_folder(project, loaded.agents[0])  # a missing folder is the cause of a missing file
    tried = read_tasks(project, loaded, is_fresh=request.fresh)
    work = await prepare_set_up(project, request, from_head=from_head)
    await follow_git(tried.tasks, work.branch, work.owners_branch)
    mask = Secrets(project.root, work.loaded)
    about_tasks = [GoalChoice(*map(mask, choice)) for choice in work_banner.describe_tasks(tried)]
    notes = work_banner.notes_on(tried.tasks, mask)
    return replace(work, tasks=tried, choices=[*about_tasks, *work.choices], notes=notes)


async def prepare_set_up(project: Project, request: Request, *, from_head: bool) -> PreparedWork:
    """All that does not need the task file. Writes nothing. Raises `Problem`."""
    request = for_a_backlog(project, request)
    loaded = settings_of_request(project, request)
    branch, owners_branch = await branches_of(project, request, loaded)

    request, found = await _with_found(project, request, loaded)
    loaded = settings_of_request(project, request)
    require_workers(loaded)
    warnings = await _about_uncommitted(project, loaded, branch.top, from_head=from_head)
    if "workers" in loaded.raw.get("backlog", {}) and loaded.settings.backlog.workers != len(loaded.agents):
        warnings.append("-j and backlog.workers have no effect: each of [[agents]] is one worker.")
    where = GoalChoice("branch", branch.name, f"on top of {owners_branch}")
    sandbox = describe_sandbox(loaded.settings.sandbox, project.root, is_backlog=True)
    choices = [where, *found, work_banner.describe_limits(loaded), sandbox]
    mask = Secrets(project.root, loaded)
    masked = [GoalChoice(*map(mask, choice)) for choice in choices]
    return PreparedWork(request, loaded, branch, owners_branch, masked, warnings)


async def branches_of(project: Project, request: Request, loaded: LoadedSettings) -> tuple[Branch, str]:
    """Where the tasks land, and the owner's branch beneath it. Raises `Problem`."""
    path = task_file_of(project.root, loaded)
    top = await require_repository(home_folder(project, loaded.agents[0]))
    record = (None if request.fresh else unfinished_record(project, path)) or tasks.BacklogRecord()
    branch = Branch(top, _branch_of(record, loaded, path), "HEAD")
    owners_branch = await _owners_branch_of(record, top, branch.name)
    await branch.require_ours()
    return branch, owners_branch


def with_usual_file(project: Project, request: Request) -> Request:
    """Where no file is named and `plan` does not exist, the last backlog is meant."""
    if "plan" in request.overrides or plans_in_sight(project, request):
        return request
    return continued_backlog(project, request) or next_night(project, request) or request


def is_under_way(project: Project, request: Request) -> bool:
    """True if a running engine works on that file."""
    status = project_status(project)
    if request.fresh or status["mode"] != "backlog" or not is_supervising(status):
        return False
    with Store(project) as store:
        file = runs.get_run(store, status["run"] or 0)["plan_flag"]
    return "plan" not in request.overrides or for_a_backlog(project, request).overrides["plan"] == file


def for_a_backlog(project: Project, request: Request) -> Request:
    """A backlog run is known by the full path of its file."""
    loaded = load_settings(project, request.config_file, request.overrides)
    path = task_file_of(project.root, loaded)
    return replace(request, mode="backlog", overrides=request.overrides | {"plan": str(path)})


def _branch_of(record: tasks.BacklogRecord, loaded: LoadedSettings, path: Path) -> str:
    wanted = loaded.settings.backlog.branch
    if not record.branch:
        return wanted or default_branch(path)
    if wanted not in (None, record.branch):
        raise UsageProblem(f"The unfinished run lands on {record.branch}. Keep that, or begin anew with --fresh.")
    return record.branch


async def _owners_branch_of(record: tasks.BacklogRecord, top: Path, branch: str) -> str:
    """A run stays with the branch that it began on."""
    checked_out = await require_checked_out_branch(top)
    if record.owners_branch and await find_commit(top, f"refs/heads/{record.owners_branch}"):
        return record.owners_branch
    if checked_out == branch:
        raise Problem(f"{branch} is checked out, and tasks are to land on it. Switch to your own branch.")
    return checked_out


def unfinished_record(project: Project, path: Path) -> tasks.BacklogRecord | None:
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
    given = GivenSettings.read(project, request.config_file, request.overrides)
    first = loaded.agents[0]
    found: dict[str, object] = {}
    reason = given.reason_for("agent", "adapter") or _FROM_THE_LAST_RUN
    if any(agent.adapter == "auto" for agent in loaded.agents):
        adapter, choice = await goal_choices.choose_agent(given)
        found["agent"] = {"adapter": adapter}
        reason = choice.reason
    elif given.has_several_agents:
        reason = "each of [[agents]] is one worker"
    earlier_commands = [] if given.agent.evidence.verify else first.evidence.verify
    verify, verify_choices = await goal_choices.choose_verify(given, earlier_commands, _FROM_THE_LAST_RUN)
    if not first.evidence.verify:
        found["evidence"] = {"verify": verify}
    request = replace(request, found=request.found | found)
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
        raise UncommittedChecks(checks)
    return [f"The tasks start from HEAD, so these uncommitted changes are left out: {listed(paths, 8, ', ')}."]
