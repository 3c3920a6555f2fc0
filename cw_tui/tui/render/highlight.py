"""Code in its language's colours. Green and red are left to say what was added and removed."""

from __future__ import annotations

from functools import cached_property

from rich.style import Style
from rich.text import Text

# Highlighting takes about 0.1 ms a line, and a screen waits for a whole block.
LINES_IN_A_BLOCK = 150
TOKEN_STYLES: dict[tuple[str, ...], Style] = {
    ("Keyword",): Style(color="magenta"),
    ("Operator", "Word"): Style(color="magenta"),
    ("Name", "Function"): Style(color="blue", bold=True),
    ("Name", "Class"): Style(color="blue", bold=True),
    ("Name", "Tag"): Style(color="blue"),
    ("Name", "Decorator"): Style(color="blue"),
    ("Literal", "String"): Style(color="yellow"),
    ("Literal", "Number"): Style(color="cyan"),
    ("Comment",): Style(dim=True),
    ("Generic", "Heading"): Style(bold=True),
    ("Generic", "Subheading"): Style(bold=True),
}


class CodeBlock:
    """Lines that follow each other in a file. They are highlighted together, when the first of them is wanted."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lines: list[str] = []

    @property
    def is_full(self) -> bool:
        return len(self._lines) >= LINES_IN_A_BLOCK

    def add(self, line: str) -> int:
        """Returns its index."""
        self._lines.append(line)
        return len(self._lines) - 1

    def highlighted(self, index: int, base_style: str) -> Text:
        plain = self._lines[index]
        coloured = self._coloured_lines[index : index + 1]
        is_intact = coloured and coloured[0].plain == plain  # a lexer may drop a byte order mark
        return Text(plain, base_style, spans=list(coloured[0].spans) if is_intact else None)

    @cached_property
    def _coloured_lines(self) -> list[Text]:
        from rich.syntax import ANSISyntaxTheme, Syntax  # not before the first diff

        language = self._path.rpartition("/")[2].rpartition(".")[2] or "text"
        syntax = Syntax("", language, theme=ANSISyntaxTheme(TOKEN_STYLES))
        return list(syntax.highlight("\n".join(self._lines)).split("\n", allow_blank=True))
