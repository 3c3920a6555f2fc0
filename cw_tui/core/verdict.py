"""A round's facts, the verdict on them, and the one place that says what done requires."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from cw_tui.core.evidence import CheckResult, Proof
from cw_tui.core.markers import Declaration
from cw_tui.core.plan import Plan

WEAKENED_CHECK = "the check"
SELF_CHECK = "self-check"


class Status(StrEnum):
    DONE = "done"
    CONTINUE = "continue"
    BLOCKED = "blocked"
    NEEDS_HUMAN = "needs-human"


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    confidence: float
    instruction: str = ""
    output: str = ""
    """The lines of a failing command that the instruction refers to."""
    judge: str = "rule"
    asks: tuple[str, ...] = ()
    """What the instruction asks for that is asked only once: a weakening to be restored, or `SELF_CHECK`."""
    advice: str = ""

    @property
    def next_prompt(self) -> str | None:
        return "\n".join(filter(None, [self.instruction, self.output])) or None


@dataclass(frozen=True)
class Facts:
    plan: Plan
    checks: tuple[CheckResult, ...] = ()
    declared: Declaration | None = None
    weakened_plan: tuple[str, ...] = ()
    weakened_settings: tuple[str, ...] = ()
    proof: Proof = field(default_factory=Proof)
    notes: tuple[str, ...] = ()
    moving: tuple[str, ...] = ()
    """Files that kept changing during the verify run, so that its result is about no one tree."""
    changed_files: int = 0
    """Since the run began, without the plan and what the checks write."""
    green_at_start: bool = False
    checklist_is_new: bool = False
    """The plan had no task when the run began, so the ticks may be the agent's own invention."""
    broke_in: Mapping[str, int] = field(default_factory=dict)
    """For a command that was green and fails now, the round in which it turned."""
    asked: Collection[str] = ()
    self_checks: int = 0
    stalled_rounds: int = 0
    from_sentence: bool = False
    """cw wrote the plan from the owner's one sentence."""

    @property
    def failing(self) -> list[CheckResult]:
        return [check for check in self.checks if not check.passed]

    @property
    def weakened(self) -> tuple[str, ...]:
        return (*self.weakened_settings, *self.weakened_plan, *self.proof.shortcuts)

    @property
    def questions(self) -> tuple[str, ...]:
        """All that only the owner can approve."""
        return (*self.weakened, self.proof.fault) if self.proof.fault else self.weakened

    @property
    def untouched(self) -> bool:
        """Green proves nothing here: it was green before any work."""
        has_checklist = self.plan.tasks and not self.checklist_is_new
        return bool(self.checks) and self.green_at_start and not has_checklist and not self.changed_files

    @property
    def allow_done(self) -> bool:
        obstacles = (self.failing, self.plan.open_tasks, self.weakened, self.proof.fault, self.moving, self.untouched)
        return not any(obstacles) and not any(check.cached for check in self.checks)


def within_evidence(other: Verdict, rule: Verdict, facts: Facts, *, needs_no_command: bool) -> Verdict:
    """Another judge's verdict, as far as the evidence lets it stand."""
    if facts.weakened or facts.proof.fault:
        return other if other.judge == "human" and other.status is not Status.DONE else rule
    if other.status is Status.DONE and not (facts.allow_done and (facts.checks or needs_no_command)):
        return replace(rule, reason=f"{rule.reason} The {other.judge} judge's done does not outrank that.")
    if other.status is Status.CONTINUE:
        return replace(other, instruction=other.instruction or rule.instruction, output=rule.output, asks=rule.asks)
    return other
