"""What Cursor is doing, by the editor's store or the CLI's standard output."""

from __future__ import annotations

from pathlib import Path

from adapters.agents.cursor.headless import assistant_text
from adapters.agents.cursor.records import is_prompt
from adapters.agents.cursor.store import EditorStore
from adapters.agents.support.actions import newest_action, newest_action_in, speech_action, tool_action
from adapters.agents.support.lenient_json import Json, decoded, table, text

_BUBBLES_READ = 10
_TOOL_SUFFIX = "ToolCall"


def read_action(file: Path, session: str | None) -> str:
    if file.name == "stdout":
        return newest_action_in(file, _action_in_output)
    return newest_action(EditorStore(file).newest_bubbles(session or "", _BUBBLES_READ), _action_in_bubble)


def _action_in_output(event: Json) -> str | None:
    for name, call in table(event, "tool_call").items():
        if name.endswith(_TOOL_SUFFIX):
            return tool_action(name.removesuffix(_TOOL_SUFFIX), table(call, "args"))
    return speech_action(assistant_text(event))


def _action_in_bubble(bubble: Json) -> str | None:
    if is_prompt(bubble):
        return ""
    call = table(bubble, "toolFormerData")
    if text(call, "name"):
        return tool_action(call["name"], decoded(call.get("params")) | decoded(call.get("rawArgs")))
    return speech_action(text(bubble, "text"))
