"""The latest backlog run, as the store and git have it now."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.errors import Problem
from adapters.git.repository import top_of
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.history import follow_git
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import Run
from cw_tui.store.status import read_status
from cw_tui.store.tasks import BacklogRecord

if TYPE_CHECKING:
    from cw_tui.config.loading import LoadedSettings
    from cw_tui.engine.output.backlog_state import BacklogState


@dataclass(frozen=True)
class BacklogView:
    run: Run
    record: BacklogRecord
    raw_settings: dict[str, Any]
    tasks: Backlog
    """Changing them stores nothing: only the engine writes tasks."""
    branch: Branch
    is_latest: bool
    """Of the backlog runs."""

    @cached_property
    def loaded(self) -> LoadedSettings:
        """The settings that the run last had. Loading them takes longer than showing a diff does."""
        from cw_tui.config.loading import from_stored

        return from_stored(self.raw_settings)

    @property
    def task_file(self) -> Path:
        return Path(self.run["plan_flag"] or "")


async def find_backlog(project: Project, is_wanted: Callable[[Run], bool] | None = None) -> BacklogView | None:
    """The latest of those that are wanted."""
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        kept = tasks.backlog_runs(store)
        run = next(filter(is_wanted, kept), None)
        if run is None:
            return None
        record = tasks.load_record(store, run["id"])
        backlog = Backlog(tasks.load(store, run["id"]))
        settings = runs.run_document(store, run["id"], "settings")
    top = top_of((project.root / _workers_folder(settings)).resolve())
    branch = Branch(top, record.branch, record.start)
    if record.branch and not engine_lock(project).is_held():  # a running engine may be moving the branch just now
        await follow_git(backlog, branch, record.owners_branch)
    return BacklogView(run, record, settings, backlog, branch, is_latest=run is kept[0])


async def require_backlog(project: Project) -> BacklogView:
    view = await find_backlog(project)
    if view is None:
        raise Problem(tasks.no_backlog_message(project.root))
    return view


def _workers_folder(settings: dict[str, Any]) -> str:
    """They all have the same."""
    tables = [*settings.get("agents", []), settings.get("agent", {})]
    return str(next((table["cwd"] for table in tables if "cwd" in table), "."))


def state_of(project: Project, view: BacklogView) -> BacklogState:
    from cw_tui.engine.output.backlog_state import BacklogState  # as slow to import as a diff is to show

    with Store(project) as store:
        return BacklogState.read(store, read_status(store, view.run["id"]), view.tasks)
