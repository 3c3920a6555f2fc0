"""The folder that an agent works in."""

from __future__ import annotations

import os
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from adapters.git.index import REPORTS, is_named_like_cw_file
from cw_tui.config.plan_file import plan_path
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.output.report_file import is_a_report
from cw_tui.engine.sandbox.area import Area
from cw_tui.engine.sandbox.settings import RunSandbox
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.rewritten import stage_with_owners_paths
from cw_tui.engine.workspace.workspace import Workspace
from cw_tui.engine.workspace.worktree import Worktree
from cw_tui.store.project import Project, state_home


@dataclass(frozen=True)
class Workplace:
    cwd: Path
    worktree: Worktree | None = None
    """Set if it is a worktree of the agent's own."""
    env: Mapping[str, str] = field(default_factory=dict)
    """What the agent and its verify commands need in their environment there."""
    relocated: Callable[[str], str] = str
    """Turns the paths of the owner's checkout in a text to those of this folder."""
    warnings: Sequence[str] = ()
    before_each_check: Callable[[], Awaitable[None]] | None = None
    workspace: Workspace | None = None
    """Set if it is a copy of the project."""

    @property
    def area(self) -> Area:
        home = Area(self.cwd)
        return self.workspace.area_from(home) if self.workspace else home

    @property
    def branch(self) -> str | None:
        return self.worktree.branch if self.worktree else None

    def check_runner(
        self, settings: AgentEntry, marks: Mapping[str, str], secrets: Secrets, sandbox: RunSandbox | None
    ) -> CheckRunner:
        return CheckRunner(
            timeout=settings.evidence.verify_timeout,
            env={**self.env, **marks},
            secrets=secrets,
            relocated=self.relocated,
            before_each=self.before_each_check,
            known_failures=settings.evidence.known_failures,
            junit=settings.evidence.junit,
            sandbox=sandbox.in_area(self.area) if sandbox else None,
        )


def home_folder(project: Project, settings: AgentEntry) -> Path:
    folder = (project.root / settings.cwd).resolve()
    if not folder.is_dir():
        raise Problem(f"The directory {folder} does not exist. Create it, or correct the cwd of {settings.name}.")
    return folder


async def prepare_workplace(
    project: Project, settings: AgentEntry, *, is_new: bool, run: int | None = None
) -> Workplace:
    """With `is_new`, a worktree starts again from the project as it is now. `run` is None for a poke or an errand."""
    if not settings.worktree:
        return Workplace(home_folder(project, settings))
    worktree = _worktree_of(project, settings)
    workspace = await worktree.open(run, is_new=is_new)
    plan = plan_path(workspace.original.folder, settings.plan)
    copy = plan_path(workspace.cwd, settings.plan)
    if plan.is_file() and not os.path.lexists(copy):  # the agent has deleted it
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(plan, copy)
    return _in_worktree(worktree, workspace)


async def visit_workplace(project: Project, settings: AgentEntry) -> Workplace:
    """Where the agent has been working, for a process that is not its engine."""
    if settings.worktree:
        worktree = _worktree_of(project, settings)
        workspace = await worktree.visit()
        if workspace:
            return _in_worktree(worktree, workspace)
    return Workplace(home_folder(project, settings))


def _worktree_of(project: Project, settings: AgentEntry) -> Worktree:
    # The plan comes along even if git ignores it, as it does all of `.cyber/`. A full path stays the owner's file.
    plan = Path(settings.plan)
    plan_files = [] if plan.is_absolute() else [str(plan)]
    if plan_files and plan.parent.name == ".cyber":
        plan_files.append(str(plan.with_name(".gitignore")))
    original = Original(home_folder(project, settings), settings.evidence.verify, sources=plan_files)
    return Worktree(project, settings.name, original)


def _in_worktree(worktree: Worktree, workspace: Workspace) -> Workplace:
    return Workplace(
        workspace.cwd,
        worktree,
        workspace.env,
        workspace.relocation.in_command,
        worktree.warnings,
        partial(stage_with_owners_paths, workspace),
        workspace,
    )


def checkpoints_for(
    project: Project, key: str, cwd: Path, own_paths: Sequence[str], store: Path | None = None
) -> Checkpoints:
    """Of the assignment with that key, without cw's own files."""
    own_files = _relative_paths_inside(cwd, [*own_paths, os.path.realpath(state_home())])
    # Git passes over the others by their names, and a run with many agents has hundreds of those.
    excluded = [name for name in own_files if not is_named_like_cw_file(name)]
    only_named_like_reports = [file.name for file in cwd.glob(REPORTS) if not is_a_report(file)]
    return Checkpoints(cwd, store or project.checkpoints_dir(key), excluded, only_named_like_reports)


def _relative_paths_inside(folder: Path, paths: Sequence[str]) -> list[str]:
    """As strings, since each of many agents goes through the paths of all."""
    prefix = os.path.join(folder, "")
    return [path.removeprefix(prefix).replace(os.sep, "/") for path in paths if path.startswith(prefix)]
