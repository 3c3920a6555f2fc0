"""The box before a task, as people and agents really type it."""

from __future__ import annotations

import re
from dataclasses import dataclass

_TICK = r"(?:[xｘ✓✔✅☑√]\ufe0f?|done)"
# Any one sign, but not those of a footnote or of an omission.
_OTHER_STATE = r"(?:[^\w\s\[\]^†‡…]\ufe0f?|[_o]|wip|todo|in.progress|blocked)"
# The star is Kiro's, for an optional task. Brackets before `(`, `[` or `:` are a link, not a box.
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
    match = _BOX.match(text, position)
    if not match:
        return None
    is_ticked = bool(match["tick"])
    return Box(position, match.end(), is_ticked, is_empty=not is_ticked and not match["other"])


def box_in_line(line: str) -> Box | None:
    bullet = bullet_of(line)
    box = box_at(line, len(bullet))
    if not box:
        return None
    is_log_line = not bullet.strip() and not box.is_ticked and not box.is_empty  # "[+] Building"
    return None if is_log_line else box


def bullet_of(line: str) -> str:
    """The indent and the bullet, number or heading sign, after which a box belongs."""
    match = _BULLET.match(line)
    return match[0] if match else ""
