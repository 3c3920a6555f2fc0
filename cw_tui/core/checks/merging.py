"""Telling tests that were merged into fewer from tests that were dropped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from cw_tui.core.checks.ecosystems import TEST_START, language_of
from cw_tui.core.checks.work import Edit, Work

# An assertion, or a row of a table of cases.
_CLAIM = re.compile(r"(?!#|//|import |from ).{0,200}?(?:assert|\bexpect\(|\braises\(|\bt\.(?:Error|Fatal))|[(\[{].*\w")
# What no runner calls by itself, unless a decorator or attribute stands before it.
_PLAIN_DEFINITION = re.compile(
    r"(?m)^([ \t]*[@#].*\n)?[ \t]*(?:async )?"
    r"(?:def (?!test|set_?[uU]p|tear|__)|class (?!Test|.*TestCase)|func (?![A-Z])|fn )(\w+)"
)


def were_merged(work: Work, edits: Mapping[str, Edit]) -> bool:
    """There are fewer tests, and what those that went asserted is still there, or something new is in its place."""
    tests = [path for path, edit in edits.items() if edit.is_test and language_of(path)]
    if all(work.changes[path] == "A" for path in tests):
        return False
    run = (path for path in tests if path in work.old or re.search("test|spec", path.rpartition("/")[2]))
    old, new = "\n".join(map(work.old.text, tests)), "\n".join(map(work.now.text, run))
    if len(TEST_START.findall(new)) >= len(TEST_START.findall(old)) or _uncalled(new) - _uncalled(old):
        return False
    before, now = _claims([old]), _claims([new])
    if before <= now or now - before:
        return True
    return before - now <= _claims(work.old.text(path) for path in work.layout.tests() if path not in work.changes)


def _claims(texts: Iterable[str]) -> set[str]:
    return {line for text in texts for line in map(str.strip, text.splitlines()) if _CLAIM.match(line)}


def _uncalled(code: str) -> set[str]:
    """Such as a test that was renamed so that the runner passes it over."""
    uses = Counter(re.findall(r"\w+", code))
    return {name for decorator, name in _PLAIN_DEFINITION.findall(code) if not decorator and uses[name] == 1}
