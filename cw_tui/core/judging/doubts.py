"""What the test guard found wrong with a green result."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from cw_tui.core.masking.mask import Mask, masked

MAX_SUBJECTS = 200
REFUSAL = "I do not accept that change. Put the plan and the checks back as they were, and make the work pass them."


class DoubtKind(StrEnum):
    WEAKENED = "weakened"
    GAMED = "gamed"
    EMPTY_CHECK = "empty check"
    """The agent wrote the check, and it passes on the old code too."""
    IGNORED = "ignored"
    """The result depends on code that git ignores."""
    NEW_BEHAVIOUR = "new behaviour"
    NO_PROOF = "no proof"
    """These last two do not blame the agent, so it is not asked about them."""


@dataclass(frozen=True)
class Doubt:
    kind: DoubtKind
    sentence: str
    """It names the file or the test, and has no full stop."""
    paths: tuple[str, ...] = ()
    """The files whose diff the owner should see."""
    subjects: tuple[str, ...] = ()
    """The tests or the lines that it is about, if not the files."""

    @property
    def asks(self) -> list[str]:
        """One key for each subject, so that the agent is asked about it only once."""
        if self.kind in (DoubtKind.NEW_BEHAVIOUR, DoubtKind.NO_PROOF):
            return []
        subjects = sorted(self.subjects or self.paths)[:MAX_SUBJECTS] or [self.sentence]
        return [f"{self.kind}: {subject}" for subject in subjects]

    def masked(self, mask: Mask) -> Doubt:
        return Doubt(self.kind, mask(self.sentence), masked(self.paths, mask), masked(self.subjects, mask))


@dataclass(frozen=True)
class Proof:
    """Whether a green result also holds with the check as it was when the run began."""

    doubts: tuple[Doubt, ...] = ()
    diff: str = ""
    notes: tuple[str, ...] = ()
    """What the owner should know although nothing is wrong: the agent wrote its own check; `may_change` was used."""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for doubt in self.doubts for path in doubt.paths))

    @staticmethod
    def has_asked(ask: str) -> bool:
        """Whether this key is one of a `Doubt.asks`."""
        return ask.partition(": ")[0] in list(DoubtKind)

    def sentences(self, *kinds: DoubtKind) -> list[str]:
        """Of those kinds, or of all."""
        return [doubt.sentence for doubt in self.doubts if not kinds or doubt.kind in kinds]

    def masked(self, mask: Mask) -> Proof:
        doubts = tuple(doubt.masked(mask) for doubt in self.doubts)
        return replace(self, doubts=doubts, diff=mask(self.diff), notes=masked(self.notes, mask))
