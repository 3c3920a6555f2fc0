"""Writing Markdown in which other people's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from adapters.text import one_line, plain

# A code span is left as it is: Markdown does nothing inside one.
_MARKUP = re.compile(r"(`[^`]+`)|([\\`*\[\]<>~&$]|(?<!\w)_|_(?!\w))")
# At the start of a line, these would begin a heading or a list.
_BLOCK_START = re.compile(r"^(?=[#+-])")


def escaped(text: object, limit: int = 200) -> str:
    """The text on one line, with its markup turned off."""
    return _MARKUP.sub(_escape_markup, one_line(str(text), limit))


def bullets(lines: Iterable[str]) -> str:
    """The lines are Markdown already."""
    return "\n".join("- " + _BLOCK_START.sub(r"\\", line) for line in lines)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], limit: int = 200) -> str:
    """`limit` is for each cell."""
    lines = [_table_row(head), _table_row(["---"] * len(head))]
    for row in rows:
        cells = [escaped(cell, limit).replace("|", "\\|") for cell in row]
        lines.append(_table_row(cells))
    return "\n".join(lines)


def fenced(text: str, language: str = "text") -> str:
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"


def _escape_markup(found: re.Match[str]) -> str:
    code_span, character = found.groups()
    return code_span or f"\\{character}"


def _table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
