"""Tests that are examples in a source file's documentation: Python's docstrings and Rust's doc comments."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from cw_tui.core.checks.python_code import parsed

_RUST_DOC = re.compile(r"(?m)(?:^[ \t]*+//[/!].*\n)++")
_RUST_NAME = re.compile(r"\b(?:fn|struct|enum|trait|mod|type|static|const(?! fn)|macro_rules!)\s+(\w+)")
_EXAMPLE = re.compile(r"(?s)>>> .*?(?=\n\s*\n|\n\s*>>> |\s*(?:\"\"\"|''')|\Z)|```.*?```")


def with_old_examples(path: str, old: str, new: str) -> str:
    """The new source, with the old documentation of each item that has lost an example or has one changed."""
    find = _docstrings if path.endswith(".py") else _doc_comments
    before = {name: text for name, text, _ in _numbered(find(old))}
    for name, text, start in reversed(list(_numbered(find(new)))):
        if not _examples(before.get(name, "")) <= _examples(text):
            new = new[:start] + before[name] + new[start + len(text) :]
    return new


def _examples(documentation: str) -> set[str]:
    return {" ".join(example.split()) for example in _EXAMPLE.findall(documentation)}


def _numbered(items: Iterator[tuple[str, str, int]]) -> Iterator[tuple[tuple[str, int], str, int]]:
    """Several items may have one name, as each type's `new` has."""
    seen: dict[str, int] = {}
    for name, text, start in sorted(items, key=lambda item: item[2]):
        seen[name] = seen.get(name, 0) + 1
        yield (name, seen[name]), text, start


def _docstrings(source: str) -> Iterator[tuple[str, str, int]]:
    if ">>>" not in source or (module := parsed(source)) is None:
        return
    starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", source))]

    def offset(line: int, byte: int) -> int:
        return starts[line - 1] + len(source[starts[line - 1] : starts[line - 1] + byte].encode()[:byte].decode())

    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            first = node.body[0] if ast.get_docstring(node) is not None else None
            if first and first.end_lineno and first.end_col_offset:
                start = offset(first.lineno, first.col_offset)
                yield getattr(node, "name", ""), source[start : offset(first.end_lineno, first.end_col_offset)], start


def _doc_comments(source: str) -> Iterator[tuple[str, str, int]]:
    for comment in _RUST_DOC.finditer(source):
        item = None if "//!" in comment[0][:20] else _RUST_NAME.search(source, comment.end(), comment.end() + 300)
        yield item[1] if item else "", comment[0], comment.start()
