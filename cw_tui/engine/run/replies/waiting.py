"""The wait for an answer, once only questions are left. The run has not ended yet, and uses no working time."""

from __future__ import annotations

import time

from cw_tui.core.endings import Scope
from cw_tui.core.guards import LIMITS, ROUNDS
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted
from cw_tui.engine.run.opening import Opening
from cw_tui.engine.run.replies.questions import OpenQuestion
from cw_tui.engine.run.team import Team
from cw_tui.engine.worker.worker import Worker
from cw_tui.store import runs
from cw_tui.store.database import Store


class ReplyWait:
    def __init__(self, store: Store, opening: Opening, team: Team) -> None:
        self._store = store
        self._run = opening.run
        self._settings = opening.loaded.settings
        self._team = team
        self.until: float | None = None

    def attend(self, questions: list[OpenQuestion]) -> None:
        """Call it while the run would otherwise end."""
        answerable = [question for question in questions if self._can_go_on_after(question)]
        if self.until is None:
            self._begin(answerable)
            return
        may_have_answer = self._team.signals.changed.is_set()  # the workers have yet to hear of it
        if time.time() >= self.until:
            self._team.journal.record(None, "wait", "No answer came in time.")
            self.end()
        elif not (answerable or may_have_answer):
            self.end()

    def end(self) -> None:
        if self.until is not None:
            self._set(None)

    def _begin(self, questions: list[OpenQuestion]) -> None:
        until = time.time() + self._settings.notify.wait_for_replies
        until = min(until, self._team.budget.finish_at(self._settings.guard.finish_by) or until)
        if not questions or until <= time.time():
            return
        self._set(until)
        clock_time = time.strftime("%H:%M", time.localtime(until))
        summary = (
            f"Waiting until {clock_time} for your answer to {counted(len(questions), 'question')}, "
            "on the reply topic or with `cw answer`. `cw stop` ends the wait."
        )
        self._team.journal.record(None, "wait", summary, until=until)

    def _set(self, until: float | None) -> None:
        self.until = until
        runs.update_run(self._store, self._run, waiting_until=until)

    def _can_go_on_after(self, question: OpenQuestion) -> bool:
        return bool(question.text_effect) and any(map(self._can_work, self._workers_for(question)))

    def _workers_for(self, question: OpenQuestion) -> list[Worker]:
        team = self._team
        if team.backlog is None:
            return [worker for worker in team.workers if worker.name == question.item.id]
        # One that has failed has an ending of its own, and no answer brings it back.
        return [worker for worker in team.workers if worker.share.ending == team.backlog.ending]

    def _can_work(self, worker: Worker) -> bool:
        backlog = self._team.backlog
        ending = worker.share.ending
        if ending is None or ending.scope is Scope.WORKER:  # such as a failed login
            return False
        has_asked = ending.stop in (Stop.NEEDS_HUMAN, Stop.BLOCKED, Stop.STALLED)
        answer_adds_rounds = backlog is not None and "max_rounds" not in backlog.loaded.raw.get("guard", {})
        limits = [limit for limit in LIMITS if not (limit is ROUNDS and answer_adds_rounds)]
        is_spent = any(map(worker.share.spending.is_reached, limits))
        is_told_to_exit = worker.pause.ends_run and worker.pause.is_on
        return has_asked and not is_spent and not is_told_to_exit
