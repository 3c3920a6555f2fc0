"""What DSH is doing, by its log or its standard output."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import zstandard

from adapters.agents.dsh.conversation import is_relevant
from adapters.agents.dsh.frames import last_frames
from adapters.agents.support.actions import newest_action, newest_action_in, speech_action, tool_action
from adapters.agents.support.lenient_json import Json, decoded, field, text
from adapters.agents.support.transcript import text_of

_PACKED_TAIL = 256 << 10


def read_action(file: Path, session: str | None) -> str:
    if file.suffix == ".zstd":
        return newest_action(_newest_records(file), action_in_log)
    return newest_action_in(file, _action_in_output)


def action_in_log(record: Json) -> str | None:
    match text(record, "type"):
        case "turn/start":
            return ""
        case "assistant/message":
            return speech_action(text_of(field(record, "data", "message", "content")))
        case "tool/call":
            return tool_action(text(record, "data", "name"), decoded(field(record, "data", "arguments")))
    return None


def _action_in_output(event: Json) -> str | None:
    match text(event, "type"):
        case "text":
            return speech_action(text(event, "text"))
        case "tool_call":
            return tool_action(text(event, "tool"), event.get("input"))
    return None


def _newest_records(log: Path) -> Iterator[Json]:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _PACKED_TAIL))
        tail = file.read(_PACKED_TAIL)
    for frame in last_frames(tail, zstandard.ZstdDecompressor(), is_relevant):
        yield from reversed(frame)
