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
_LONG_WORD = 7


class Wording(NamedTuple):
    """Without case, spacing, emphasis and ticks."""

    title: str
    description: str
    place: tuple[str, ...]

    @classmethod
    def of(cls, title: str, text: str, place: Sequence[str]) -> Wording:
        description = text.partition("\n")[2]
        return cls(_normalised(title), _normalised(description), tuple(map(_normalised, place)))

    def without_file_title(self) -> Wording:
        return self._replace(place=tuple(heading for heading in self.place if not heading.startswith(TITLE_MARK)))

    def digest(self, file: str) -> str:
        return hashlib.sha256(ascii([file, *self]).encode()).hexdigest()[:DIGEST_LENGTH]


def is_plainly_same(before: str, now: str) -> bool:
    """Equal, but for a typo or a note at the end."""
    has_note = now.startswith(before) and _NOTE.match(now, len(before))
    return before == now or bool(has_note) or _differs_by_a_typo(before, now)


def is_about_the_same(before: Wording, now: Wording) -> bool:
    """For two like titles, such as "Add tests" for the cart and for the tax."""
    has_only_grown = now.description.startswith(before.description)
    has_same_description = has_only_grown or _differs_by_a_typo(before.description, now.description)
    shorter, longer = sorted((before.place, now.place), key=len)
    return has_same_description and all(_is_among(heading, longer) for heading in shorter)


def _is_among(heading: str, headings: Sequence[str]) -> bool:
    return any(is_plainly_same(heading, other) or is_plainly_same(other, heading) for other in headings)


def _differs_by_a_typo(before: str, now: str) -> bool:
    old_words = re.findall(r"[\w+#]+", before)
    new_words = re.findall(r"[\w+#]+", now)
    if len(old_words) != len(new_words):
        return False
    changed = [(old, new) for old, new in zip(old_words, new_words, strict=True) if old != new]
    return len(changed) == 1 and _is_typo(*changed[0])


def _is_typo(word: str, other: str) -> bool:
    """Not "cart" and "card", "sync" and "async", "http" and "https", nor "v1" and "v2"."""
    short, long = sorted((word, other), key=len)
    is_spelled = (word + other).isalpha() and (word + other).isascii()
    if not is_spelled or len(short) < 3 or short[0] != long[0] or long == f"{short}s":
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
