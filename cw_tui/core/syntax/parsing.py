"""From a text to its syntax tree. A grammar is loaded when it is first needed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import Literal

from tree_sitter import Language, Node, Parser

Grammar = Literal["bash", "go", "javascript", "python", "rust", "typescript", "tsx"]
Span = tuple[int, int]
"""The first byte of a stretch of source, and the byte after its last."""

_BY_SUFFIX: dict[str, Grammar] = {
    ".sh": "bash",
    ".bash": "bash",
    ".go": "go",
    ".js": "javascript",
    ".cjs": "javascript",
    ".mjs": "javascript",
    ".jsx": "javascript",
    ".py": "python",
    ".rs": "rust",
    ".ts": "typescript",
    ".cts": "typescript",
    ".mts": "typescript",
    ".tsx": "tsx",
}


def grammar_of(path: str) -> Grammar | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)


def parse(grammar: Grammar, source: str) -> Node:
    """Never fails: what cannot be read becomes an `ERROR` node. Positions count the bytes of `encoded(source)`."""
    return _parser(grammar).parse(encoded(source)).root_node


def encoded(source: str) -> bytes:
    return source.encode(errors="surrogateescape")


def decoded(source: bytes) -> str:
    return source.decode(errors="surrogateescape")


def text_of(node: Node | None) -> str:
    return decoded(node.text) if node and node.text else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def descendants(node: Node) -> Iterator[Node]:
    """The node and the named nodes below it, in the order of the text. It does not recurse, so depth is no limit."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.named_children)


def replace_spans(source: str, replacements: Iterable[tuple[Span, str]]) -> str:
    """An empty span inserts its text. A span that overlaps one before it is ignored."""
    original = encoded(source)
    pieces: list[bytes] = []
    position = 0
    for (start, end), text in sorted(replacements, key=lambda replacement: replacement[0]):
        if start >= position:
            pieces += [original[position:start], encoded(text)]
            position = end
    pieces.append(original[position:])
    return decoded(b"".join(pieces))


@cache
def _parser(grammar: Grammar) -> Parser:
    if grammar in ("typescript", "tsx"):
        language = getattr(import_module("tree_sitter_typescript"), f"language_{grammar}")
    else:
        language = import_module(f"tree_sitter_{grammar}").language
    return Parser(Language(language()))
