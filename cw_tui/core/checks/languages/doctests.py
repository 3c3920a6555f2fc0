"""Tests that are examples in a source file's documentation: Python's docstrings and Rust's doc comments."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from cw_tui.core.checks.languages.python import parse_python
from cw_tui.core.checks.languages.rust_items import COMMENT_NODES, item_name
from cw_tui.core.syntax.parsing import Span, decoded, descendants, encoded, parse, replace_spans

_EXAMPLE = re.compile(r"(?s)>>> .*?(?=\n\s*\n|\n\s*>>> |\s*(?:\"\"\"|''')|\Z)|```.*?```")
_RUST_DOCUMENTATION = re.compile(r"```|//[/!]|/\*[*!]")


class _Documentation(NamedTuple):
    subject: str
    """The name of what it describes. Empty for the module."""
    text: str
    span: Span


def with_old_examples(path: str, old: str, new: str) -> str:
    """The new source, with the old documentation of each item that has lost an example or has one changed."""
    old_documentation = _documentation(path, old)
    replacements = []
    for key, now in _documentation(path, new).items():
        before = old_documentation.get(key)
        if before and not _examples(before.text) <= _examples(now.text):
            replacements.append((now.span, before.text))
    return replace_spans(new, replacements)


def _examples(documentation: str) -> set[str]:
    return {" ".join(example.split()) for example in _EXAMPLE.findall(documentation)}


def _documentation(path: str, source: str) -> dict[tuple[str, int], _Documentation]:
    """By subject and number, since several items may have one name, as each type's `new` has."""
    found = _python_docstrings(source) if path.endswith(".py") else _rust_doc_comments(source)
    counts: Counter[str] = Counter()
    numbered = {}
    for documentation in sorted(found, key=lambda documentation: documentation.span):
        counts[documentation.subject] += 1
        numbered[documentation.subject, counts[documentation.subject]] = documentation
    return numbered


def _python_docstrings(source: str) -> Iterator[_Documentation]:
    module = parse_python(source) if ">>>" in source else None
    if module is None:
        return
    content = encoded(source)
    line_starts = [0, *(line_break.end() for line_break in re.finditer(rb"\r\n?|\n", content))]
    for node in ast.walk(module):
        docstring = _docstring_of(node)
        if docstring and docstring.end_lineno and docstring.end_col_offset:
            start = line_starts[docstring.lineno - 1] + docstring.col_offset
            end = line_starts[docstring.end_lineno - 1] + docstring.end_col_offset
            yield _Documentation(getattr(node, "name", ""), decoded(content[start:end]), (start, end))


def _docstring_of(node: ast.AST) -> ast.stmt | None:
    if not isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    return None if ast.get_docstring(node) is None else node.body[0]


def _rust_doc_comments(source: str) -> Iterator[_Documentation]:
    """Consecutive comments of one style count as one."""
    if not _RUST_DOCUMENTATION.search(source):
        return
    content = encoded(source)
    for parent in descendants(parse("rust", source)):
        for style, group in groupby(parent.named_children, key=_doc_comment_style):
            if style is None:
                continue
            comments = list(group)
            start = comments[0].start_byte
            end = comments[-1].end_byte
            subject = "" if style == "inner" else _name_of_item_after(comments[-1])
            yield _Documentation(subject, decoded(content[start:end]), (start, end))


def _doc_comment_style(node: Node) -> str | None:
    """`inner` for `//!`, `outer` for `///`, and None for any other node."""
    if node.type not in COMMENT_NODES or not node.child_by_field_name("doc"):
        return None
    return "inner" if node.child_by_field_name("inner") else "outer"


def _name_of_item_after(comment: Node) -> str:
    node = comment.next_named_sibling
    while node and node.type in (*COMMENT_NODES, "attribute_item"):
        node = node.next_named_sibling
    return item_name(node) if node else ""
