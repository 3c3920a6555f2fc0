"""The shapes of the keys of some hundred services, from Kingfisher's rule set. Nothing leaves this process."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner


def find_keys(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each, in bytes."""
    for finding in _scanner().scan(text):
        # The others are the ids and hosts that go with a key, but for the secret half of a pair such as AWS's.
        if finding.visible or "-secret" in finding.rule_id:
            yield finding.location["start_offset"], finding.location["end_offset"]


@cache
def _scanner() -> Scanner:
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
