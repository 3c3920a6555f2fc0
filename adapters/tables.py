"""The base of every settings table: strict keys, durations, and the camelCase names of the Node version."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_snake
from pydantic_core import ErrorDetails, PydanticCustomError

UNKNOWN = "no such setting."

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?) ?(ms|s|m|h|d) ?"
_DURATION = rf"(?:{_AMOUNT})+"
# An error's location also names the member of a union, which is not a key.
_KEY_IN_LOCATION = re.compile(r"(?!(?:str|int|float|bool)$)[a-z_]+")


def parse_duration(value: object) -> float:
    """Seconds, from `"90s"`, `"1h30m"` or 0. Any other bare number is refused, since its unit would be a guess."""
    text = str(value).strip().lower()
    if text in ("0", "0.0"):
        return 0.0
    if not re.fullmatch(_DURATION, text):
        raise ValueError(f'{value!r} is not a duration; write it with a unit, such as "90s", "15m" or "10h"')
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, text))


def write_duration(seconds: float) -> str:
    """In the largest unit that gives a whole number."""
    if not seconds:
        return "0s"
    unit = next((unit for unit in ("h", "m", "s") if seconds % _SECONDS[unit] == 0), "ms")
    return f"{round(seconds / _SECONDS[unit])}{unit}"


Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    PlainSerializer(write_duration),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": f"^{_DURATION}$"}, {"const": 0}]}),
]


def suggestion(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid word, or all of them."""
    choices = list(valid)
    near = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    if near:
        return f'Did you mean "{near[0]}"?'
    return f"Choose from: {', '.join(choices)}." if choices else "Remove it."


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @classmethod
    @cache
    def defaults(cls) -> Self:
        """One object for all the agents that leave this table out."""
        return cls()

    @classmethod
    def own_spelling(cls, key: str, value: Any) -> tuple[str, Any]:
        """A key and its value as `cw.toml` writes them: `maxWallClockMs: 5` is `max_wall_clock = "5ms"`."""
        name = to_snake(key)
        without_unit = name.removesuffix("_ms")
        if name != without_unit and without_unit in cls.model_fields:
            is_number = isinstance(value, int | float)
            return without_unit, f"{value}ms" if is_number else value
        if name in cls.model_fields:
            return name, value
        return key, value

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        return cls.with_known_keys(given)

    @classmethod
    def with_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        table: dict[str, Any] = {}
        for written, given_value in given.items():
            key, value = cls.own_spelling(str(written), given_value)
            if key not in fields:
                raise _key_error(written, f"{UNKNOWN} {suggestion(to_snake(key), fields)}")
            if key in table:
                raise _key_error(written, f'"{key}" is set twice. Remove one.')
            table[key] = value
        # JSON's null is a way to leave a key out.
        return {key: value for key, value in table.items() if value is not None or fields[key].default is None}


def _key_error(key: object, message: str) -> PydanticCustomError:
    return PydanticCustomError("unknown_key", "{message}", {"key": key, "message": message})


def explain(error: ValidationError, *prefix: str | int) -> str:
    """The first error, as `guard.max_rounds: what is wrong`."""
    detail = _most_useful(error.errors())
    path = _path_of(detail, prefix)
    message = _message_of(detail, path)
    text = f"{path}: {message}" if path else message
    return re.sub(r"(\S{100})\S+", r"\1…", text)


def _most_useful(details: list[ErrorDetails]) -> ErrorDetails:
    """A union gives one error for each member. An unknown key comes from the member that the user meant."""
    first = details[0]
    for detail in details:
        if detail["type"] == "unknown_key" and detail["loc"][:2] == first["loc"][:2]:
            return detail
    return first


def _path_of(detail: ErrorDetails, prefix: tuple[str | int, ...]) -> str:
    parts = [part for part in (*prefix, *detail["loc"]) if isinstance(part, int) or _KEY_IN_LOCATION.fullmatch(part)]
    if detail["type"] == "unknown_key":
        parts.append(detail["ctx"]["key"])
    path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in parts)
    return path.lstrip(".")


def _message_of(detail: ErrorDetails, path: str) -> str:
    message = detail["msg"].removeprefix("Value error, ")
    match detail["type"]:
        case "unknown_key" | "value_error":
            return message
        case "model_type" | "dict_type":
            return "should be one table, with keys and values"
        case "list_type" if isinstance(detail["input"], dict):
            return f"should be a list; in TOML, start each entry with [[{path}]]"
        case "too_long":
            return f"has over {detail['ctx']['max_length']:,} entries; remove some"
        case "missing":
            return "is missing; set it"
        case _:
            requirement = re.sub("^(Input|String) ", "", message)
            return f"{requirement}, not {detail['input']!r:.80}"
