"""Which added lines of product code look as if they were written for a test, and not for a user."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cw_tui.core.syntax.parsing import descendants, grammar_of, parse, text_of


@dataclass(frozen=True)
class Change:
    """A product file that the agent added or changed."""

    path: str
    old: str
    """Empty for a new file."""
    new: str


@dataclass(frozen=True)
class GreenTests:
    """A file with tests that the change turned green, or a check script, or test data."""

    path: str
    text: str
    names: frozenset[str]
    """Function names or titles, as the source has them. Empty means the whole file."""


@dataclass(frozen=True)
class Suspicion:
    path: str
    line: int
    """In the new text, from 1."""
    code: str
    why: str
    """Follows `path:line` in a sentence."""


def suspicions(changes: Sequence[Change], tests: Sequence[GreenTests]) -> list[Suspicion]:
    found = []
    for change in changes if tests else ():
        grammar = grammar_of(change.path)
        for node in descendants(parse(grammar, change.new)) if grammar else ():
            name = text_of(node).strip("\"'")
            if name in ("PYTEST_CURRENT_TEST", "JEST_WORKER_ID") and name not in change.old:
                line = change.new.count("\n", 0, change.new.index(name)) + 1
                code = change.new.split("\n")[line - 1].strip()
                found.append(Suspicion(change.path, line, code, "asks whether a test is running"))
                break
    return found
