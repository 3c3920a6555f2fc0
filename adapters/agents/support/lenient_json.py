"""Reading another program's JSON, in which any field may be missing or have another type than it used to."""

from __future__ import annotations

import json
from typing import Any

Json = dict[str, Any]

# What plain indexing raises on a record of an unexpected shape.
SHAPE_ERRORS = (AttributeError, KeyError, IndexError, OverflowError, TypeError, ValueError)


def decoded(source: object) -> Json:
    """The object in a JSON text; an empty one for anything else."""
    if not isinstance(source, str | bytes):
        return {}
    try:
        return table(json.loads(source))
    except (ValueError, RecursionError):
        return {}


def field(value: object, *path: str) -> Any:
    """The value under these keys, or None. The functions below return an empty value of their type instead."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *path: str) -> Json:
    found = field(value, *path)
    return found if isinstance(found, dict) else {}


def tables(value: object, *path: str) -> list[Json]:
    found = field(value, *path)
    if not isinstance(found, list):
        return []
    return [item for item in found if isinstance(item, dict)]


def text(value: object, *path: str) -> str:
    found = field(value, *path)
    return found if isinstance(found, str) else ""


def number(value: object, *path: str) -> float:
    """A count, an amount or a time, so never below 0."""
    found = field(value, *path)
    if isinstance(found, int | float) and 0 <= found < 1e15:
        return found
    return 0
