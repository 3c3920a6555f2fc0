"""Handing the ready tasks to the free workers, and taking each back when its assignment has ended."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from adapters.agents.contract import State
from adapters.errors import Problem
from adapters.process.ending import end_family
from cw_tui.core.backlog.answers import with_whole_reason
from cw_tui.core.backlog.outcome import counts_of, question_for
from cw_tui.core.backlog.task import Task
from cw_tui.core.endings import Ending, Scope
from cw_tui.core.states.dispatch import DispatchError
from cw_tui.core.states.task import HAS_LANDED, IN_HAND
from cw_tui.core.stops import Stop
from cw_tui.core.units import shortened
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.backlog import fresh_start
from cw_tui.engine.backlog.assigning import Assigner, forget_conversation
from cw_tui.engine.backlog.failing_workers import FailingWorkers
from cw_tui.engine.backlog.stored_backlog import StoredBacklog
from cw_tui.engine.backlog.task_work import WorkKeeper
from cw_tui.engine.ownership import worker_mark
from cw_tui.engine.worker.waits import STOPPED_BY_PAUSE
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import ledger

_WITHDRAWN = Ending(Scope.WORKER, Stop.STOPPED, "The task was withdrawn.")
_TAKEN_OVER = Ending(Scope.WORKER, Stop.STOPPED, "Its agent has reached a usage limit.")
_TASK_HAS_ENDED = DispatchError("failed", "Its task has ended.")
_SHOWN_WHEN_IDLE = ("adapter", "fallback", "channel", "has_cost", "has_tokens", "last_whip", "gist", "verify")
_UNKNOWN_LIMIT_SECONDS = 600


class Scheduler:
    def __init__(
        self, stored: StoredBacklog, keeper: WorkKeeper, assigner: Assigner, workers: Sequence[Worker]
    ) -> None:
        self._stored = stored
        self._tasks = stored.tasks
        self._keeper = keeper
        self._assigner = assigner
        self._workers = workers
        self.in_hand: dict[Worker, Task] = {}
        self._resting_until: dict[str, float] = {}
        self._failing = FailingWorkers()
        self._counted_version = -1

    async def resume(self, *, supervises: bool) -> None:
        """Gives each worker the task that it had when the last engine was killed."""
        by_name = {worker.name: worker for worker in self._workers}
        for task in self._tasks:
            attempt = task.attempt
            if attempt is None or task.joined_to:
                continue
            worker = by_name.get(attempt.worker)
            has_a_turn = not attempt.has_landed and ledger.open_dispatch(self._stored.store, attempt.key)
            if worker and worker not in self.in_hand and (task.state in IN_HAND or has_a_turn):
                await self._resume(task, worker, supervises=supervises)
            elif task.state in IN_HAND:
                self._tasks.advance(task, "release")
        self._stored.save()

    async def take_back_ended(self) -> None:
        for worker, task in list(self.in_hand.items()):
            assignment = worker.assignment
            if task.state not in IN_HAND and task.state not in HAS_LANDED:
                worker.withdraw(_WITHDRAWN)
            if assignment.ending and worker.state == "free":
                await self._take_back(worker, task, assignment, assignment.ending)
            else:
                self._note_spending(task, assignment)
        self._stored.save()

    async def hand_out(self) -> float | None:
        """Returns when to call it again at the latest."""
        self._stop_paused_workers()
        free = [worker for worker in self._workers if self._is_free(worker)]
        ready = self._tasks.ready() if free else []
        for worker in free:
            task = await self._next_for(worker, ready)
            if task and task.state == "ready" and self._is_free(worker):
                ready.remove(task)
                await self._give(task, worker)
        self._relieve_limited_worker()
        rests = [until - time.time() for until in self._resting_until.values()]
        return min((seconds for seconds in rests if seconds > 0), default=None)

    @property
    def can_move(self) -> bool:
        """Whether a task is in hand, or a worker will yet take one."""
        if self.in_hand:
            return True
        ready = self._tasks.ready()
        workers = filter(_takes_tasks, self._workers)
        return any(self._can_afford(worker, task) for worker in workers for task in ready)

    def show_counts(self) -> None:
        if self._counted_version == self._stored.version:
            return
        self._counted_version = self._stored.version
        counts = counts_of(self._tasks)
        for worker in self._workers:
            for assignment in worker.assignments:
                assignment.update_overview(tasks=counts)

    async def _resume(self, task: Task, worker: Worker, *, supervises: bool) -> None:
        assignment = self._assigner.resume(task, worker)
        self.in_hand[worker] = task
        await worker.pick_up(assignment)
        if not supervises or assignment.ending:
            return
        if _takes_tasks(worker):
            assignment.continue_()
        else:
            worker.withdraw(_WITHDRAWN)

    def _stop_paused_workers(self) -> None:
        """One with a task stops at its next whip."""
        for worker in filter(_takes_tasks, self._workers):
            if worker.pause.ends_run and worker.pause.is_on and worker not in self.in_hand:
                worker.share.end(STOPPED_BY_PAUSE)

    def _is_free(self, worker: Worker) -> bool:
        return worker not in self.in_hand and worker.state == "free" and self._is_available(worker)

    def _is_available(self, worker: Worker) -> bool:
        is_resting = self._resting_until.get(worker.name, 0) > time.time()
        return _takes_tasks(worker) and not is_resting and not worker.pause.is_on

    def _can_afford(self, worker: Worker, task: Task) -> bool:
        needs_no_whip = task.attempt is not None and task.attempt.needs_no_whip
        return needs_no_whip or worker.share.spending.limit_reached() is None

    async def _next_for(self, worker: Worker, ready: list[Task]) -> Task | None:
        """Its own first. Another worker's only if that one cannot go on."""
        being_stopped = set(self.in_hand.values())
        tasks = [task for task in ready if task not in being_stopped and self._can_afford(worker, task)]
        usual = {task: self._assigner.usual_worker(task) for task in tasks}
        for task in tasks:
            if usual[task] == worker.name:
                return task
        able = {other.name for other in self._workers if self._can_go_on(other)}
        for task in tasks:
            if usual[task] not in able and await self._save_work(task):
                return task
        return None

    def _can_go_on(self, worker: Worker) -> bool:
        is_limited = worker.card.activity.state == State.LIMITED
        return self._is_available(worker) and not is_limited and not worker.share.spending.limit_reached()

    async def _give(self, task: Task, worker: Worker) -> None:
        assignment = self._assigner.hand_out(task, worker)
        self.in_hand[worker] = task
        assignment.journal.note("task", f"Task {task.id} begins: {task.title}", task=task.id, state="working")
        await worker.pick_up(assignment)

    def _relieve_limited_worker(self) -> None:
        """Only for a worker that would otherwise stand idle, since the conversation is lost."""
        if not any(self._is_free(worker) and self._can_go_on(worker) for worker in self._workers):
            return
        for worker in self.in_hand:
            activity = worker.card.activity
            if activity.state == State.LIMITED and worker.state == "supervising":
                self._resting_until[worker.name] = activity.until or time.time() + _UNKNOWN_LIMIT_SECONDS
                worker.withdraw(_TAKEN_OVER)
                return

    async def _take_back(self, worker: Worker, task: Task, assignment: Assignment, ending: Ending) -> None:
        share = worker.share
        # A server that it has left would answer the next task's tests, or write into its workspace.
        await asyncio.to_thread(end_family, None, worker_mark(self._stored.store.project, worker.name))
        await self._save_work(task)
        self._note_spending(task, assignment)
        ending = self._unless_worker_is_broken(worker, task, ending)
        is_workers_failure = ending.stop is Stop.ERROR
        if is_workers_failure and share.ending is None:
            share.end(ending._replace(scope=Scope.WORKER))
            share.journal.note("error", ending.detail, reason=ending.stop)
        is_own_failure = ending.scope is Scope.ASSIGNMENT and ending.stop.needs_owner and not is_workers_failure
        starts_afresh = task.state in IN_HAND and fresh_start.is_due(assignment, ending)
        if starts_afresh:
            self._start_afresh(task, assignment, ending)
        elif task.state in IN_HAND and is_own_failure:
            self._park(task, assignment, fresh_start.with_both_tries(ending, assignment))
        elif task.state in IN_HAND and task.attempt:
            task.attempt.awaits_verdict = task.state == "landing"
            self._tasks.advance(task, "release")
        self._stored.save()
        if not starts_afresh:
            self._tell_of_end(task, assignment)
        if task.state != "ready":
            self._withdraw_whips(assignment)
        share.update_overview(**{name: getattr(assignment.overview, name) for name in _SHOWN_WHEN_IDLE})
        del self.in_hand[worker]
        await worker.put_down()

    def _unless_worker_is_broken(self, worker: Worker, task: Task, ending: Ending) -> Ending:
        if ending.scope is not Scope.ASSIGNMENT:
            return ending
        has_colleagues = any(other is not worker and self._can_go_on(other) for other in self._workers)
        wronged = self._failing.wronged_tasks(worker.name, task, has_colleagues=has_colleagues)
        for each in wronged:
            if each.state == "parked":
                self._tasks.advance(each, "reopen")
            if each.attempt:
                each.attempt.counted_from = None
        if wronged:
            return Ending(Scope.WORKER, Stop.ERROR, f"Its agent keeps failing. {ending.detail}")
        return ending

    def _start_afresh(self, task: Task, assignment: Assignment, ending: Ending) -> None:
        assert task.attempt
        summary = f"Task {task.id} has stalled, and gets a fresh conversation. {ending.detail}"
        mask = self._keeper.workspace_of(assignment.worker).mask
        with self._stored.store.transaction():
            fresh_start.start_afresh(assignment, ending, mask, has_only_failed=task.attempt.has_only_failed)
            self._tasks.advance(task, "release")
            self._stored.save()
            assignment.journal.note("task", summary, task=task.id, state=task.state, commit=None)

    def _park(self, task: Task, assignment: Assignment, ending: Ending) -> None:
        assert task.attempt
        question = question_for(ending, task.attempt, has_doubts=bool(assignment.overview.questions))
        self._tasks.park(task, question)
        if ending.stop is Stop.AGENT_GONE:  # or an answer would go to the conversation that is gone
            forget_conversation(assignment)
            assignment.save()
        asked = with_whole_reason(question.cause, question.answer)
        assignment.journal.notify_during_run("has a question", f"Task {task.id}, {task.title}\n{asked}")

    def _tell_of_end(self, task: Task, assignment: Assignment) -> None:
        title = shortened(task.title, 100)
        if task.state in HAS_LANDED and task.landing:
            review = ", for your review" if task.awaits_review else ""
            ids = [other.id for other in self._tasks.sharing_commit_with(task)]
            subject = f"Task {task.id} has" if len(ids) == 1 else f"Tasks {', '.join(ids)} have"
            summary = f"{subject} landed ({task.landing.evidence}){review}: {title}"
        elif task.question:
            summary = f"Task {task.id} is parked: {task.question.cause}"
        else:
            summary = f"Task {task.id} is put down, and its work is kept: {title}"
        assignment.journal.note("task", summary, task=task.id, state=task.state, commit=task.commit)

    def _withdraw_whips(self, assignment: Assignment) -> None:
        """What the owner wrote for one task must not go to the next."""
        for entry in ledger.queued(assignment.store, assignment.worker):
            if entry["kind"] == "owner":
                ledger.withdraw(assignment.store, entry["id"], _TASK_HAS_ENDED)
                assignment.journal.note("warning", "Your whip came after its task had ended. Use `cw answer`.")

    async def _save_work(self, task: Task) -> bool:
        try:
            await self._keeper.take_back(task)
        except (Problem, OSError) as problem:
            self._stored.journal.record(None, "warning", f"The work of task {task.id} was not saved. {problem}")
            return False
        return True

    def _note_spending(self, task: Task, assignment: Assignment) -> None:
        attempt = task.attempt
        spent = (assignment.progress.round, assignment.known_cost)
        if attempt and (attempt.rounds, attempt.cost_usd) != spent:
            attempt.rounds, attempt.cost_usd = spent
            self._tasks.changed.add(task)


def _takes_tasks(worker: Worker) -> bool:
    return worker.share.is_supervised
