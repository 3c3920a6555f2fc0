"""An agent's words on their way to the engine, which masks the secrets in them and only then shortens them."""

from __future__ import annotations

from adapters.text import one_line

# Far more than is ever shown, so a secret that this cuts in half is not shown either.
_LIMIT = 20_000
_MOST_LINES = 20


def whole_line(text: str) -> str:
    return one_line(text[:_LIMIT], _LIMIT)


def with_line(lines: str, line: str) -> str:
    """Adds a refusal to a turn's list, unless the list has it or is full."""
    listed = lines.splitlines()
    is_wanted = line and line not in listed and len(listed) < _MOST_LINES
    return "\n".join([*listed, line]) if is_wanted else lines


def last_lines(output: str, length: int = 300) -> str:
    """About so many characters from the end of a program's output, beginning where a line does."""
    output = output.rstrip()
    start = output.rfind("\n", 0, max(0, len(output) - length)) + 1
    return whole_line(output[start:])
