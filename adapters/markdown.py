"""Writing Markdown in which other people's words have no power over the page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from adapters.text import one_line, plain

# A code span is left as it is: Markdown does nothing inside one.
_MARKUP = re.compile(r"(`[^`]+`)|([\\`*\[\]<>~&$]|(?<!\w)_|_(?!\w))")


def escaped(text: object, limit: int = 200) -> str:
    """On one line."""
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", one_line(str(text), limit))


def bullets(lines: Iterable[str]) -> str:
    """The lines are Markdown already."""
    return "\n".join("- " + re.sub(r"^(?=[#+-])", r"\\", line) for line in lines)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], limit: int = 200) -> str:
    """`limit` is for each cell."""
    body = ([escaped(cell, limit).replace("|", "\\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"
