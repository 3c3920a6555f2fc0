"""What continues an assignment that has ended, while the engine is still there: a new whip, or a change of its plan."""

from __future__ import annotations

from collections.abc import Sequence

from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.plan.new_tasks import NewTasks
from cw_tui.engine.worker.worker import Worker


class Continuing:
    def __init__(self, workers: Sequence[Worker]) -> None:
        self._workers = workers
        self._new_tasks = {assignment: NewTasks(assignment) for worker in workers for assignment in worker.assignments}
        self._edited_since_done: set[Assignment] = set()

    @property
    def plans(self) -> list[NewTasks]:
        return list(self._new_tasks.values())

    def note_plan_edit(self, assignment: Assignment) -> None:
        if assignment.state == "done":
            self._edited_since_done.add(assignment)

    def attend(self, *, has_run_ended: bool) -> None:
        for worker in self._workers:
            if _has_new_whip(worker):
                worker.continue_(worker.assignment)
            for assignment in worker.assignments:
                if assignment.state == "done" and self._has_more_to_do(assignment, has_run_ended=has_run_ended):
                    worker.continue_(assignment)
        self._edited_since_done.clear()

    def _has_more_to_do(self, assignment: Assignment, *, has_run_ended: bool) -> bool:
        stays_after_done = not assignment.settings.runtime.exit_on_done
        if stays_after_done and assignment in self._edited_since_done:
            return True
        return (stays_after_done or not has_run_ended) and self._new_tasks[assignment].have_appeared()


def _has_new_whip(worker: Worker) -> bool:
    if worker.is_supervising or worker.assignment.ending is None:
        return False
    return worker.newest_whip() > worker.newest_whip_at_end and not worker.assignment.spending.limit_reached()
