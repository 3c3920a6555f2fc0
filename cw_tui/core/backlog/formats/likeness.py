"""Whether two wordings are of the same task. In doubt they are not, since a task that is skipped counts as done."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from cw_tui.core.units import one_spaced

DIGEST_LENGTH = 16
TITLE_MARK = "# "
_NOTE = re.compile(r"\.? ?[(（\[✅✓✔]| (?:[-–—]|--|//) |[.;] ")
_MARKS = re.compile(r"[*`]|\[[ x~-]\]")
_HEADING_NUMBER = re.compile(r"^(?:(?:phase|stage|step|milestone) )?\d+(?:\.\d+)*[:.)]? (?=.*[^\W\d])")
_LONG_WORD = 7


class Wording(NamedTuple):
    """Without case, spacing, emphasis, ticks and the numbers of headings."""

    title: str
    lines: tuple[str, ...]
    """Of its description."""
    place: tuple[str, ...]

    @classmethod
    def of(cls, title: str, text: str, place: Sequence[str]) -> Wording:
        lines = filter(None, map(_normalised, text.split("\n")[1:]))
        headings = (_HEADING_NUMBER.sub("", _normalised(heading)) for heading in place)
        return cls(_normalised(title), tuple(lines), tuple(headings))

    @property
    def description(self) -> str:
        return " ".join(self.lines)

    def without_file_title(self) -> Wording:
        return self._replace(place=tuple(heading for heading in self.place if not heading.startswith(TITLE_MARK)))

    def digest(self, file: str) -> str:
        parts = [file, self.place, self.title, self.description]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:DIGEST_LENGTH]


def is_plainly_same(one: str, other: str) -> bool:
    """Equal, but for a typo or a note at the end."""
    short, long = sorted((one, other), key=len)
    has_note = long.startswith(short) and _NOTE.match(long, len(short))
    return bool(has_note) or differs_at_most_by_a_typo(one, other)


def has_same_description(before: Wording, now: Wording) -> bool:
    return differs_at_most_by_a_typo(before.description, now.description)


def asks_for_more(before: Wording, now: Wording) -> bool:
    return not (has_same_description(before, now) or set(now.lines).issubset(before.lines))


def has_same_place(before: Wording, now: Wording) -> bool:
    """A heading may have come or gone."""
    fewer, more = sorted((before.place, now.place), key=len)
    return all(any(is_plainly_same(heading, other) for other in more) for heading in fewer)


def differs_at_most_by_a_typo(before: str, now: str) -> bool:
    old_words = re.findall(r"[\w+#]+", before)
    new_words = re.findall(r"[\w+#]+", now)
    if len(old_words) != len(new_words):
        return False
    changed = [(old, new) for old, new in zip(old_words, new_words, strict=True) if old != new]
    return before == now or (len(changed) == 1 and _is_typo(*changed[0]))


def _is_typo(word: str, other: str) -> bool:
    """Not "cart" and "card", "sync" and "async", "json" and "jsonl", nor "v1" and "v2"."""
    short, long = sorted((word, other), key=len)
    is_spelled = (word + other).isalpha() and (word + other).isascii()
    if not is_spelled or len(short) < 3 or short[0] != long[0] or long.startswith(short):
        return False
    at = next((index for index in range(len(short)) if short[index] != long[index]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    is_swap = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    is_wrong_letter = len(short) >= _LONG_WORD and short[at + 1 :] == long[at + 1 :]
    return is_swap or is_wrong_letter


def _normalised(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return one_spaced(_MARKS.sub("", folded)).rstrip(".。 ")
