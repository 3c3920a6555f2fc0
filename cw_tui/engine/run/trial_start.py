"""The engine's own start, on a scratch copy of the store. So it refuses what a run would, and leaves no record."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from adapters.agents import registry
from adapters.agents.contract import Agent
from adapters.watch import FileWatcher
from cw_tui.config.fallback import fallbacks_of
from cw_tui.config.settings import AgentEntry
from cw_tui.core.endings import Ending
from cw_tui.core.guards import Limits
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import Assignment, AssignmentSpec
from cw_tui.engine.assignment.workplace import Workplace, checkpoints_for
from cw_tui.engine.checkpoints.retention import OWNERS_CHECKOUT
from cw_tui.engine.checkpoints.snapshots import Snapshots
from cw_tui.engine.ownership import check_marks
from cw_tui.engine.plan.newer_checks import stop_for_newer_checks
from cw_tui.engine.plan.start_checks import require_priced_judge
from cw_tui.engine.request import Request
from cw_tui.engine.round.judges.chain import JudgeChain
from cw_tui.engine.round.judges.reviewer import reviewer_for
from cw_tui.engine.run.assigning import one_for_each_agent
from cw_tui.engine.run.opening import Opening, open_run
from cw_tui.engine.run.team import Team
from cw_tui.engine.sandbox.settings import sandbox_for_checks
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.worker.choosing import TRIAL_PREFIX
from cw_tui.engine.worker.waits import Waits
from cw_tui.engine.worker.worker import Worker
from cw_tui.store.database import Store
from cw_tui.store.project import Project


@contextlib.asynccontextmanager
async def trial_start(project: Project, request: Request, parent: Path | None = None) -> AsyncIterator[TrialStart]:
    """Its state lies in a folder below `parent`, or among the temporary files. Raises `Problem`."""
    with (
        tempfile.TemporaryDirectory(prefix=TRIAL_PREFIX, dir=parent, ignore_cleanup_errors=True) as folder,
        Store(Project(project.root, Path(folder).resolve()), is_engine=True) as store,
    ):
        _copy_store(project, store)
        request = replace(request, generated={})  # they are in the project already, and would be written again
        opening = open_run(store, request)
        async with FileWatcher() as watcher:
            team = Team(store, opening, request, one_for_each_agent(opening.loaded, opening.mode), watcher, None)
            with contextlib.closing(team.budget), contextlib.closing(team.copies):
                yield TrialStart(project, store.project, opening, team)


def _copy_store(project: Project, copy: Store) -> None:
    original = Store.existing(project)
    if original:
        with original:
            original.db.backup(copy.db)


class TrialStart:
    """Its steps raise what the engine's do: `Problem`, `Unavailable` or `Ended`."""

    def __init__(self, project: Project, scratch: Project, opening: Opening, team: Team) -> None:
        self.project = project
        self.scratch = scratch
        self.loaded = opening.loaded
        self.is_backlog = opening.mode == "backlog"
        self.secrets = team.secrets
        self._opening = opening
        self._team = team

    def first_assignment(self, worker: str) -> Assignment:
        """Its plan, or a task."""
        share = self._worker(worker).share
        if self.is_backlog:
            return self.new_assignment(f"task-of-{worker}", share.settings)
        share.continue_()
        return share

    def new_assignment(self, key: str, settings: AgentEntry) -> Assignment:
        """Like a task, it has a conversation of its own."""
        from cw_tui.engine.backlog.assigning import settings_for_tasks

        limits = Limits.from_settings(dict(self.loaded.settings.backlog) if self.is_backlog else {})
        assignment = self._team.new_assignment(AssignmentSpec(key, "task", settings_for_tasks([], settings), limits))
        assignment.spending.of_worker = self._worker(settings.name).share.spending
        assignment.continue_()
        return assignment

    def waits_of(self, assignment: Assignment) -> Waits:
        return replace(self._worker(assignment.worker).held.waits, assignment=assignment)

    async def connect(self, assignment: Assignment, workplace: Workplace, *, only_to_look: bool) -> Agent:
        """The caller closes it."""
        settings = assignment.settings
        adapters = {settings.adapter, *(fallback.settings.adapter for fallback in fallbacks_of(settings))}
        may_start_a_process = not adapters.issubset(registry.QUIET)
        connector = replace(self._team.connector, reading_only=only_to_look and may_start_a_process)
        return await connector.connect(assignment, workplace, self.waits_of(assignment))

    def judges(self, assignment: Assignment) -> JudgeChain:
        checkpoints = checkpoints_for(self.scratch, assignment.key, assignment.home, ())
        spend = assignment.spending.spend
        judges = JudgeChain(assignment.settings, self.scratch.root, checkpoints, self.secrets, spend)
        require_priced_judge(assignment, judges.model)
        return judges

    async def prepare_reviewer(self, assignment: Assignment) -> None:
        checkpoints = checkpoints_for(self.scratch, assignment.key, assignment.home, ())
        display = self.waits_of(assignment).display
        reviewer = reviewer_for(assignment, Workplace(assignment.home), checkpoints, display, self.secrets)
        if reviewer:
            await reviewer.prepare()

    async def stop_for_newer_checks(self, assignment: Assignment) -> None:
        kept = self.project.assignment_dir(assignment.key) / OWNERS_CHECKOUT
        if assignment.progress.owners_start and kept.is_dir():
            shutil.copytree(kept, assignment.state_dir / OWNERS_CHECKOUT)
            snapshots = Snapshots(assignment, Path(assignment.overview.cwd), self._opening.own_paths, ())
            await stop_for_newer_checks(assignment, snapshots, self.secrets)

    def limit_reached(self, worker: str) -> Ending | None:
        """One that leaves an unfinished run no whip."""
        ending = None if self._opening.is_new else self._worker(worker).share.spending.limit_reached()
        has_rounds_of_its_tasks = self.is_backlog and "max_rounds" not in self.loaded.raw.get("guard", {})
        if ending and ending.stop is Stop.MAX_ROUNDS and has_rounds_of_its_tasks:
            return None  # a task that was added since brings more
        return ending

    def check_runner(self, settings: AgentEntry, workplace: Workplace) -> CheckRunner:
        sandbox = sandbox_for_checks(self.scratch, self.loaded)
        return workplace.check_runner(settings, check_marks(self.scratch, settings.name), self.secrets, sandbox)

    def _worker(self, name: str) -> Worker:
        return next(worker for worker in self._team.workers if worker.name == name)
