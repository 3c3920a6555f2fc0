"""Reading another program's JSON, in which any field may be missing or have another type than it used to."""

from __future__ import annotations

import json
from typing import Any

Json = dict[str, Any]

# What reading a record by plain indexing raises when it has another shape than the one that is known.
MISSHAPEN = (AttributeError, KeyError, IndexError, OverflowError, TypeError, ValueError)


def decoded(source: object) -> Json:
    """The object in a JSON text; an empty one for anything else."""
    try:
        return table(json.loads(source)) if isinstance(source, str | bytes) else {}
    except (ValueError, RecursionError):
        return {}


def field(value: object, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *path: str) -> Json:
    return found if isinstance(found := field(value, *path), dict) else {}


def tables(value: object, *path: str) -> list[Json]:
    found = field(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def text(value: object, *path: str) -> str:
    return found if isinstance(found := field(value, *path), str) else ""


def number(value: object, *path: str) -> float:
    """A count, an amount or a time, so never below 0."""
    found = field(value, *path)
    return found if isinstance(found, int | float) and 0 <= found < 1e15 else 0
