"""What is known about one task of a backlog. These fields are stored by name, and their texts are masked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cw_tui.core.backlog.answers import with_reason_in_words
from cw_tui.core.change_size import ChangeSize
from cw_tui.core.guards import Spent
from cw_tui.core.states.task import HAS_LANDED, TaskState

QuestionKind = Literal["blocked", "stalled", "limit", "unchanged", "weakened", "dependency", "undecided"]


@dataclass
class Question:
    """Why a task is parked."""

    kind: QuestionKind
    cause: str
    answer: str = ""
    """The agent's whole last answer."""

    @property
    def text(self) -> str:
        if self.kind == "blocked" and self.answer:
            return with_reason_in_words(self.answer)
        return f"{self.cause}\n\n{self.answer}".strip()


@dataclass
class Doubts:
    """What the test guard has found in a task's work."""

    sentences: list[str] = field(default_factory=list)
    diff: str = ""
    keys: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    """From the top of the repository."""
    ignored_files: list[str] = field(default_factory=list)
    """Those that it needs, and that no commit would hold. From the top too."""


@dataclass
class Landing:
    commit: str | None = None
    """None for a task that changed nothing. The tasks of a joined group have the same."""
    evidence: str | None = None
    """The grade. None if only the commit is known."""
    proofs: list[str] = field(default_factory=list)
    """The tests and commands that fail without the change."""
    still_failing: list[str] = field(default_factory=list)
    """The tests that failed before it too."""
    notes: list[str] = field(default_factory=list)
    summary: str = ""
    review: list[str] = field(default_factory=list)
    """The changes to old tests that the owner has yet to accept."""
    review_diff: str = ""
    size: ChangeSize | None = None


@dataclass
class Attempt:
    """The work on a task, or on the joined group that begins with it."""

    key: str
    """Of its assignment, and the end of its ref."""
    run: int
    worker: str
    base: str = ""
    commit: str = ""
    """The work so far, as one commit on `base`."""
    size: ChangeSize | None = None
    """Of `commit`."""
    is_with_agent: bool = False
    """The worker's workspace may hold newer work than `commit`."""
    moved_in_at: float = 0
    """When that workspace was last made ready for it."""
    has_landed: bool = False
    rounds: int = 0
    cost_usd: float | None = None
    counted_from: Spent | None = None
    """When its own limits began to count. None starts them again."""
    awaits_verdict: bool = False
    """It was put down while it was landing, so it may land without another."""
    last_answer: str = ""
    last_verdict: str = ""
    has_only_failed: bool = False
    """The agent's program has failed in its last turn, and no turn has left any work."""
    summary: str = ""
    decisions: list[str] = field(default_factory=list)
    """What the agent decided alone."""
    stranded: list[str] = field(default_factory=list)
    """The submodules and nested repositories that its last turn changed. No commit can hold that."""
    empty_folders: list[str] = field(default_factory=list)
    """Those that its last turn left. No commit can hold them either."""
    conflict_paths: list[str] = field(default_factory=list)
    conflict_round: int = -1
    """The agent has not heard of the conflict while the round is still this one."""
    doubts: Doubts = field(default_factory=Doubts)
    accepted: Doubts | None = None
    """Set once the owner has sent it to landing."""

    @property
    def ref(self) -> str:
        return f"refs/cw/tasks/{self.key}"

    @property
    def accepted_keys(self) -> list[str]:
        return self.accepted.keys if self.accepted else []

    @property
    def needs_no_whip(self) -> bool:
        is_just_accepted = self.accepted is not None and self.counted_from is None
        return self.awaits_verdict or is_just_accepted

    def awaits_whip(self, round_number: int) -> bool:
        """Whether it has had none since it began, or since the owner last decided something about it."""
        return self.counted_from is None or self.counted_from.rounds == round_number

    def is_sent_to_landing(self, round_number: int) -> bool:
        return self.accepted is not None and self.awaits_whip(round_number)


@dataclass(eq=False)
class Task:
    """The first fields are those of `ListedTask`."""

    id: str
    title: str
    text: str
    fingerprint: str
    file: str
    """From the project."""
    position: int = 0
    place: list[str] = field(default_factory=list)
    command: str = ""
    """Not masked, since it is run."""
    after: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    joined_to: str | None = None
    rank: int = 0
    state: TaskState = "waiting"
    is_listed: bool = True
    """False for a follow-up, and for a task that is no longer in the file."""
    is_withdrawn: bool = False
    """The file has closed it, so the file can open it again."""
    follows: str | None = None
    """The landed task that this is a follow-up to."""
    excused: list[str] = field(default_factory=list)
    """The dropped tasks that the owner has told it to do without."""
    answers: list[str] = field(default_factory=list)
    approved: list[str] = field(default_factory=list)
    """What the owner has accepted."""
    question: Question | None = None
    attempt: Attempt | None = None
    landing: Landing | None = None

    @property
    def present_landing(self) -> Landing | None:
        return self.landing if self.state in HAS_LANDED else None

    @property
    def commit(self) -> str | None:
        return self.present_landing.commit if self.present_landing else None

    @property
    def grade(self) -> str | None:
        return self.present_landing.evidence if self.present_landing else None

    @property
    def size(self) -> ChangeSize | None:
        """Of its landed commit, or else of the work that cw has kept."""
        if self.present_landing:
            return self.present_landing.size
        return self.attempt.size if self.attempt and self.attempt.commit else None

    @property
    def has_work(self) -> bool:
        """As cw last kept it. Its agent may have more."""
        return self.attempt is not None and self.attempt.commit != self.attempt.base

    @property
    def can_be_reviewed(self) -> bool:
        return self.has_work or self.state in HAS_LANDED

    @property
    def awaits_review(self) -> bool:
        return self.state == "landed" and self.landing is not None and bool(self.landing.review)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Task:
        task = cls(**stored)
        task.question = stored["question"] and Question(**stored["question"])
        task.landing = stored["landing"] and Landing(**stored["landing"])
        attempt = stored["attempt"]
        if attempt:
            task.attempt = Attempt(**attempt)
            task.attempt.counted_from = attempt["counted_from"] and Spent(*attempt["counted_from"])
            task.attempt.doubts = Doubts(**attempt["doubts"])
            task.attempt.accepted = attempt["accepted"] and Doubts(**attempt["accepted"])
        return task
