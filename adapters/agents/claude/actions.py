"""What Claude Code is doing, by its transcript or its standard output."""

from __future__ import annotations

from adapters.agents.claude.records import blocks
from adapters.agents.claude.transcript import prompt_of
from adapters.agents.support.actions import speech_action, tool_action
from adapters.agents.support.lenient_json import Json
from adapters.agents.support.transcript import text_of


def action_of(record: Json) -> str | None:
    if prompt_of(record) is not None:
        return ""
    if record["type"] != "assistant":
        return None
    calls = blocks(record, "tool_use")
    if calls:
        return tool_action(calls[-1]["name"], calls[-1]["input"])
    return speech_action(text_of(record["message"]["content"]))
