"""Converts between a table of settings and the text in a form's fields."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Mapping
from types import NoneType
from typing import Annotated, Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from adapters.text import plain


def fields_by_path(table: type[BaseModel], prefix: str = "") -> dict[str, FieldInfo]:
    """Each setting by its dotted path, those of inner tables too."""
    fields = {}
    for name, field in table.model_fields.items():
        path = prefix + (field.alias or name)
        kind = _without_optional(field.annotation)
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            fields.update(fields_by_path(kind, f"{path}."))
        else:
            fields[path] = field
    return fields


def _without_optional(annotation: Any) -> Any:
    """`X` for `X | None`."""
    members = get_args(annotation)
    others = [member for member in members if member is not NoneType]
    is_optional = NoneType in members and len(others) == 1
    return others[0] if is_optional else annotation


def parse_value(field: FieldInfo, text: str) -> Any:
    """The first that the setting accepts of: JSON, the text, its words. If none, loading says what is wrong."""
    candidates: list[Any] = []
    with contextlib.suppress(ValueError, RecursionError):
        candidates.append(json.loads(text))
    candidates.append(text)
    with contextlib.suppress(ValueError):
        candidates.append(shlex.split(text))
    for candidate in candidates:
        with contextlib.suppress(ValidationError):
            _type_of(field).validate_python(candidate)
            return candidate
    return candidates[0]


def format_value(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return plain(value)
    if isinstance(value, list) and all(isinstance(word, str) and word.isprintable() for word in value):
        return shlex.join(value)
    return json.dumps(value, ensure_ascii=False)


def format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = default_of(field)
    return "" if default == {} else format_value(default)


def default_of(field: FieldInfo) -> Any:
    """As a settings file would have it."""
    if field.is_required():
        return None
    return _type_of(field).dump_python(field.get_default(call_default_factory=True), mode="json", warnings=False)


def value_at(raw: Mapping[str, Any], path: str) -> Any:
    value: Any = raw
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def with_value(raw: Mapping[str, Any], path: str, value: object) -> dict[str, Any]:
    """A changed copy. None removes the setting, and with it a table that is left empty."""
    key, _, inner_path = path.partition(".")
    if inner_path:
        table = raw.get(key)
        if not isinstance(table, dict):
            table = {}
        value = with_value(table, inner_path, value) or None
    changed = dict(raw)
    if value is None:
        changed.pop(key, None)
    else:
        changed[key] = value
    return changed


def _type_of(field: FieldInfo) -> TypeAdapter[Any]:
    annotated: Any = Annotated  # mypy refuses a type that is built at run time
    return TypeAdapter(annotated[field.annotation, *field.metadata, None])
