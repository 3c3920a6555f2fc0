"""From a text to its syntax tree. A grammar is loaded when it is first needed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import Literal

from tree_sitter import Language, Node, Parser

Grammar = Literal["bash", "go", "javascript", "python", "rust", "typescript", "tsx"]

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


def descendants(node: Node) -> Iterator[Node]:
    """The node and the named nodes below it, in the order of the text. Any depth will do."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


@cache
def _parser(grammar: Grammar) -> Parser:
    if grammar in ("typescript", "tsx"):
        language = getattr(import_module("tree_sitter_typescript"), f"language_{grammar}")
    else:
        language = import_module(f"tree_sitter_{grammar}").language
    return Parser(Language(language()))
