"""Saying in one line what an agent is doing, in the same words for each. See `Agent.read_action`."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json, text
from adapters.agents.support.texts import whole_line
from adapters.tail import backwards

ActionOf = Callable[[Json], str | None]
"""None for a record that is no action, such as a tool's result. Empty for one that begins a turn."""

LOOK_BACK = 2 << 20
# The argument that says most about a call, best first.
_SUBJECTS = ("command", "cmd", "file_path", "filePath", "pattern", "path", "url", "query", "description")
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "run_terminal_cmd")
_SHELL_CALL = re.compile(r"\S*sh -l?c ")


def tool_action(tool: str, arguments: object) -> str:
    """Such as `Edit src/cart.py`."""
    subject = next(filter(None, (text(arguments, key) for key in _SUBJECTS)), "")
    name = "Bash" if tool in _SHELL_TOOLS else tool[:1].upper() + tool[1:]
    return whole_line(f"{name} {_without_shell(subject)}")


def speech_action(message: str) -> str | None:
    return whole_line(message) or None


def newest_action(newest_first: Iterable[Json], action_of: ActionOf) -> str:
    for record in newest_first:
        with contextlib.suppress(*SHAPE_ERRORS):
            action = action_of(record)
            if action is not None:
                return action
    return ""


def newest_action_in(file: Path, action_of: ActionOf) -> str:
    """Of a JSONL file."""
    return newest_action((record for _, record in backwards(file, limit=LOOK_BACK)), action_of)


def _without_shell(command: str) -> str:
    """`bash -lc 'make test'` is `make test`."""
    if _SHELL_CALL.match(command):
        with contextlib.suppress(ValueError):
            _shell, _flag, script = shlex.split(command)
            return script
    return command
