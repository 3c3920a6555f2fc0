"""Globs as `.gitignore` has them: one without a slash holds at any depth, and a folder covers what is in it."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Iterator
from functools import cached_property

import bracex
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

_ANY_DEPTH = "^(?:.+/)?"


class Globs:
    """With `{a,b}` and without `!`. As in git, a glob that makes no sense matches nothing."""

    def __init__(self, *patterns: str) -> None:
        self.patterns = patterns

    def __contains__(self, path: str) -> bool:
        return self._regex.search(path) is not None

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        """Whole trees are asked, and one expression with the common start drawn out is many times as fast as a spec."""
        regexes = [regex for pattern in self.patterns for regex in _regexes(pattern)]
        anywhere = "|".join(each.removeprefix(_ANY_DEPTH) for each in regexes if each.startswith(_ANY_DEPTH)) or "(?!)"
        others = (each for each in regexes if not each.startswith(_ANY_DEPTH))
        return _compiled("|".join([f"(?:^|/)(?:{anywhere})", *others]))


def _regexes(pattern: str) -> Iterator[str]:
    with contextlib.suppress(ValueError, re.error, bracex.ExpansionLimitException):
        for glob in bracex.expand(re.sub(r"^\./", "/", pattern), keep_escapes=True):
            regex, includes = GitIgnoreBasicPattern.pattern_to_regex(glob)
            if regex and includes:
                yield _compiled(regex).pattern  # a range such as [z-a] fails only here


def _compiled(regex: str) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):  # Python warns of a class such as [[:space:]]
        return re.compile(regex, re.DOTALL)
