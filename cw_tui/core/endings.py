"""How an assignment ends, and whom that concerns."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from adapters.agents.contract import Observation, State
from cw_tui.core.judging.rules import ACCEPT
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.core.stops import Stop
from cw_tui.core.units import counted

DENIALS_IN_A_ROW = 2


class Scope(StrEnum):
    ASSIGNMENT = "assignment"
    """Such as a stall. The worker can take another assignment."""
    WORKER = "worker"
    """Such as a failed login. Other workers are not affected."""
    RUN = "run"
    """Such as a spent budget."""


class Ending(NamedTuple):
    scope: Scope
    stop: Stop
    detail: str
    advice: str = ""
    """In place of the stop's general advice."""


class Ended(Exception):
    def __init__(self, scope: Scope, stop: Stop, detail: str, advice: str = "") -> None:
        super().__init__(detail)
        self.ending = Ending(scope, stop, detail, advice)


@dataclass(frozen=True)
class Streaks:
    """Rounds in a row without progress, and how many of them are allowed."""

    stalled: int
    max_stalled: int
    blocked: int
    max_blocked: int
    denied: int
    max_denied: int


def ending_after(verdict: Verdict, observation: Observation, streaks: Streaks, *, has_questions: bool) -> Ending | None:
    """None if the agent gets another whip."""
    if verdict.status is VerdictStatus.DONE:
        return Ending(Scope.ASSIGNMENT, Stop.DONE, verdict.reason)
    if verdict.status is VerdictStatus.NEEDS_HUMAN:
        return Ending(Scope.ASSIGNMENT, Stop.NEEDS_HUMAN, verdict.reason, verdict.advice)
    if _stays_blocked(verdict, streaks):
        return Ending(Scope.ASSIGNMENT, Stop.BLOCKED, verdict.reason)
    if _keeps_being_refused(observation, streaks):
        detail = f"The agent keeps being refused permissions. {observation.denied}"
        return Ending(Scope.WORKER, Stop.NEEDS_HUMAN, detail)
    if streaks.stalled < streaks.max_stalled:
        return None
    detail = f"Nothing changed in {counted(streaks.stalled, 'round')}. {_cause_of_stall(verdict, observation)}"
    if has_questions:  # nothing else can move, so the question that waited is due
        return Ending(Scope.ASSIGNMENT, Stop.NEEDS_HUMAN, detail, ACCEPT)
    return Ending(Scope.ASSIGNMENT, Stop.STALLED, detail)


def _stays_blocked(verdict: Verdict, streaks: Streaks) -> bool:
    if verdict.status is not VerdictStatus.BLOCKED:
        return False
    return verdict.judge == "human" or streaks.blocked >= streaks.max_blocked


def _keeps_being_refused(observation: Observation, streaks: Streaks) -> bool:
    fruitless_rounds = min(streaks.stalled, streaks.denied)
    return bool(observation.denied) and fruitless_rounds >= streaks.max_denied


def _cause_of_stall(verdict: Verdict, observation: Observation) -> str:
    if observation.state is State.ERROR:
        return f"The last turn failed: {observation.detail}"
    return verdict.reason
