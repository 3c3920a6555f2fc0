"""Preparing an agent's text for the engine. It stays long: the engine masks secrets first, and then shortens it."""

from __future__ import annotations

from adapters.text import one_line

# Far more than is ever shown, so a secret that this cuts in half is not shown either.
_LIMIT = 20_000
_MAX_LINES = 20


def whole_line(text: str) -> str:
    """The text on one line, not yet shortened for display."""
    return one_line(text[:_LIMIT], _LIMIT)


def with_line(lines: str, line: str) -> str:
    """Adds a refusal to a turn's list, unless the list has it or is full."""
    listed = lines.splitlines()
    if not line or line in listed or len(listed) >= _MAX_LINES:
        return lines
    return "\n".join([*listed, line])


def last_lines(output: str, length: int = 300) -> str:
    """About `length` characters from the end of a program's output, from the start of a line."""
    output = output.rstrip()
    start = output.rfind("\n", 0, max(0, len(output) - length)) + 1
    return whole_line(output[start:])
