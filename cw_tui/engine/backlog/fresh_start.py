"""A task that stalls gets one fresh conversation before it is parked."""

from __future__ import annotations

from cw_tui.core import hand_over
from cw_tui.core.endings import Ending
from cw_tui.core.masking.mask import Mask
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.missed import missed_since
from cw_tui.engine.backlog.assigning import forget_conversation


def is_due(assignment: Assignment, ending: Ending) -> bool:
    """The task's own limits hold for both conversations together."""
    spending = assignment.spending
    is_within_limits = spending.limits.reached(spending.spent) is None
    return ending.stop is Stop.STALLED and not _has_had_one(assignment) and is_within_limits


def start_afresh(assignment: Assignment, ending: Ending, mask: Mask, *, has_only_failed: bool) -> None:
    progress = assignment.progress
    if has_only_failed:  # it has waited through all its retries once already
        progress.fruitless_failures = assignment.settings.guard.max_retries
    progress.reserve.stalled = progress.reserve.on_duty
    forget_conversation(assignment)
    progress.stall_note = hand_over.after_stall(progress.round, ending.detail, missed_since(0, assignment, mask))
    progress.reserve.record_change(progress.round, "the task has stalled, and gets a fresh conversation.")
    progress.trail.self_checks = 0
    assignment.save()


def with_both_tries(ending: Ending, assignment: Assignment) -> Ending:
    if ending.stop in (Stop.STALLED, Stop.MAX_ROUNDS) and _has_had_one(assignment):
        return ending._replace(detail=f"{ending.detail} It has had a fresh conversation already.")
    return ending


def _has_had_one(assignment: Assignment) -> bool:
    return assignment.progress.reserve.stalled is not None
