"""Splitting Markdown into blocks, in bounded time and memory."""

from __future__ import annotations

from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.front_matter import front_matter_plugin

MAX_LINES = 50_000
MAX_DEPTH = 20
# A list item takes five tokens, and two levels.
_MAX_TOKENS = 5 * MAX_LINES + 1000
_MAX_LEVEL = 2 * MAX_DEPTH + 3
_MAX_STEPS = 600_000
_CHARACTERS_PER_STEP = 50


class TooComplex(Exception):
    """Its message follows the document's name, and ends with how to fix it."""


class _BoundedTokens(list[Token]):
    """One line of `- - - -` or `||||` is many blocks, so the size of the text does not bound the memory."""

    def append(self, token: Token) -> None:
        if token.level >= _MAX_LEVEL:
            raise TooComplex(f"nests lists or quotes over {MAX_DEPTH} deep. Flatten it.")
        if len(self) >= _MAX_TOKENS:
            raise TooComplex(f"has over {MAX_LINES:,} list items, paragraphs and table cells. Shorten it.")
        super().append(token)


def blocks_of(text: str) -> list[Token]:
    """Raises `TooComplex`."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise TooComplex(f"has over {MAX_LINES:,} lines. Shorten it.")
    parser = _parser()
    tokens = _BoundedTokens()
    parser.block.parse(text, parser, {"steps": 0}, tokens)
    return tokens


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_LEVEL + 1}).enable("table").use(front_matter_plugin)
    # `alt` also runs the counter whenever one of these rules looks ahead for its end.
    looking_ahead = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("front_matter", "step", _count_step, {"alt": looking_ahead})
    return parser


def _count_step(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Counts each look at a line. A quote reads on to the next blank line, so many with none between are quadratic."""
    state.env["steps"] += 1 + (state.eMarks[line] - state.bMarks[line]) // _CHARACTERS_PER_STEP
    if state.env["steps"] > _MAX_STEPS:
        raise TooComplex(
            "has too many quotes and lists that nest or run into each other. Flatten it, and add blank lines."
        )
    return False
