"""What each benchmark gives back."""

from typing import NamedTuple


class Row(NamedTuple):
    what: str
    measured: str
    target: str
    met: bool
