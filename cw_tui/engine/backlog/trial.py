"""Trying a backlog's start in a spare workspace. The set-up and the checks run; nothing is sent, stored or branched."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from adapters.git.commits import Commit, find_commit
from cw_tui.config.backlog import task_file_name, task_file_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.task_file import read_task_file
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.briefing import as_plan, task_brief
from cw_tui.core.backlog.following import carry_over, follow_list, follow_order, known_from_earlier_run, known_tasks
from cw_tui.core.backlog.listed import TaskList
from cw_tui.core.backlog.task import Task
from cw_tui.core.judging.verdict import Facts
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.backlog import task_whips
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.catching_up import caught_up, is_on_top_of
from cw_tui.engine.backlog.checking import CheckingWorkspace, CheckServices, TreeResults, spare_workspace
from cw_tui.engine.backlog.known_results import KnownResults, OwnersStart, require_formatter
from cw_tui.engine.backlog.rebuilding import Rebuilder
from cw_tui.engine.round.whips import manner_of
from cw_tui.engine.sandbox.settings import require_sandbox
from cw_tui.engine.verify.service import VerifyService
from cw_tui.store import runs, tasks
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import Run


@dataclass(frozen=True)
class TriedWorkspace:
    commit: Commit
    results: TreeResults
    workplace: Workplace


@dataclass(frozen=True)
class TriedTasks:
    tasks: Backlog
    task_list: TaskList
    name: str
    """Of the file, from the project."""


def read_tasks(project: Project, loaded: LoadedSettings, *, is_fresh: bool) -> TriedTasks:
    """As a start would find them, before it asks git. Raises `Problem`."""
    path = task_file_of(project.root, loaded)
    name = task_file_name(project.root, path)
    run, earlier = _last_run_of(project, path)
    continues = run is not None and runs.is_unfinished(run) and not is_fresh
    backlog = Backlog(earlier if continues else ())
    known = known_tasks(backlog) or known_from_earlier_run(earlier)
    task_list = read_task_file(path, name, tag=loaded.settings.backlog.tag, known=known)
    follow_list(backlog, task_list, name)
    if not continues:
        carry_over(backlog, earlier, with_dropped=not is_fresh)
        follow_order(backlog, task_list)
    return TriedTasks(backlog, task_list, name)


def _last_run_of(project: Project, path: Path) -> tuple[Run | None, list[Task]]:
    store = Store.existing(project)
    if store is None:
        return None, []
    with store:
        run = next((run for run in tasks.backlog_runs(store) if run["plan_flag"] == str(path)), None)
        return run, tasks.load(store, run["id"]) if run else []


class Trial:
    def __init__(self, project: Project, loaded: LoadedSettings, branch: Branch, owners_branch: str) -> None:
        withhold_own_secrets(loaded)
        self.mask = Secrets(project.root, loaded)
        self._project = project
        self._loaded = loaded
        self._owners_branch = owners_branch
        self._branch = branch
        self._known = KnownResults()

    async def try_workspace(self, tasks: Backlog) -> TriedWorkspace:
        """Raises the `Problem` that a start would."""
        require_sandbox(self._loaded.settings.sandbox, self._project.root)
        self._project.create_state_dir()
        services = CheckServices(self._project, self._loaded, self.mask, VerifyService(1))
        with spare_workspace(services) as workspace:
            commit = await self._starting_commit(workspace, tasks)
            await workspace.reset(commit)
            results = await self._known.of(commit.tree, workspace)
            await require_formatter(workspace)
            return TriedWorkspace(commit, results, workspace.workplace)

    def first_whip(self, task: Task, tried: TriedTasks, workplace: Workplace) -> str:
        settings = self._loaded.agents[0]
        terms = tried.task_list.terms
        group = tried.tasks.group_of(task)
        verdict = task_whips.begin(task.title, has_work=task.has_work)
        brief = task_brief(terms, group, tried.tasks.waited_for(group), task.answers)
        commands = dict.fromkeys([*settings.evidence.verify, *(member.command for member in group if member.command)])
        whip = task_whips.task_whip(
            verdict,
            Facts(as_plan(terms, group)),
            1,
            manner_of(settings.whip, self.mask),
            brief=workplace.relocated(self.mask(brief)),
            commands=[self.mask(workplace.relocated(command)) for command in commands],
        )
        return self.mask(whip)

    async def _starting_commit(self, workspace: CheckingWorkspace, tasks: Backlog) -> Commit:
        """A start puts the branch on top of the owner's newer commits. A running engine leaves it where it is."""
        top = self._branch.top
        tip = await find_commit(top, self._branch.ref)
        owners_tip = await find_commit(top, f"refs/heads/{self._owners_branch}")
        assert owners_tip
        self._known.untried = OwnersStart(owners_tip.id, tasks.open_commands())
        if tip is None:
            return owners_tip
        if engine_lock(self._project).is_held() or await is_on_top_of(
            self._branch, tip, self._owners_branch, owners_tip
        ):
            return tip
        _, earlier = _last_run_of(self._project, task_file_of(self._project.root, self._loaded))
        rebuilder = Rebuilder(workspace, self._known, Backlog(earlier))
        return await caught_up(self._branch, tip, self._owners_branch, owners_tip, rebuilder)
