"""Settings as nested dicts, in the shape of a settings file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Raw = dict[str, Any]


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> Raw:
    """Tables merge deeply; anything else replaces."""
    result = dict(base)
    for key, value in over.items():
        are_tables = isinstance(base.get(key), dict) and isinstance(value, dict)
        result[key] = merged(base[key], value) if are_tables else value
    return result


def value_at(table: Raw, path: str) -> Any:
    """`path` is dotted, as in `guard.max_rounds`. None if it is not set."""
    value: Any = table
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def put_at(table: Raw, path: str, value: object) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        table = table.setdefault(parent, {})
    table[key] = value


def remove_at(table: Raw, path: str) -> bool:
    """Returns whether the key was there."""
    parent_path, _, key = path.rpartition(".")
    parent = value_at(table, parent_path)
    if not isinstance(parent, dict) or key not in parent:
        return False
    del parent[key]
    return True
