"""Passing hooks' and MCP tools' calls to their workers, and letting go of callers for whom no whip is coming."""

from __future__ import annotations

import time
from collections.abc import Sequence

from adapters.agents.contract import Call
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import calls
from cw_tui.store.database import Store

CLAIM_SECONDS = 3.0


class HookCalls:
    def __init__(self, store: Store, workers: Sequence[Worker]) -> None:
        self._store = store
        self._workers = workers
        self._newest = calls.newest_id(store)
        self._unclaimed_since: dict[int, float] = {}

    def attend(self) -> float | None:
        """Returns when to attend again, if that is needed before anything else happens."""
        self._wake_on_new_call()
        unclaimed_since = {}
        for call, claimed_by in calls.unanswered(self._store):
            worker = self._worker_for(call, claimed_by)
            if worker:
                calls.claim(self._store, call.id, worker.name)
                waits_in_vain = not _has_whip_coming(worker)
            else:
                unclaimed_since[call.id] = self._unclaimed_since.get(call.id, time.monotonic())
                waits_in_vain = self._is_nobodys(unclaimed_since[call.id])
            if waits_in_vain or not call.waiting:
                calls.close(self._store, call.id, None)
        self._unclaimed_since = unclaimed_since
        return CLAIM_SECONDS / 2 if unclaimed_since else None

    def release_all(self) -> None:
        for call, _ in calls.unanswered(self._store):
            calls.close(self._store, call.id, None)

    def _wake_on_new_call(self) -> None:
        newest = calls.newest_id(self._store)
        if newest != self._newest:
            self._newest = newest
            for worker in self._workers:
                worker.wake()

    def _worker_for(self, call: Call, claimed_by: str | None) -> Worker | None:
        if claimed_by:
            return next((worker for worker in self._workers if worker.name == claimed_by), None)
        if not call.session:
            return None
        return next(
            (worker for worker in self._workers if worker.assignment.conversation.session == call.session), None
        )

    def _is_nobodys(self, unclaimed_since: float) -> bool:
        is_old = time.monotonic() - unclaimed_since > CLAIM_SECONDS
        return is_old and not any(map(_may_yet_bind, self._workers))


def _has_whip_coming(worker: Worker) -> bool:
    has_fallback_on_duty = bool(worker.assignment.overview.fallback)
    if worker.pause.is_on or has_fallback_on_duty:
        return False
    if worker.is_supervising:
        activity = worker.card.activity
        return activity.uses_time or activity.state == "awaiting-decision"
    steps = worker.held.steps
    has_unsent = steps.open is not None and steps.open["status"] == "pending"
    return has_unsent or steps.first_queued("mention") is not None


def _may_yet_bind(worker: Worker) -> bool:
    is_before_first_whip = worker.card.activity.state in ("starting", "verifying")
    return worker.is_supervising and is_before_first_whip and not worker.assignment.overview.session
