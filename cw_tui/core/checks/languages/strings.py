"""Where the text of strings lies in a file of code, as opposed to code and comments."""

from __future__ import annotations

import re
from collections.abc import Callable

from cw_tui.core.syntax.parsing import decoded, descendants, encoded, grammar_of, parse

_CONTENTS = (
    "string_content", "string_fragment", "raw_string", "heredoc_body", "regex_pattern", "jsx_text",
    "interpreted_string_literal_content", "raw_string_literal_content",
)  # fmt: skip
# For the languages that have no grammar here.
_QUOTED = re.compile(rb""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'""")


def rewritten(path: str, source: str, code: Callable[[str], str], string: Callable[[str, str], str]) -> str:
    """Each stretch of code through `code`. `string` gets a string's text, and the code just before it."""
    whole, pieces, reached = encoded(source), [], 0
    for start, end in _strings(path, source):
        if start >= reached:
            before = decoded(whole[reached:start])
            pieces += [code(before), string(decoded(whole[start:end]), before)]
            reached = end
    return "".join(pieces) + code(decoded(whole[reached:]))


def _strings(path: str, source: str) -> list[tuple[int, int]]:
    if grammar := grammar_of(path):
        return [node.byte_range for node in descendants(parse(grammar, source)) if node.type in _CONTENTS]
    return [(found.start() + 1, found.end() - 1) for found in _QUOTED.finditer(encoded(source))]
