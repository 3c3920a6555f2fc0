"""Finding the API keys of some hundred services by their shape, with Kingfisher's rules. It works offline."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner


def find_keys(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each key, in bytes."""
    for finding in _scanner().scan(text):
        # Invisible findings are the ids and hosts that go with a key, except for the secret half of a pair like AWS's.
        if finding.visible or "-secret" in finding.rule_id:
            yield finding.location["start_offset"], finding.location["end_offset"]


@cache
def _scanner() -> Scanner:
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
