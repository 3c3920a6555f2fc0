"""Writing one more task into a JSON file, in the style of the last one."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cw_tui.core.backlog.formats.entry import NewTask
from cw_tui.core.backlog.formats.json_file import Layout, Record
from cw_tui.core.backlog.formats.next_id import free_id_after

_LINE_START = re.compile(r"(\r\n?|\n)([ \t]*)")
_FIRST_COLON = re.compile(r'"(\s*:[ \t]*)')


def fields_like(records: Sequence[Record], task: NewTask, values: Mapping[str, Any], waits_key: str) -> dict[str, Any]:
    """The last record's keys in its order. Its other texts and lists are left empty."""
    last = records[-1]
    fields: dict[str, Any] = {key: type(value)() for key, value in last.fields.items() if isinstance(value, str | list)}
    has_numbers = isinstance(last.fields.get("id"), int | float | None)

    def as_written(id: str) -> int | str:
        return int(id) if has_numbers and id.isdecimal() else id

    if last.id():
        fields["id"] = as_written(free_id_after(last.id(), [*map(Record.id, records), *task.taken_ids]))
    for key in [key for key in ("title", "name", "description") if key in last.fields] or ["title"]:
        fields[key] = task.title
    if task.after:
        fields[waits_key] = [as_written(id) for id in task.after]
    fields |= values
    in_order = [key for key in (*last.fields, *fields) if fields.get(key) is not None]
    return {key: fields[key] for key in in_order}


def with_record_after(text: str, last: Record, fields: Mapping[str, Any]) -> str:
    start, end = Layout(text).members(last.path[:-1])[last.path[-1]]
    gap = text[len(text[:start].rstrip()) : start]
    return f"{text[:end]},{gap}{_written_like(text[start:end], fields)}{text[end:]}"


def _written_like(model: str, fields: Mapping[str, Any]) -> str:
    first_colon = _FIRST_COLON.search(model)
    colon = first_colon[1] if first_colon else ": "
    line_starts = _LINE_START.findall(model)
    if not line_starts:
        comma = ", " if colon.endswith(" ") else ","
        padding = " " if model.startswith("{ ") else ""
        members = json.dumps(fields, ensure_ascii=False, separators=(comma, colon))[1:-1]
        return f"{{{padding}{members}{padding}}}"
    line_end, inner_indent = line_starts[0]
    _, outer_indent = line_starts[-1]
    step = inner_indent.removeprefix(outer_indent)
    written = json.dumps(fields, ensure_ascii=False, indent=step, separators=(",", colon))
    return written.replace("\n", line_end + outer_indent)
