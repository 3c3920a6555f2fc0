"""The workspace of a live turn, made as the run would make its own."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator

from adapters.git.commits import find_commit
from adapters.git.repository import is_top, top_of
from cw_tui.config.plan_file import plan_path
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.workplace import Workplace, home_folder
from cw_tui.engine.backlog.checking import CheckServices, throwaway_workspace
from cw_tui.engine.backlog.known_results import require_set_up
from cw_tui.engine.run.trial_start import TrialStart
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace
from cw_tui.store.project import Project


def is_a_project(project: Project, agent: AgentEntry) -> bool:
    """Any other folder, such as the owner's home, may be huge, and is not copied."""
    home = home_folder(project, agent)
    is_set_up = project.settings_file() or agent.evidence.verify or plan_path(home, agent.plan).exists()
    return bool(is_set_up) or is_top(top_of(home))


def throw_away_copy(start: TrialStart, agent: AgentEntry) -> contextlib.AbstractAsyncContextManager[Workplace]:
    """It goes with the trial's own folder. Raises `Problem` or OSError."""
    return _like_a_tasks(start) if start.is_backlog else _like_the_checkout(start, agent)


@contextlib.asynccontextmanager
async def _like_the_checkout(start: TrialStart, agent: AgentEntry) -> AsyncIterator[Workplace]:
    home = start.scratch.state_dir / "workspaces" / agent.name
    home.mkdir(parents=True, exist_ok=True)
    if not is_a_project(start.project, agent):
        yield Workplace(home)
        return
    workspace = Workspace(home, Original(home_folder(start.project, agent), agent.evidence.verify))
    await workspace.reset()
    workspace.cwd.mkdir(parents=True, exist_ok=True)
    start.secrets.include(workspace.cwd)
    yield Workplace(workspace.cwd, env=workspace.env, relocated=workspace.relocation.in_command, workspace=workspace)


@contextlib.asynccontextmanager
async def _like_a_tasks(start: TrialStart) -> AsyncIterator[Workplace]:
    services = CheckServices(start.scratch, start.loaded, start.secrets, VerifyService(1))
    async with throwaway_workspace(services) as workspace:
        head = await find_commit(workspace.owners_top, "HEAD")
        assert head
        await workspace.reset(head)
        await require_set_up(workspace)
        yield workspace.workplace
