"""A round's facts, the verdict on them, and the one place that says what done requires."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from cw_tui.core.judging.doubts import Proof
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.markers import Declaration
from cw_tui.core.plan.plan import Plan
from cw_tui.core.units import join_nonempty

SELF_CHECK = "self-check"
# Runs store this sentence to remember that the agent was asked, so rewording it would ask again.
ONLY_CLAIMED = "The agent says that the work is done, but it has changed no file that counts as work"


class VerdictStatus(StrEnum):
    DONE = "done"
    CONTINUE = "continue"
    BLOCKED = "blocked"
    NEEDS_HUMAN = "needs-human"


@dataclass(frozen=True)
class Verdict:
    status: VerdictStatus
    reason: str
    confidence: float
    instruction: str = ""
    output: str = ""
    """The lines of a failing command that the instruction refers to."""
    judge: str = "rule"
    asks: tuple[str, ...] = ()
    """The requests in the instruction that are made only once: those of a doubt, `ONLY_CLAIMED` and `SELF_CHECK`."""
    advice: str = ""

    @property
    def next_prompt(self) -> str | None:
        return join_nonempty("\n", self.instruction, self.output) or None


@dataclass(frozen=True)
class Facts:
    plan: Plan
    checks: tuple[CheckResult, ...] = ()
    declared: Declaration | None = None
    weakened_plan: tuple[str, ...] = ()
    weakened_settings: tuple[str, ...] = ()
    proof: Proof = field(default_factory=Proof)
    grade: Grade | None = None
    """Of the whole run. None while a check fails."""
    proofs: Sequence[str] = ()
    """The tests and commands that fail without the change."""
    least_grade: Grade = Grade.CHECKED
    """What done requires. It is `CLAIMED` where the owner takes the agent's word."""
    needs_no_work: bool = False
    """The plan was finished at the start, or the owner has said that it is."""
    notes: tuple[str, ...] = ()
    moving: tuple[str, ...] = ()
    """Files that kept changing during the verify run, so that its result applies to no single tree."""
    unfinished_in_git: str = ""
    """Describes a merge or rebase that must be finished before anything can be committed."""
    changed_files: int = 0
    """Since the run began, without the plan, the agent's logs and what the checks write."""
    checklist_is_new: bool = False
    """The plan had no task when the run began, so the ticks may be the agent's own invention."""
    broke_in: Mapping[str, int] = field(default_factory=dict)
    """For a command that was green and fails now, the round in which it broke."""
    asked: Collection[str] = ()
    """The `asks` of the verdicts so far."""
    self_checks: int = 0
    stalled_rounds: int = 0
    from_sentence: bool = False
    """cw wrote the plan from the owner's one sentence."""

    @property
    def failing(self) -> list[CheckResult]:
        return [check for check in self.checks if not check.passed]

    @property
    def questions(self) -> tuple[str, ...]:
        """Everything that only the owner can approve."""
        questions = [*self.weakened_settings, *self.weakened_plan, *self.proof.sentences()]
        if self.is_only_claimed and ONLY_CLAIMED in self.asked:
            questions.append(ONLY_CLAIMED)
        return tuple(questions)

    @property
    def has_work_left(self) -> bool:
        return bool(self.failing or self.plan.open_tasks or self.moving or self.unfinished_in_git)

    @property
    def lacks_evidence(self) -> bool:
        if self.needs_no_work or not self.checks:
            return False
        grade = self.grade or Grade.CLAIMED
        return grade.rank < self.least_grade.rank

    @property
    def is_only_claimed(self) -> bool:
        return self.lacks_evidence and self.grade is Grade.CLAIMED and not self.has_work_left

    @property
    def says_done(self) -> bool:
        """By its marker, or by ticking the owner's checklist."""
        has_ticked_all = bool(self.plan.tasks) and not self.checklist_is_new and not self.plan.open_tasks
        has_declared = self.declared is not None and self.declared.kind == "done"
        return has_ticked_all or has_declared or self.needs_no_work

    @property
    def allow_done(self) -> bool:
        is_fresh = not any(check.cached for check in self.checks)
        return is_fresh and not (self.has_work_left or self.questions or self.lacks_evidence)


def within_evidence(other: Verdict, rule: Verdict, facts: Facts, *, needs_no_command: bool) -> Verdict:
    """Another judge's verdict if the evidence allows it, and otherwise the rule judge's."""
    is_owners = other.judge == "human"
    if is_owners:  # whether the agent's word is enough is for the owner to say
        facts = replace(facts, least_grade=Grade.CLAIMED)
    if facts.questions:
        return other if is_owners and other.status is not VerdictStatus.DONE else rule
    if other.status is VerdictStatus.DONE and not _supports_done(facts, is_owners, needs_no_command):
        return replace(rule, reason=f"{rule.reason} This overrules the {other.judge} judge's done.")
    if other.status is VerdictStatus.CONTINUE:
        return replace(other, instruction=other.instruction or rule.instruction, output=rule.output, asks=rule.asks)
    return other


def _supports_done(facts: Facts, is_owners: bool, needs_no_command: bool) -> bool:
    if not facts.allow_done:
        return False
    if not facts.checks:
        return needs_no_command
    return is_owners or facts.says_done or facts.grade is Grade.PROVEN
