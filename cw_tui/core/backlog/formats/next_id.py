"""The id that follows those of a file."""

from __future__ import annotations

import re
from collections.abc import Collection

from cw_tui.core.backlog.formats.entry import id_key

_LAST_NUMBER = re.compile(r"(?P<number>\d{1,9})[a-z]?(?P<rest>\D*)$")


def free_id_after(last: str, taken: Collection[str]) -> str:
    keys = set(map(id_key, taken))
    id = counted_on(last) if _LAST_NUMBER.search(last) else "1"
    while id_key(id) in keys:
        id = counted_on(id)
    return id


def counted_on(text: str, step: int = 1) -> str:
    """With its last number raised, and as many digits: T009 gives T010."""

    def raised(match: re.Match[str]) -> str:
        digits = match["number"]
        width = len(digits) if digits.startswith("0") else 0
        return str(int(digits) + step).zfill(width) + match["rest"]

    return _LAST_NUMBER.sub(raised, text)


def is_in_a_series(id: str, ids: Collection[str]) -> bool:
    """A ticket's number, such as SHOP-417, is not: the next one is another ticket."""
    numbers = [int(match["number"]) for other in ids if (match := _LAST_NUMBER.search(other))]
    return min(numbers, default=0) <= 1 or counted_on(id, -1) in ids
