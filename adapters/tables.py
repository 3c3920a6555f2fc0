"""The base of every settings table: strict keys, durations, and the camelCase names of the Node version."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import Annotated, Any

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
from pydantic_core import PydanticCustomError

UNKNOWN = "no such setting."

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?) ?(ms|s|m|h|d) ?"
_DURATION = rf"(?:{_AMOUNT})+"


def parse_duration(value: object) -> float:
    """Seconds, from `"90s"`, `"1h30m"` or 0. Any other bare number is refused, since its unit would be a guess."""
    text = str(value).strip().lower()
    if text in ("0", "0.0"):
        return 0.0
    if not re.fullmatch(_DURATION, text):
        raise ValueError(f'{value!r} is not a duration; write it with a unit, such as "90s", "15m" or "10h"')
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, text))


def write_duration(seconds: float) -> str:
    unit = next((unit for unit in ("h", "m", "s") if seconds and seconds % _SECONDS[unit] == 0), "ms")
    return f"{round(seconds / _SECONDS[unit])}{unit}" if seconds else "0s"


Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    PlainSerializer(write_duration),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": f"^{_DURATION}$"}, {"const": 0}]}),
]


def suggestion(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid word, or all of them."""
    choices = list(valid)
    if near := difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5):
        return f'Did you mean "{near[0]}"?'
    return f"Choose from: {', '.join(choices)}." if choices else "Remove it."


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @classmethod
    def own_spelling(cls, key: str, value: Any) -> tuple[str, Any]:
        """A key and its value as `cw.toml` writes them: `maxWallClockMs: 5` is `max_wall_clock = "5ms"`."""
        name = to_snake(key)
        if name.endswith("_ms") and name.removesuffix("_ms") in cls.model_fields:
            return name.removesuffix("_ms"), f"{value}ms" if isinstance(value, int | float) else value
        return (name if name in cls.model_fields else key), value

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
            if key not in fields or key in table:
                unknown = f"{UNKNOWN} {suggestion(to_snake(key), fields)}"
                fault = f'"{key}" is set twice. Remove one.' if key in table else unknown
                raise PydanticCustomError("unknown_key", "{fault}", {"key": written, "fault": fault})
            table[key] = value
        # JSON's null is a way to leave a key out.
        return {key: value for key, value in table.items() if value is not None or fields[key].default is None}


def explain(error: ValidationError, *prefix: str | int) -> str:
    """The first fault, as `guard.max_rounds: what is wrong`."""
    faults = error.errors()
    # Of a union's branches, the one that got furthest says the most.
    fault = max((f for f in faults if f["loc"][:2] == faults[0]["loc"][:2]), key=lambda f: f["type"] == "unknown_key")
    unknown = [fault["ctx"]["key"]] if fault["type"] == "unknown_key" else []
    # pydantic names the branches of a union in the path too.
    is_key = re.compile(r"(?!(?:str|int|float|bool)$)[a-z_]+").fullmatch
    parts = [part for part in (*prefix, *fault["loc"]) if isinstance(part, int) or is_key(part)]
    path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in [*parts, *unknown])
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("model_type", "dict_type"):
        message = "should be one table, with keys and values"
    elif fault["type"] == "list_type" and isinstance(fault["input"], dict):
        message = f"should be a list; in TOML, start each entry with [[{path.lstrip('.')}]]"
    elif fault["type"] == "too_long":
        message = f"has over {fault['ctx']['max_length']:,} entries; remove some"
    elif fault["type"] == "missing":
        message = "is missing; set it"
    elif fault["type"] not in ("unknown_key", "value_error"):
        message = f"{re.sub('^(Input|String) ', '', message)}, not {fault['input']!r:.80}"
    return re.sub(r"(\S{100})\S+", r"\1…", f"{path.lstrip('.')}: {message}" if path else message)
