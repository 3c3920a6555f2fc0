"""Reading what the owner has typed or tapped on the reply topic."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

CONTROLS = ("status", "pause", "resume", "stop")
BUTTONS = ("accept", "refuse", "drop", "continue", "done", "blocked")

_ANY_BUTTON = "|".join(BUTTONS)
_TAP = re.compile(rf"(?P<verb>{_ANY_BUTTON}) (?P<name>.+?) \[(?P<project>.*) (?P<key>[0-9a-f]{{8}})\]")
_VERB = re.compile(rf"({_ANY_BUTTON})\s+(.+)", re.IGNORECASE)
_BEFORE_NAME = r"(?:(?:task|agent)\s*)?[#＃]?"
# `4.5`, `4:30` and `4th` do not name task 4. Chinese has no spaces.
_END_OF_NAME = r"(?=\s|\Z|[:,](?!\d)|\.(?!\S)|[\u3000-\u9fff，：])"
_SEPARATOR = r"(?:\s*[:,，：、]|[.。]|\s+[-–—](?=\s))?\s*"
_FINAL_PUNCTUATION = " .!?。！？"


class Reply(NamedTuple):
    verb: str
    """`answer`, or one of `CONTROLS` and `BUTTONS`."""
    name: str = ""
    text: str = ""
    project: str = ""
    """Empty unless the message names one."""
    key: str = ""
    """Of the message whose button was tapped."""


def button_text(verb: str, name: str, project: str, key: str) -> str:
    return f"{verb} {name} [{project} {key}]"


def read_reply(message: str, project: str, names: Collection[str]) -> Reply | None:
    """`names` are those of the tasks and agents that have a question."""
    message = message.strip()
    tap = _TAP.fullmatch(message)
    if tap:
        return Reply(**tap.groupdict())
    reply = _read_typed(message, names)
    if reply:
        return reply
    _, rest = _after_name(message, [project]) or ("", "")
    reply = _read_typed(rest, names)
    return reply._replace(project=project) if reply else None


def _read_typed(message: str, names: Collection[str]) -> Reply | None:
    bare = message.rstrip(_FINAL_PUNCTUATION)
    if bare.lower() in CONTROLS:
        return Reply(bare.lower())
    answer = _after_name(message, names)
    if answer:
        return Reply("answer", *answer)
    order = _VERB.fullmatch(bare)
    if order is None:
        return None
    name, rest = _after_name(order[2], names) or ("", "")
    return Reply(order[1].lower(), name) if name and not rest else None


def _after_name(message: str, names: Collection[str]) -> tuple[str, str] | None:
    """The name that it begins with, and the rest. The longest name wins, and then the one in the same case."""
    readings = []
    for name in names:
        match = re.match(_BEFORE_NAME + re.escape(name) + _END_OF_NAME + _SEPARATOR, message, re.IGNORECASE)
        if match:
            readings.append((match.end(), name in match[0], name))
    if not readings:
        return None
    end, _, name = max(readings)
    return name, message[end:]
