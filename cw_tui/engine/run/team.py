"""Building a run's workers, and handing each part what it uses."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from adapters.agents.contract import Watcher
from cw_tui.config.backlog import checks_at_once
from cw_tui.config.paths import agent_files, run_files
from cw_tui.config.secrets import Secrets
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.engine.assignment.assignment import Assignment, AssignmentSpec
from cw_tui.engine.assignment.budget import Budget
from cw_tui.engine.assignment.workplace import prepare_workplace
from cw_tui.engine.checkpoints.snapshots import Snapshots
from cw_tui.engine.output.copies import Copies, CopyTarget
from cw_tui.engine.output.generated import GeneratedFiles
from cw_tui.engine.output.journal import Journal, WorkerJournal
from cw_tui.engine.own_files import log_paths
from cw_tui.engine.plan.plan_rounds import PlanRounds, PlanServices
from cw_tui.engine.request import Request
from cw_tui.engine.round.judges.human import ReadLine
from cw_tui.engine.round.poke import PokeRounds
from cw_tui.engine.round.rounds import Rounds
from cw_tui.engine.run.assigning import shared_limits
from cw_tui.engine.run.continuing import Continuing
from cw_tui.engine.run.opening import Opening
from cw_tui.engine.run.pauses import record_pauses
from cw_tui.engine.sandbox.settings import sandbox_for_checks
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.worker.card import CardWriter
from cw_tui.engine.worker.connection import Connector
from cw_tui.engine.worker.held_assignment import Openers
from cw_tui.engine.worker.waits import Pause
from cw_tui.engine.worker.worker import RunSignals, Worker, WorkerRole
from cw_tui.store import workers
from cw_tui.store.database import Store

if TYPE_CHECKING:
    from cw_tui.engine.backlog.backlog_run import BacklogRun


class Team:
    """Only the run's own modules see it whole. A worker, an assignment or a round never does."""

    def __init__(
        self,
        store: Store,
        opening: Opening,
        request: Request,
        specs: Sequence[AssignmentSpec],
        watcher: Watcher,
        read_line: ReadLine | None,
    ) -> None:
        self._store = store
        self._opening = opening
        self._request = request
        self._log_paths = log_paths()
        loaded = opening.loaded
        root = store.project.root

        self.signals = RunSignals(changed=asyncio.Event(), leaving=asyncio.Event())
        self.secrets = Secrets(root, loaded)
        self.files = run_files(root, loaded)
        self.files_of = {agent.name: agent_files(root, loaded, agent) for agent in loaded.agents}
        generated = GeneratedFiles(store, opening.run, self.files.folder)
        self.copies = Copies(store, opening.run, self._copy_targets(), generated, self.secrets)
        self.journal = Journal(store, opening.run, self.secrets)
        self.journal.listeners.append(lambda event: self.copies.touch(event["agent"]))
        self.budget = Budget(store, opening.run, shared_limits(loaded), loaded.settings.guard.finish_by, self._wake_all)
        if not request.is_owners_start:
            self.budget.keep_opening()
        is_backlog = opening.mode == "backlog"
        verifying = VerifyService(most_at_once=checks_at_once(loaded) if is_backlog else len(loaded.agents))
        self._plan_services = PlanServices(
            request=request,
            agents=[spec.settings for spec in specs],
            verifying=verifying,
            generated=generated,
            watcher=watcher,
            secrets=self.secrets,
            sandbox=sandbox_for_checks(store.project, loaded),
            read_line=read_line,
            on_plan_edit=self._plan_edited,
        )
        with store.transaction(durable=False, ring=False):
            self.assignments = [self.new_assignment(spec) for spec in specs]
            self.connector = Connector(watcher, self.assignments, loaded.origin)
            openers = Openers(self._open_rounds, self.connector, self.secrets)
            self.workers = [self._new_worker(position, openers) for position in range(len(loaded.agents))]
        self.continuing = Continuing([] if is_backlog else self.workers)
        self.backlog = self._new_backlog(verifying, watcher, read_line) if is_backlog else None

    @property
    def delivers_whips(self) -> bool:
        """Whether the owner's whips go out unjudged. In a run they wait for an engine that supervises."""
        return self._request.with_whips and self._opening.mode == "errand"

    def record_pauses(self) -> None:
        record_pauses(self._store, self.workers, self.copies)
        self.signals.changed.set()

    def _new_backlog(self, verifying: VerifyService, watcher: Watcher, read_line: ReadLine | None) -> BacklogRun:
        from cw_tui.engine.backlog.backlog_run import BacklogRun  # a megabyte that a plan run does without
        from cw_tui.engine.backlog.checking import CheckServices
        from cw_tui.engine.backlog.stored_backlog import StoredBacklog

        loaded = self._opening.loaded
        stored = StoredBacklog(self._store, self._opening.run, loaded, self.journal, self.secrets)
        services = CheckServices(self._store.project, loaded, self.secrets, verifying)
        return BacklogRun(
            stored, services, self.workers, self.new_assignment, self.budget, self.signals, watcher, read_line
        )

    def _copy_targets(self) -> dict[str | None, CopyTarget]:
        loaded = self._opening.loaded
        targets: dict[str | None, CopyTarget] = {None: CopyTarget(self.files, loaded.settings.journal.max_events)}
        if loaded.several:
            for agent in loaded.agents:
                targets[agent.name] = CopyTarget(self.files_of[agent.name], agent.journal.max_events)
        return targets

    def new_assignment(self, spec: AssignmentSpec) -> Assignment:
        journal = WorkerJournal(self.journal, spec.settings.name, spec.settings.notify)
        sandbox = self._opening.loaded.settings.sandbox
        return Assignment(spec, self._store, self._opening.run, self.budget, journal, sandbox)

    def _new_worker(self, position: int, openers: Openers) -> Worker:
        loaded = self._opening.loaded
        name = loaded.agents[position].name
        files = self.files_of[name]
        if self._opening.mode == "backlog":  # it has one report
            files = replace(files, report=self.files.report)
        by_key = {assignment.key: assignment for assignment in self.assignments if assignment.worker == name}
        assignments = list(by_key.values())
        held = by_key.get(workers.held_assignment(self._store, self._opening.run, name) or "", assignments[0])
        card = CardWriter(held, files, self.budget, self.secrets, partial(self._card_changed, name))
        ends_run = self._request.exit_on_pause
        pause = Pause(self.files.pause, files.pause, ends_run=ends_run, record_changes=self.record_pauses)
        role = WorkerRole(position, is_one_of_several=loaded.several, delivers_whips=self.delivers_whips)
        return Worker(assignments, card, pause, openers, role, self.signals)

    async def _open_rounds(self, assignment: Assignment, display: ActivityDisplay) -> Rounds:
        if self.backlog and assignment.kind == "task":
            return self.backlog.rounds_for(assignment, display)
        has_plan = assignment.kind == "plan"
        is_new = has_plan and not assignment.progress.has_begun
        run = assignment.run if has_plan else None
        workplace = await prepare_workplace(self._store.project, assignment.settings, is_new=is_new, run=run)
        self.secrets.include(workplace.cwd)
        assignment.update_overview(cwd=str(workplace.cwd), branch=workplace.branch)
        snapshots = Snapshots(assignment, workplace.cwd, self._opening.own_paths, self._log_paths)
        if has_plan:
            return PlanRounds(assignment, workplace, snapshots, display, self._plan_services)
        return PokeRounds(assignment, workplace, snapshots, self.secrets)

    def _card_changed(self, worker: str, activity: Activity) -> None:
        self.copies.touch(worker)
        if not activity.is_work:
            self.signals.changed.set()

    def _plan_edited(self, assignment: Assignment) -> None:
        self.continuing.note_plan_edit(assignment)
        self.signals.changed.set()

    def _wake_all(self) -> None:
        for worker in self.workers:
            worker.wake()
