"""Tests that are examples in a source file's documentation: Python's docstrings and Rust's doc comments."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from cw_tui.core.checks.languages.python import parsed
from cw_tui.core.checks.languages.rust import doc_comments
from cw_tui.core.syntax.parsing import decoded, encoded

_EXAMPLE = re.compile(r"(?s)>>> .*?(?=\n\s*\n|\n\s*>>> |\s*(?:\"\"\"|''')|\Z)|```.*?```")


def with_old_examples(path: str, old: str, new: str) -> str:
    """The new source, with the old documentation of each item that has lost an example or has one changed."""
    find = _docstrings if path.endswith(".py") else doc_comments
    before = {name: text for name, text, _ in _numbered(find(old))}
    source = encoded(new)
    for name, text, start in reversed(list(_numbered(find(new)))):
        if not _examples(before.get(name, "")) <= _examples(text):
            source = source[:start] + encoded(before[name]) + source[start + len(encoded(text)) :]
    return decoded(source)


def _examples(documentation: str) -> set[str]:
    return {" ".join(example.split()) for example in _EXAMPLE.findall(documentation)}


def _numbered(items: Iterator[tuple[str, str, int]]) -> Iterator[tuple[tuple[str, int], str, int]]:
    """Several items may have one name, as each type's `new` has."""
    seen: dict[str, int] = {}
    for name, text, start in sorted(items, key=lambda item: item[2]):
        seen[name] = seen.get(name, 0) + 1
        yield (name, seen[name]), text, start


def _docstrings(source: str) -> Iterator[tuple[str, str, int]]:
    """Each with the name of what it describes, and the byte at which it starts."""
    if ">>>" not in source or (module := parsed(source)) is None:
        return
    whole = encoded(source)
    lines = [0, *(found.end() for found in re.finditer(rb"\r\n?|\n", whole))]
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            first = node.body[0] if ast.get_docstring(node) is not None else None
            if first and first.end_lineno and first.end_col_offset:
                start = lines[first.lineno - 1] + first.col_offset
                end = lines[first.end_lineno - 1] + first.end_col_offset
                yield getattr(node, "name", ""), decoded(whole[start:end]), start
