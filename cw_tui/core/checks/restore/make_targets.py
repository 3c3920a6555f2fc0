"""Restoring the check in a Makefile, while its build stays as the agent wrote it."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable

from cw_tui.core.checks.languages.makefile import Statement, read_statements

# Variables and targets that change how every recipe runs.
_SPECIAL_NAME = re.compile(r"SHELL|PATH|(?:GNU)?MAKEFLAGS|\.(?!PHONY$)[A-Z_]+")
# What a build gains when the code grows.
_BUILD_INPUT = re.compile(r"[\w./$(){}-]+\.(?:c|cc|cpp|h|hpp|o|a)|-[lLI]\S+|-pthread")

_Key = tuple[str, tuple[str, ...], int]
"""A statement's kind and names, and how many such statements there are up to it."""
_Statements = dict[_Key, Statement]


def with_old_check(old_text: str, new_text: str, check_names: Collection[str]) -> str:
    """The old Makefile with the new one's build. It is `new_text` itself if the check is the same in both."""
    old = _by_key(read_statements(old_text))
    new = _by_key(read_statements(new_text))
    old_check = _guarded(old, check_names)
    new_check = _guarded(new, check_names)
    refused = {key for key in new_check if not _only_adds_inputs(old.get(key), new[key])}
    keeps_old_check_in_order = list(old_check) == [key for key in new_check if key in old]
    if keeps_old_check_in_order and not refused:
        return new_text
    merged = old_check | {key: statement for key, statement in new.items() if key not in refused}
    return "".join(f"{merged[key].text}\n" for key in _in_order(merged, old, new))


def _by_key(found: Iterable[Statement]) -> _Statements:
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    by_key: _Statements = {}
    for statement in found:
        identity = (statement.kind, statement.names)
        counts[identity] += 1
        by_key[*identity, counts[identity]] = statement
    return by_key


def _guarded(found: _Statements, check_names: Collection[str]) -> _Statements:
    def is_guarded(statement: Statement) -> bool:
        if statement.kind == "directive":
            return True
        return any(name in check_names or _SPECIAL_NAME.fullmatch(name) for name in statement.names)

    return {key: statement for key, statement in found.items() if is_guarded(statement)}


def _in_order(keys: Collection[_Key], old: _Statements, new: _Statements) -> list[_Key]:
    """Old statements keep their order, and a new one follows the old one before it."""
    positions = {key: position for position, key in enumerate(old) if key in keys}
    previous = -1
    for key, statement in new.items():
        if key in old:
            previous = positions[key]
        elif key in keys:
            # A new rule goes last, where it cannot become the default goal.
            positions[key] = len(old) if statement.kind == "rule" else previous
    return sorted(positions, key=lambda key: positions[key])


def _only_adds_inputs(old: Statement | None, new: Statement) -> bool:
    if old is None:
        is_appending = new.kind == "variable" and "+=" in new.text
        return is_appending and _are_build_inputs(new.value.split())
    old_words = old.text.split()
    new_words = new.text.split()
    if old_words == new_words:
        return True
    matcher = difflib.SequenceMatcher(None, old_words, new_words, autojunk=False)
    for change, _, _, start, end in matcher.get_opcodes():
        adds_inputs = change == "insert" and _are_build_inputs(new_words[start:end])
        if change != "equal" and not adds_inputs:
            return False
    return True


def _are_build_inputs(words: list[str]) -> bool:
    return all(map(_BUILD_INPUT.fullmatch, words))
