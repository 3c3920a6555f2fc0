"""Counting the rounds in a row that brought no progress, and deciding by them whether a verdict ends the assignment."""

from __future__ import annotations

from adapters.agents.contract import Observation
from cw_tui.config.settings import GuardSettings
from cw_tui.core.endings import DENIALS_IN_A_ROW, Streaks
from cw_tui.core.judging.poke import STUCK_AFTER
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.engine.assignment.assignment import AssignmentKind
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.round.round import Findings


def count_round(progress: Progress, findings: Findings, verdict: Verdict, observation: Observation) -> None:
    _count_blocked_round(progress, findings, verdict)
    if progress.unjudged:
        progress.denied_rounds = progress.denied_rounds + 1 if observation.denied else 0
    progress.trail = findings.trail
    progress.unjudged = False


def streaks_of(progress: Progress, guard: GuardSettings, kind: AssignmentKind) -> Streaks:
    return Streaks(
        stalled=progress.trail.stalled_rounds,
        max_stalled=STUCK_AFTER if kind == "poke" else guard.max_stall_rounds,
        blocked=progress.blocked_rounds,
        max_blocked=1 if kind == "task" else guard.max_blocked_rounds,
        denied=progress.denied_rounds,
        max_denied=min(DENIALS_IN_A_ROW, guard.max_stall_rounds),
    )


def reset_streaks(progress: Progress) -> None:
    progress.trail.stalled_rounds = 0
    progress.blocked_rounds = 0
    progress.denied_rounds = 0
    progress.fruitless_failures = 0


def _count_blocked_round(progress: Progress, findings: Findings, verdict: Verdict) -> None:
    """A new tick starts the count again."""
    plan = findings.facts.plan
    has_new_tick = plan.ticked > progress.most_ticked and progress.unjudged
    progress.most_ticked = max(progress.most_ticked, plan.ticked)
    if has_new_tick:
        progress.blocked_rounds = 0
    other_tasks_can_move = has_new_tick and len(plan.open_tasks) > 1
    is_counted_already = not progress.unjudged and progress.blocked_rounds > 0
    if verdict.status is VerdictStatus.BLOCKED and not other_tasks_can_move and not is_counted_already:
        progress.blocked_rounds += 1
