"""The type of a masking function. `cw_tui.config.secrets.Secrets` is the one that cw uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

T = TypeVar("T")
Mask = Callable[[str], str]
"""Returns a text with its secrets replaced by their names."""


def masked(value: T, mask: Mask) -> T:
    """A copy of some JSON, with each of its texts masked."""
    if isinstance(value, str):
        return cast("T", mask(value))
    if isinstance(value, dict):
        return cast("T", {key: masked(item, mask) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return cast("T", type(value)(masked(item, mask) for item in value))
    return value
