"""Globs as in `.gitignore`: one without a slash matches at any depth, and a folder covers what is in it."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property

import bracex
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

_ANY_DEPTH = "^(?:.+/)?"
_NEVER_MATCHES = "(?!)"


class Globs:
    """Supports `{a,b}` but not `!`. As in git, an invalid glob matches nothing."""

    def __init__(self, *patterns: str) -> None:
        self.patterns = patterns

    @classmethod
    def union(cls, *parts: Globs) -> Globs:
        return cls(*(pattern for part in parts for pattern in part.patterns))

    def __contains__(self, path: str) -> bool:
        return self._regex.search(path) is not None

    def select(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path in self]

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        """On whole trees, one regex with the common prefix factored out is many times as fast as a `PathSpec`."""
        floating: list[str] = []
        anchored: list[str] = []
        for pattern in self.patterns:
            for regex in _regexes(pattern):
                if regex.startswith(_ANY_DEPTH):
                    floating.append(regex.removeprefix(_ANY_DEPTH))
                else:
                    anchored.append(regex)
        at_any_depth = "|".join(floating) or _NEVER_MATCHES
        return _compile("|".join([f"(?:^|/)(?:{at_any_depth})", *anchored]))


def _regexes(pattern: str) -> Iterator[str]:
    pattern = re.sub(r"^\./", "/", pattern)
    with contextlib.suppress(ValueError, re.error, bracex.ExpansionLimitException):
        for glob in bracex.expand(pattern, keep_escapes=True):
            regex, includes = GitIgnoreBasicPattern.pattern_to_regex(glob)
            if regex and includes:
                _compile(regex)  # an invalid range such as [z-a] fails only here
                yield regex


def _compile(regex: str) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):  # Python warns of a class such as [[:space:]]
        return re.compile(regex, re.DOTALL)
