"""Finding out what the agent has renamed, and giving a test the new names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from cw_tui.core.checks.languages.strings import rewrite_code_and_strings

_WORD = re.compile(r"\w+")
_BEFORE_A_MODULE_PATH = re.compile(r"""(?:from ?|require\(|import ?\(?|mock\(|patch\()["'`]$""")


def find_renames(
    lost_names: set[str], new_names: set[str], old_tests: Iterable[str], new_tests: Iterable[str]
) -> dict[str, str]:
    """Pairs each name that the code has lost with the new name that most often takes its place in the tests."""
    old_uses = _uses_by_line(lost_names, old_tests)
    new_uses = _uses_by_line(new_names, new_tests)
    votes: Counter[tuple[str, str]] = Counter()
    for line, old_names in old_uses.items():
        votes.update(zip(old_names, new_uses.get(line, []), strict=False))
    renames: dict[str, str] = {}
    for (old, new), _ in votes.most_common():
        if old not in renames and new not in renames.values():
            renames[old] = new
    return renames


def _uses_by_line(names: set[str], texts: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    """The names that each line uses. A line is keyed by its words, with those names left blank."""
    uses = {}
    for text in texts:
        for line in text.splitlines():
            words = _WORD.findall(line)
            used = [word for word in words if word in names]
            if used:
                with_blanks = tuple("" if word in names else word for word in words)
                uses[with_blanks] = used
    return uses


def apply_renames(path: str, text: str, renames: Mapping[str, str]) -> str:
    """A string is an expected value and stays, unless it is the path of a module or holds a doctest."""
    if not renames:
        return text

    def rename_in_code(code: str) -> str:
        return _WORD.sub(lambda word: renames.get(word[0], word[0]), code)

    def rename_in_string(string: str, code_before: str) -> str:
        holds_code = ">>> " in string or _BEFORE_A_MODULE_PATH.search(code_before[-12:])
        return rename_in_code(string) if holds_code else string

    return rewrite_code_and_strings(path, text, rename_in_code, rename_in_string)
