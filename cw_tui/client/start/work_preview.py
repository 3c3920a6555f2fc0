"""How `cw work` would read a task file, and whether it would continue a run. Nothing is run, probed or written."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.errors import Problem
from cw_tui.client.start.work import branches_of, for_a_backlog, unfinished_record
from cw_tui.config.backlog import task_file_of
from cw_tui.config.raw import Raw
from cw_tui.config.secrets import Secrets
from cw_tui.core.masking.mask import Mask
from cw_tui.engine.backlog.history import follow_git
from cw_tui.engine.backlog.trial import TriedTasks, read_tasks
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.project import Project


@dataclass(frozen=True)
class WorkPreview:
    tried: TriedTasks
    mask: Mask
    has_unfinished_run: bool
    branch: str
    obstacle: str
    """What in git would refuse the start. There is no branch then."""


async def preview_work(project: Project, request: Request) -> WorkPreview:
    """Raises `Problem` if the file cannot be read."""
    request = for_a_backlog(project, request)
    loaded = settings_of_request(project, request)
    tried = read_tasks(project, loaded, is_fresh=request.fresh)
    mask = Secrets(project.root, loaded)
    has_unfinished_run = unfinished_record(project, task_file_of(project.root, loaded)) is not None
    try:
        branch, owners_branch = await branches_of(project, request, loaded)
        await follow_git(tried.tasks, branch, owners_branch)
    except Problem as problem:
        return WorkPreview(tried, mask, has_unfinished_run, "", str(problem))
    return WorkPreview(tried, mask, has_unfinished_run, branch.name, "")


def latest_if_backlog(project: Project) -> tuple[str | None, Raw]:
    """The task file and the flags of the latest run, if that was a backlog."""
    store = Store.existing(project)
    if store is None:
        return None, {}
    with store:
        run = runs.latest_run(store)
        if run is None or run["mode"] != "backlog":
            return None, {}
        return run["plan_flag"], tasks.load_record(store, run["id"]).flags
