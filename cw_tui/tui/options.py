"""Between a settings table and the text in a form's fields."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from adapters.text import plain


def leaves(table: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each setting by its dotted path, those of inner tables too."""
    for name, field in table.model_fields.items():
        kinds = [kind for kind in get_args(field.annotation) if kind is not type(None)]
        optional = len(kinds) == 1 and type(None) in get_args(field.annotation)
        inner = kinds[0] if optional else field.annotation
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from leaves(inner, f"{prefix}{field.alias or name}.")
        else:
            yield f"{prefix}{field.alias or name}", field


def typed_value(field: FieldInfo, text: str) -> Any:
    """The first reading that the setting takes: JSON, the text, or its words. If none, loading says what is wrong."""
    readings: list[Any] = [text]
    with contextlib.suppress(ValueError, RecursionError):
        readings.insert(0, json.loads(text))
    with contextlib.suppress(ValueError):
        readings.append(shlex.split(text))
    for reading in readings:
        with contextlib.suppress(ValidationError):
            _type_of(field).validate_python(reading)
            return reading
    return readings[0]


def as_text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(word, str) and word.isprintable() for word in value):
        return shlex.join(value)
    return "" if value is None else plain(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def default_text(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return as_text(_type_of(field).dump_python(default, mode="json", warnings=False)) if default != {} else ""


def value_at(raw: Mapping[str, Any], path: str) -> Any:
    value: Any = raw
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def with_value(raw: Mapping[str, Any], path: str, value: object) -> dict[str, Any]:
    """None takes the setting out, and with it a table that is left empty."""
    first, _, rest = path.partition(".")
    if rest:
        value = with_value(inner if isinstance(inner := raw.get(first), dict) else {}, rest, value) or None
    return {key: kept for key, kept in {**raw, first: value}.items() if key != first or value is not None}


def _type_of(field: FieldInfo) -> TypeAdapter[Any]:
    annotated: Any = Annotated
    return TypeAdapter(annotated[field.annotation, *field.metadata, None])
