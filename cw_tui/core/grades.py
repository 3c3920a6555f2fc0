"""How much a green result says about the work."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import StrEnum

_LOG_NAME = re.compile(
    r"(?:(?:agent|claude|codex|ralph|session|task|work|dev|my)[-_ .]?)?"
    r"(?:progress|notes?|logs?|journal|diary|scratch(?:pad)?|status|memory|hand[-_]?(?:off|over)|activity|summary"
    r"|learnings|findings|blockers|attempts)"
    r"(?:[-_ .]?(?:log|notes|report|[\d_-]+))?\.(?:md|txt|jsonl)"
    r"|(?-i:NOTES|PROGRESS|LOG)|.*\.log",
    re.IGNORECASE,
)
# A page in one of these is the product, whatever it is called.
_PUBLISHED = re.compile(r"(?:^|/)(?:docs?|content|src|bin|tests?)/")


class Grade(StrEnum):
    """The weakest first."""

    CLAIMED = "claimed"
    CHECKED = "checked"
    PROVEN = "proven"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Grade.CLAIMED: "only the agent's word says that the work was done",
    Grade.CHECKED: "files changed and all is green, but no check tells the difference",
    Grade.PROVEN: "a check fails without the change and passes with it",
}


def best(grades: Iterable[Grade]) -> Grade:
    return max(grades, key=list(Grade).index)


def is_agents_log(path: str, job: str) -> bool:
    """A file in which an agent writes about its work. `job` is the plan with its commands, which may ask for one."""
    name = path.rpartition("/")[2]
    if not _LOG_NAME.fullmatch(name) or _PUBLISHED.search(path):
        return False
    return not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", job, re.IGNORECASE)
