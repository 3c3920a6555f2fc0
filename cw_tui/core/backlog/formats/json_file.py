"""Reading the fields of a JSON task file, and changing one without touching the bytes around it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from cw_tui.core.backlog.formats.entry import CONTROL_CHARACTER, refuse_too_many
from cw_tui.core.backlog.listed import BadTaskFile
from cw_tui.core.units import one_spaced, shortened

JsonPath = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_BETWEEN_VALUES = re.compile(r"[\s,:\ufeff]*")


def parse(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise BadTaskFile(f"is not valid JSON at {place}: {cause}. Correct it, or save it again.") from None
    except (ValueError, RecursionError):
        raise BadTaskFile("has JSON that nests too deeply, or a number that is too long. Correct it.") from None


@dataclass(frozen=True)
class Record:
    """A JSON object. A field that is null counts as missing."""

    fields: dict[str, Any]
    path: JsonPath = ()

    def text(self, key: str) -> str:
        """A list of strings gives a line for each."""
        value = self.fields.get(key)
        if isinstance(value, list):
            return "\n".join(f"- {line}" for line in self.texts(key))
        if value is not None and not isinstance(value, str):
            raise self.wrong(key, "a string")
        return _encodable(value or "").strip()

    def texts(self, key: str) -> list[str]:
        values = self._list(key)
        if not all(isinstance(value, str) for value in values):
            raise self.wrong(key, "a list of strings")
        return [_encodable(value) for value in values]

    def title(self) -> str:
        if isinstance(self.fields.get("title"), list):
            raise self.wrong("title", "a string")
        title = self.text("title") or self.text("name") or self.text("description").partition("\n")[0]
        if not title:
            raise BadTaskFile(f'has no "title" in {_written(self.path)}. Add one.')
        return one_spaced(title)

    def id(self) -> str:
        value = self.fields.get("id")
        if value is None:
            return ""
        if not _is_id(value):
            raise self.wrong("id", "a number or a string")
        return _as_id(value)

    def ids(self, key: str) -> list[str]:
        values = self._list(key)
        if not all(map(_is_id, values)):
            raise self.wrong(key, "a list of ids")
        return [_as_id(value) for value in values]

    def records(self, key: str) -> list[Record]:
        values = self._list(key)
        refuse_too_many(len(values))
        if not all(isinstance(value, dict) for value in values):
            raise self.wrong(key, "a list of objects")
        return [Record(value, (*self.path, key, index)) for index, value in enumerate(values)]

    def wrong(self, key: str, expected: str) -> BadTaskFile:
        found = shortened(json.dumps(self.fields[key]), 60)
        return BadTaskFile(f"has {found} as {_written((*self.path, key))}. Make it {expected}.")

    def _list(self, key: str) -> list[Any]:
        value = self.fields.get(key)
        if value is not None and not isinstance(value, list):
            raise self.wrong(key, "a list")
        return value or []


def described(title: str, description: str, sections: dict[str, str]) -> str:
    paragraphs = [title] if description in ("", title) else [title, description]
    paragraphs += [f"{name}:\n{text}" for name, text in sections.items() if text]
    return "\n\n".join(paragraphs)


def _is_id(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def _as_id(value: object) -> str:
    is_whole_number = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if is_whole_number else one_spaced(_encodable(str(value)))


def _encodable(text: str) -> str:
    """JSON can spell a NUL or half of a surrogate pair, which cannot be stored, printed or given to a program."""
    return CONTROL_CHARACTER.sub(" ", text.encode(errors="replace").decode())


def _written(path: JsonPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


class _Span(NamedTuple):
    start: int
    end: int


def with_field(text: str, records: Iterable[Record], key: str, value: object) -> str:
    """Sets that field in each record. One that lacks it gets it as its first."""
    layout = Layout(text)
    edits = []
    for record in records:
        span = layout.members(record.path).get(key)
        if span:
            edits.append((span, json.dumps(value)))
            continue
        inside = layout.start_of(record.path) + 1
        indent = text[inside : _next_value(text, inside)]
        comma = "," if record.fields else ""
        edits.append((_Span(inside, inside), f'{indent}"{key}": {json.dumps(value)}{comma}'))
    pieces = []
    position = 0
    for span, replacement in sorted(edits):
        pieces += [text[position : span.start], replacement]
        position = span.end
    return "".join(pieces) + text[position:]


class Layout:
    """Where the values are in a text that is valid JSON."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._members: dict[JsonPath, dict[str | int, _Span]] = {}

    def start_of(self, path: JsonPath) -> int:
        return self.members(path[:-1])[path[-1]].start if path else _next_value(self._text, 0)

    def members(self, path: JsonPath) -> dict[str | int, _Span]:
        if path not in self._members:
            self._members[path] = dict(self._scan(self.start_of(path)))
        return self._members[path]

    def _scan(self, opening: int) -> Iterator[tuple[str | int, _Span]]:
        text = self._text
        position = _next_value(text, opening + 1)
        index = 0
        while text[position] not in "]}":
            key: str | int = index
            if text[opening] == "{":
                key, end = _DECODER.raw_decode(text, position)
                position = _next_value(text, end)
            _, end = _DECODER.raw_decode(text, position)
            yield key, _Span(position, end)
            position = _next_value(text, end)
            index += 1


def _next_value(text: str, position: int) -> int:
    between = _BETWEEN_VALUES.match(text, position)
    return between.end() if between else position
