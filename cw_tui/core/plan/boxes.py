"""The box before a task, as people and agents really type it."""

from __future__ import annotations

import re
from dataclasses import dataclass

_TICK = r"(?:[xｘ✓✔✅☑√]\ufe0f?|done)"
# Any one sign, but not those of a footnote or of an omission.
_OTHER_STATE = r"(?:[^\w\s\[\]^†‡…]\ufe0f?|[_o]|wip|todo|in.progress|blocked)"
# The star is Kiro's, for an optional task. What follows a link's or a reference's brackets makes them no box.
_BOX = re.compile(
    rf"(?!\[\]\w)[\[［【][^\S\n]{{0,3}}(?:(?P<tick>{_TICK})|(?P<other>{_OTHER_STATE}))?[^\S\n]{{0,3}}[\]］】]"
    r"(?![(\[:])(?:\\?\*(?=\s))?\s*(?=\S)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"[\s>]*(?:[-+•·－–]|\*(?!\*)|\d{1,9}[.)、]|#{1,6}(?:\s+\d{1,9}[.)](?!\d))?)?\s*")


@dataclass(frozen=True)
class Box:
    start: int
    end: int
    """Where the task's words begin."""
    is_ticked: bool
    is_empty: bool


def box_at(text: str, position: int = 0) -> Box | None:
    found = _BOX.match(text, position)
    if not found:
        return None
    return Box(position, found.end(), bool(found["tick"]), not found["tick"] and not found["other"])


def box_in_line(line: str) -> Box | None:
    bullet = bullet_of(line)
    box = box_at(line, len(bullet))
    is_log_line = box and not bullet.strip() and not box.is_ticked and not box.is_empty  # "[+] Building"
    return None if is_log_line else box


def bullet_of(line: str) -> str:
    """The indent and the bullet, number or heading sign, after which a box belongs."""
    found = _BULLET.match(line)
    return found[0] if found else ""
