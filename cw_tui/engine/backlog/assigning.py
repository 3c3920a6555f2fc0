"""Making a task the assignment of one worker."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from cw_tui.config.settings import AgentEntry, BacklogSettings
from cw_tui.core.backlog.task import Attempt, Task
from cw_tui.core.guards import Limits, Spent
from cw_tui.core.states.dispatch import WITHDRAWN
from cw_tui.core.units import shortened
from cw_tui.engine.assignment.assignment import Assignment, AssignmentSpec
from cw_tui.engine.assignment.reserve import ReserveState
from cw_tui.engine.backlog.stored_backlog import StoredBacklog
from cw_tui.engine.round.streaks import reset_streaks
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import assignments, ledger


@dataclass(frozen=True)
class Assigner:
    stored: StoredBacklog
    settings: BacklogSettings
    new_assignment: Callable[[AssignmentSpec], Assignment]

    def usual_worker(self, task: Task) -> str | None:
        """The one that has its conversation, which is tied to that worker's workspace."""
        earlier = self._earlier_attempt(task)
        return earlier.worker if earlier else None

    def hand_out(self, task: Task, worker: Worker) -> Assignment:
        store = self.stored.store
        earlier = self._earlier_attempt(task)
        changes_worker = earlier is not None and earlier.worker != worker.name
        with store.transaction(durable=False):  # the first booking flushes it
            attempt = self._attempt_for(task, worker.name)
            assignment = self.resume(task, worker)
            if changes_worker:
                forget_conversation(assignment)
            elif earlier and earlier is not attempt:
                assignment.conversation.update(assignments.load(store, earlier.run, earlier.key, "conversation") or {})
            self._start_limits(attempt, assignment)
            assignment.progress.briefed = False
            assignment.continue_()
            self.stored.tasks.advance(task, "take")
            self.stored.save()
        return assignment

    def resume(self, task: Task, worker: Worker) -> Assignment:
        """As an earlier engine left it."""
        assert task.attempt
        share = worker.share
        group = self.stored.tasks.group_of(task)
        size = len(group)
        limits = Limits({limit: most * size for limit, most in Limits.from_settings(dict(self.settings)).items()})
        settings = settings_for_tasks(group, share.settings)
        assignment = self.new_assignment(AssignmentSpec(task.attempt.key, "task", settings, limits))
        assignment.spending.of_worker = share.spending
        assignment.spending.counted_from = task.attempt.counted_from or Spent()
        assignment.update_overview(
            title=shortened(f"{task.id}: {task.title}", 200),
            task=shortened(task.title, 200),
            task_id=task.id,
            tasks=share.overview.tasks,
        )
        return assignment

    def _earlier_attempt(self, task: Task) -> Attempt | None:
        followed = self.stored.tasks.get(task.follows or "")
        return task.attempt or (followed.attempt if followed else None)

    def _attempt_for(self, task: Task, worker: str) -> Attempt:
        """One that has landed before, or is from another run, passes on only its work."""
        old = task.attempt
        if old is None or old.run != self.stored.run or old.has_landed:
            name = re.sub(r"[^A-Za-z0-9]+", "-", task.id)[:30].strip("-")
            task.attempt = Attempt(f"task-{name}-{os.urandom(3).hex()}", self.stored.run, worker)
            if old:
                task.attempt.base = old.base
                task.attempt.commit = old.commit
                task.attempt.size = old.size
        assert task.attempt
        task.attempt.worker = worker
        task.attempt.awaits_verdict = False
        task.attempt.has_only_failed = False
        return task.attempt

    def _start_limits(self, attempt: Attempt, assignment: Assignment) -> None:
        """The run's clock has gone on without this task, so its own time starts again."""
        total = assignment.spending.total
        if attempt.counted_from is None:
            counted_from = total
            reset_streaks(assignment.progress)
            assignment.progress.trail.self_checks = 0
        else:
            counted_from = attempt.counted_from._replace(seconds=total.seconds)
        attempt.counted_from = counted_from
        assignment.spending.counted_from = counted_from


def settings_for_tasks(group: list[Task], of_worker: AgentEntry) -> AgentEntry:
    """An agent is allowed to run the verify commands, so the tasks' own are among them."""
    commands = [*of_worker.evidence.verify, *(task.command for task in group if task.command)]
    evidence = of_worker.evidence.model_copy(update={"verify": list(dict.fromkeys(commands))})
    return of_worker.model_copy(update={"session": "new", "join": False, "worktree": False, "evidence": evidence})


def forget_conversation(assignment: Assignment) -> None:
    progress = assignment.progress
    unsent = ledger.open_dispatch(assignment.store, assignment.key)
    if unsent:
        ledger.advance(assignment.store, unsent["id"], "abandon", WITHDRAWN)
    assignment.conversation.clear()
    progress.dispatch = None
    progress.meters = None
    progress.hold = None
    progress.unjudged = False
    progress.hand_over = False
    progress.reserve = ReserveState(stalled=progress.reserve.stalled, changes=progress.reserve.changes)
