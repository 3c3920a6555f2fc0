"""A checkpoint as the pure rules see it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property


class Tree:
    """Knows every path, but only the texts that were asked for.

    A text that is not there yet reads as empty and is noted in `wanted`. The caller loads those and applies the rules
    again, until nothing is wanted. So the rules do no I/O, and only the few files that matter are ever read.
    """

    def __init__(self, ids: Mapping[str, str]) -> None:
        self.ids = ids
        self.texts: dict[str, str] = {}
        self.wanted: set[str] = set()
        self.matches: dict[str, list[str]] = {}
        self.sought: set[str] = set()

    def __contains__(self, path: str) -> bool:
        return path in self.ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def text(self, path: str) -> str:
        if path in self.ids and path not in self.texts:
            self.wanted.add(path)
        return self.texts.get(path, "")

    def matching(self, pattern: str) -> list[str]:
        """The files with a line that matches. As with a text, there are none until the caller has looked."""
        if pattern not in self.matches:
            self.sought.add(pattern)
        return self.matches.get(pattern, [])

    @property
    def is_waiting(self) -> bool:
        return bool(self.wanted or self.sought)

    @cached_property
    def folders(self) -> set[str]:
        """The top one is `""`."""
        parents = {path.rpartition("/")[0] for path in self.ids}
        return {"", *parents, *(above for folder in parents for above in folders_above(folder))}


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and `""` last."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def resolve(folder: str, path: str) -> str:
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole
