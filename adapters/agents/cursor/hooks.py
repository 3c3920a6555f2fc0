"""Cursor's entries in `.cursor/hooks.json`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from adapters.hooks import Hook, HookSet

RESPONSE_TIMEOUT = 15


def workspace_roots(payload: Mapping[str, Any]) -> list[str]:
    roots = payload.get("workspace_roots")
    if not isinstance(roots, list):
        return []
    paths = [native_path(root) for root in roots if isinstance(root, str)]
    return [path for path in paths if os.path.isdir(path)]


def native_path(path: str) -> str:
    """Cursor writes a Windows path as a URI does: `/c:/work`."""
    return re.sub(r"^/(?=[A-Za-z]:)", "", path)


STOP = Hook(
    name="cursor-stop",
    event="stop",
    session_key="conversation_id",
    reply=lambda text: {} if text is None else {"followup_message": text},
    # A follow-up to an aborted turn would restart an agent that its owner has just stopped.
    waits=lambda payload: payload.get("status") == "completed",
    folders=workspace_roots,
)
RESPONSE = Hook(
    name="cursor-response",
    event="afterAgentResponse",
    session_key="conversation_id",
    reply=lambda text: {},
    waits=lambda payload: False,
    folders=workspace_roots,
)


def _entry(hook: Hook, command: str, timeout: int, loop_limit: int) -> dict[str, Any]:
    # Only Windows quotes this way, and there PowerShell takes a quoted path for a string unless it is called.
    if command.startswith('"'):
        command = f"& {command}"
    if hook is STOP:
        return {"command": command, "timeout": timeout, "loop_limit": loop_limit}
    return {"command": command, "timeout": RESPONSE_TIMEOUT}


HOOKS = HookSet(
    "cursor",
    ".cursor/hooks.json",
    (STOP, RESPONSE),
    _entry,
    defaults={"version": 1},
    after_install="Cursor runs it in a trusted workspace, each time its agent ends a turn; send a message to begin.",
)
