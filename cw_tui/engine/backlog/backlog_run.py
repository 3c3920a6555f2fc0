"""The backlog's part of a run: it builds the pieces, and tells the run's loop when the night is over."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence

from adapters.agents.contract import Watcher
from adapters.errors import Problem
from adapters.git.commits import Commit
from adapters.git.repository import top_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.core.backlog.failures import named
from cw_tui.core.backlog.outcome import Outcome, after_decisions, gravest, is_all_settled, outcome_of, summary_of
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.guards import ROUNDS, Limits
from cw_tui.core.states.activity import ActivityDisplay
from cw_tui.core.states.task import OPEN
from cw_tui.core.stops import Stop
from cw_tui.core.units import join_nonempty
from cw_tui.engine.assignment.assignment import Assignment, AssignmentSpec
from cw_tui.engine.assignment.budget import Budget
from cw_tui.engine.backlog.assigning import Assigner
from cw_tui.engine.backlog.branch import Branch, default_branch
from cw_tui.engine.backlog.checking import CheckServices, TreeResults, spare_workspace
from cw_tui.engine.backlog.decisions import Decisions
from cw_tui.engine.backlog.known_results import KnownResults
from cw_tui.engine.backlog.lander import Lander, to_its_end
from cw_tui.engine.backlog.merge_queue import MergeQueue
from cw_tui.engine.backlog.opening import NightOpening
from cw_tui.engine.backlog.rebuilding import failure_in_words
from cw_tui.engine.backlog.scheduler import Scheduler
from cw_tui.engine.backlog.stored_backlog import StoredBacklog
from cw_tui.engine.backlog.task_rounds import TaskRounds, TaskServices
from cw_tui.engine.backlog.task_work import WorkKeeper
from cw_tui.engine.request import Request
from cw_tui.engine.round.judges.human import ReadLine
from cw_tui.engine.worker.worker import RunSignals, Worker
from cw_tui.store import runs


class BacklogRun:
    def __init__(
        self,
        stored: StoredBacklog,
        services: CheckServices,
        workers: Sequence[Worker],
        new_assignment: Callable[[AssignmentSpec], Assignment],
        budget: Budget,
        signals: RunSignals,
        watcher: Watcher,
        read_line: ReadLine | None,
    ) -> None:
        self.stored = stored
        self.loaded: LoadedSettings = services.loaded
        """The owner may change its limits."""
        self._services = services
        self._workers = workers
        self._shares = [worker.share for worker in workers]
        self._budget = budget
        self._signals = signals
        settings = services.loaded.settings.backlog
        record = stored.record
        record.branch = record.branch or settings.branch or default_branch(stored.path)
        self._branch = Branch(top_of(self._shares[0].home), record.branch, record.start)
        self._known = KnownResults()
        keeper = WorkKeeper(stored, services, self._branch.top)
        lander = Lander(stored, self._branch, MergeQueue(self._branch), self._known, keeper)
        self._task_services = TaskServices(services, lander, watcher, read_line)
        self._scheduler = Scheduler(stored, keeper, Assigner(stored, settings, new_assignment), workers)
        self.decisions = Decisions(stored, self._branch, self._known, services)
        self.warnings: list[str] = []
        self.ending = _stored_ending(stored)
        self._version_at_end = stored.version
        self._limited_version = -1
        self._checking_tip: asyncio.Task[str] | None = None
        self._checked_version = -1
        self._share_rounds()

    @property
    def is_busy(self) -> bool:
        """A task has ended, and is yet to be taken back."""
        return any(worker.assignment.ending for worker in self._scheduler.in_hand)

    @property
    def has_started(self) -> bool:
        """A workspace and an agent are known to work, or none is needed."""
        return not self._scheduler.in_hand or any(worker.has_connected for worker in self._workers)

    async def open(self, request: Request, *, is_new: bool) -> None:
        """Raises `Problem`."""
        if request.supervises:
            opening = NightOpening(self.stored, self._branch, self._known, self._services)
            self.warnings = await opening.open(request, is_new=is_new)
        for share in self._shares:
            has_spent_nothing = share.progress.round == 0
            share.update_overview(branch=self._branch.name, has_cost=share.overview.has_cost or has_spent_nothing)

    async def resume(self, *, supervises: bool) -> None:
        await self._scheduler.resume(supervises=supervises)

    def rounds_for(self, assignment: Assignment, display: ActivityDisplay) -> TaskRounds:
        task = next(task for worker, task in self._scheduler.in_hand.items() if worker.assignment is assignment)
        return TaskRounds(task, assignment, display, self._task_services)

    async def attend(self, *, supervises: bool) -> float | None:
        """Returns when to attend again at the latest."""
        scheduler = self._scheduler
        edit_settles_in = self.stored.follow_file() if supervises else None
        await scheduler.take_back_ended()
        self._share_rounds()
        self._follow_new_work(supervises=supervises)
        rest_ends_in = await scheduler.hand_out() if supervises else None
        scheduler.show_counts()
        if self.ending is None and not scheduler.can_move:
            await self._end_if_over(is_file_being_saved=edit_settles_in is not None)
        # Workers that rest have no task, and so nobody else looks at the clock for them.
        to_finish = [share.spending.seconds_to_finish for share in self._shares]
        return min(filter(None, [edit_settles_in, rest_ends_in, *to_finish]), default=None)

    def close(self) -> None:
        if self._checking_tip:
            self._checking_tip.cancel()

    def set_limits(self, loaded: LoadedSettings) -> None:
        self.loaded = loaded
        self._limited_version = -1
        self._share_rounds()

    def _share_rounds(self) -> None:
        """Unless the owner has set it, the night has as many rounds as its tasks."""
        if "max_rounds" in self.loaded.raw.get("guard", {}) or self._limited_version == self.stored.version:
            return
        self._limited_version = self.stored.version
        tasks = self.stored.tasks
        allowances = 0
        for task in tasks:
            first = tasks.first_of_group(task)
            is_of_this_run = task.state in OPEN or (first.attempt and first.attempt.run == self.stored.run)
            if is_of_this_run and not task.parts:
                allowances += 1 + len(first.answers) + len(first.approved)
        rounds = max(allowances * self.loaded.settings.backlog.max_rounds, self._budget.spent.rounds)
        if self._budget.limits.get(ROUNDS) != rounds:
            self._budget.set_limits(Limits(self._budget.limits | {ROUNDS: rounds}))

    def _follow_new_work(self, *, supervises: bool) -> None:
        """After the end, an answer or an edit opens the night again."""
        has_news = self.ending is not None and self._version_at_end != self.stored.version
        self._version_at_end = self.stored.version
        if has_news and supervises:
            for share in self._shares:
                if share.ending == self.ending:
                    share.continue_()
        elif has_news and self.ending:
            record = self.stored.record
            earlier = Outcome(self.ending.stop, record.cause, record.advice)
            red_tip = _failures_in_words(self._known.latest) if self._known.latest else ""
            self._restate(after_decisions(earlier, self.stored.tasks, red_tip))
        if any(share.is_supervised for share in self._shares):
            self.ending = None

    async def _end_if_over(self, *, is_file_being_saved: bool) -> None:
        tasks = self.stored.tasks
        endings = [share.ending for share in self._shares if share.ending]
        if len(endings) == len(self._shares):
            return self._end(outcome_of(tasks, gravest(endings)))
        is_supervised = any(share.is_supervised for share in self._shares)
        if not is_supervised or is_file_being_saved or self._branch.moving.locked():
            return None
        if tasks.ready():
            limits = [share.spending.limit_reached() for share in self._shares if share.is_supervised]
            return self._end(outcome_of(tasks, gravest([*filter(None, limits), *endings])))
        red_tip = self._what_fails_on_the_tip()
        if red_tip is not None:
            self._end(outcome_of(tasks, None, red_tip))
        return None

    def _what_fails_on_the_tip(self) -> str | None:
        """None while that is being found out, which must hold up no command."""
        if self._checking_tip is None or self._checked_version != self.stored.version:
            self.close()
            self._checked_version = self.stored.version
            self._checking_tip = asyncio.create_task(self._check_tip())
            self._checking_tip.add_done_callback(lambda _: self._signals.changed.set())
        if not self._checking_tip.done():
            return None
        checked = self._checking_tip
        self._checking_tip = None
        return checked.result()

    async def _check_tip(self) -> str:
        try:
            tip = await to_its_end(self._followed_tip())
            results = self._known.get(tip.tree)
            if results is None and is_all_settled(self.stored.tasks):
                with spare_workspace(self._services) as workspace:
                    await workspace.reset(tip)
                    results = await self._known.of(tip.tree, workspace)
        except (Problem, OSError) as problem:
            return f"The branch could not be verified. {problem}"
        return _failures_in_words(results) if results else ""

    async def _followed_tip(self) -> Commit:
        async with self._branch.moving:
            tip = await self._branch.tip()
            await self.stored.follow_branch(self._branch, tip)
            return tip

    def _restate(self, outcome: Outcome) -> None:
        with self.stored.store.transaction():
            for share in self._shares:
                if share.ending == self.ending:
                    share.continue_()
            self._end(outcome)

    def _end(self, outcome: Outcome) -> None:
        record = self.stored.record
        record.cause = self._services.secrets(outcome.cause)
        record.outcome = join_nonempty(" ", summary_of(self.stored.tasks, record.branch), record.cause)
        record.advice = outcome.advice
        self.ending = Ending(Scope.RUN, outcome.stop, record.outcome, record.advice)
        self._version_at_end = self.stored.version
        with self.stored.store.transaction():
            self.stored.save_record()
            for share in self._shares:
                if share.is_supervised:
                    share.end(self.ending)


def _stored_ending(stored: StoredBacklog) -> Ending | None:
    run = runs.get_run(stored.store, stored.run)
    # An engine that was killed while it waited for replies has left the night's outcome, but no stop reason.
    stop = Stop.NEEDS_HUMAN if run["waiting_until"] else run["stop_reason"]
    return Ending(Scope.RUN, Stop(stop), stored.record.outcome, stored.record.advice) if stop else None


def _failures_in_words(results: TreeResults) -> str:
    sentences = [f"On the branch, {failure_in_words(check)}." for check in results.checks if not check.passed]
    if results.failing:
        tests = named(results.failing)
        sentences.append(f"These tests still fail, and are not in evidence.known_failures: {tests}.")
    return " ".join(sentences)
