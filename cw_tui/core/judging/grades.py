"""How much a green result says about the work."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum


class Grade(StrEnum):
    """The weakest first."""

    CLAIMED = "claimed"
    CHECKED = "checked"
    PROVEN = "proven"

    @property
    def rank(self) -> int:
        return list(Grade).index(self)

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Grade.CLAIMED: "only the agent's word says that the work was done",
    Grade.CHECKED: "files changed and all is green, but no check tells the difference",
    Grade.PROVEN: "a check fails without the change and passes with it",
}


def best(grades: Iterable[Grade]) -> Grade:
    return max(grades, key=lambda grade: grade.rank)
