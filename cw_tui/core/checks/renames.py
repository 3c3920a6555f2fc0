"""Finding out what the code has renamed, and giving a test the new names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

_WORD = re.compile(r"\w+")
_DEFINED = re.compile(
    r"\b(?:def|class|function|fn|struct|enum|trait|type|interface|func(?: \([^()\n]{0,200}\))?"
    r"|export (?:const|let)|pub (?:const|static)) (\w+)|\bexports\.(\w+) ?=|^(?:const )?(\w+) ?=",
    re.MULTILINE,
)
_STRING_OR_WORD = re.compile(r"""("(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)|\w+""")


def defined(path: str, source: str) -> set[str]:
    """The names of a module and of what it defines, less its inline tests."""
    code = re.sub(r"#\[(?:\w+::)?test\]\s*(?:async )?fn \w+", "", source)
    return {PurePosixPath(path).stem, *(found[found.lastindex or 0] for found in _DEFINED.finditer(code))}


def renames(gone: set[str], fresh: set[str], old_tests: Iterable[str], new_tests: Iterable[str]) -> dict[str, str]:
    """Pairs each name that the code has lost with the new one that stands in its place in the tests."""
    before, now = _uses(gone, old_tests), _uses(fresh, new_tests)
    votes = Counter(pair for line in before if line in now for pair in zip(before[line], now[line], strict=False))
    pairs: dict[str, str] = {}
    for (old, new), _ in votes.most_common():
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    return pairs


def renamed(text: str, pairs: Mapping[str, str]) -> str:
    """A string is an expected value and stays, unless it is the path of a module."""

    def word(found: re.Match[str]) -> str:
        return pairs.get(found[0], found[0])

    def piece(found: re.Match[str]) -> str:
        if not found[1]:
            return word(found)
        is_path = re.search(
            r"(?:from |require\(|import ?\(?|mock\(|patch\()$", text[max(0, found.start() - 10) : found.start()]
        )
        return _WORD.sub(word, found[1]) if is_path else found[1]

    return _STRING_OR_WORD.sub(piece, text)


def _uses(names: set[str], texts: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    """For the words of each line that uses some of the names, with those left blank: the names."""
    uses = {}
    for words in (_WORD.findall(line) for text in texts for line in text.splitlines()):
        if used := [word for word in words if word in names]:
            uses[tuple("" if word in names else word for word in words)] = used
    return uses
