"""How large a change is."""

from typing import TypedDict


class ChangeSize(TypedDict):
    files: int
    added: int
    """Lines. A binary file has none."""
    removed: int
