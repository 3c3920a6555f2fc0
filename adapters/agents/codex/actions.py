"""What Codex is doing, by its rollout or its standard output."""

from __future__ import annotations

import re

from adapters.agents.support.actions import speech_action, tool_action
from adapters.agents.support.lenient_json import Json, decoded, table
from adapters.agents.support.transcript import text_of

_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$")


def action_of(record: Json) -> str | None:
    if "payload" in record:
        return _in_rollout(record["payload"])
    return _in_output(record["type"], table(record, "item"))


def _in_rollout(payload: Json) -> str | None:
    match payload:
        case {"type": "task_started"} | {"item": {"type": "UserMessage" | "HookPrompt"}}:
            return ""
        case {"item": {"type": "AgentMessage", "content": content}}:
            return speech_action(text_of(content))
        case {"type": "function_call", "name": "write_stdin"}:
            return None  # it waits for the command before
        case {"type": "function_call", "name": str(tool), "arguments": arguments}:
            return tool_action(tool, decoded(arguments))
        case {"type": "custom_tool_call", "name": str(tool), "input": str(given)}:
            patched = _PATCHED_FILE.search(given)
            return tool_action("Edit", {"path": patched[1]}) if patched else tool_action(tool, {"command": given})
    return None


def _in_output(event: str, item: Json) -> str | None:
    match event, item:
        case "item.started", {"type": "command_execution"}:
            return tool_action("Bash", item)
        case _, {"type": "file_change", "changes": [change, *_]}:
            return tool_action("Edit", change)
        case _, {"type": "mcp_tool_call", "tool": str(tool)}:
            return tool_action(tool, item.get("arguments"))
        case _, {"type": "web_search"}:
            return tool_action("Search", item)
        case _, {"type": "agent_message", "text": str(message)}:
            return speech_action(message)
    return None
