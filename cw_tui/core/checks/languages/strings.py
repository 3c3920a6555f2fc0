"""Telling the text of strings in a source file from its code and comments."""

from __future__ import annotations

import re
from collections.abc import Callable

from cw_tui.core.syntax.parsing import Span, decoded, descendants, encoded, grammar_of, parse

_STRING_CONTENT_NODES = (
    "string_content", "string_fragment", "raw_string", "heredoc_body", "regex_pattern", "jsx_text",
    "interpreted_string_literal_content", "raw_string_literal_content",
)  # fmt: skip
# For the languages that cw has no grammar for.
_QUOTED = re.compile(rb""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'""")


def rewrite_code_and_strings(
    path: str, source: str, rewrite_code: Callable[[str], str], rewrite_string: Callable[[str, str], str]
) -> str:
    """`rewrite_string` is given a string's text, and the code just before it."""
    content = encoded(source)
    pieces = []
    position = 0
    for start, end in _string_spans(path, source):
        if start < position:
            continue  # it is inside another string
        code = decoded(content[position:start])
        pieces.append(rewrite_code(code))
        pieces.append(rewrite_string(decoded(content[start:end]), code))
        position = end
    pieces.append(rewrite_code(decoded(content[position:])))
    return "".join(pieces)


def blank_strings(path: str, source: str) -> str:
    """Each character in a string becomes `_`, so that positions stay as they are."""
    return rewrite_code_and_strings(path, source, lambda code: code, lambda string, _: re.sub(".", "_", string))


def _string_spans(path: str, source: str) -> list[Span]:
    grammar = grammar_of(path)
    if grammar:
        return [node.byte_range for node in descendants(parse(grammar, source)) if node.type in _STRING_CONTENT_NODES]
    return [(quoted.start() + 1, quoted.end() - 1) for quoted in _QUOTED.finditer(encoded(source))]
