"""What opencode is doing, by its database. Its standard output names a tool only once that has ended."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path

from adapters.agents.opencode.messages import Message
from adapters.agents.opencode.store import OpencodeStore
from adapters.agents.support.actions import newest_action, speech_action, tool_action
from adapters.agents.support.lenient_json import Json, table, text

_MESSAGES_READ = 4


def read_action(file: Path, session: str | None) -> str:
    is_standard_output = file.name == "stdout"  # until the database has the turn
    if is_standard_output or not session:
        return ""
    with contextlib.closing(OpencodeStore({"OPENCODE_DB": str(file)})) as store:
        return newest_action(_parts_since_prompt(store.messages_newest_first(session, _MESSAGES_READ)), _action_of)


def _parts_since_prompt(newest_first: Iterable[Message]) -> Iterable[Json]:
    for message in newest_first:
        if message.from_user:
            return
        yield from reversed(message.parts)


def _action_of(part: Json) -> str | None:
    match text(part, "type"):
        case "tool":
            return tool_action(text(part, "tool"), table(part, "state", "input"))
        case "text":
            return speech_action(text(part, "text"))
    return None
