"""A project's files as the pure rules see them, and helpers for their paths."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property


class Tree:
    """Knows every path, but only the texts that were asked for.

    A text that is not loaded yet reads as empty, and its path is noted in `wanted`. The caller loads those and applies
    the rules again, until nothing is wanted. So the rules do no I/O, and only the few files that matter are ever read.
    A search works the same way, through `wanted_matches` and `matches`.
    """

    def __init__(self, ids: Mapping[str, str]) -> None:
        self.ids = ids
        self.texts: dict[str, str] = {}
        self.wanted: set[str] = set()
        self.matches: dict[str, list[str]] = {}
        self.wanted_matches: set[str] = set()

    def __contains__(self, path: str) -> bool:
        return path in self.ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def text(self, path: str) -> str:
        if path in self.ids and path not in self.texts:
            self.wanted.add(path)
        return self.texts.get(path, "")

    def matching(self, pattern: str) -> list[str]:
        """The files that have a matching line. There are none until the caller has searched."""
        if pattern not in self.matches:
            self.wanted_matches.add(pattern)
        return self.matches.get(pattern, [])

    @property
    def is_waiting(self) -> bool:
        return bool(self.wanted or self.wanted_matches)

    @cached_property
    def folders(self) -> set[str]:
        """The top one is `""`."""
        parents = {folder_of(path) for path in self.ids}
        folders = {"", *parents}
        for parent in parents:
            folders.update(folders_above(parent))
        return folders


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and `""` last."""
    while path:
        path = folder_of(path)
        yield path


def within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def resolve(folder: str, path: str) -> str:
    resolved = posixpath.normpath(posixpath.join(folder, path))
    return "" if resolved == "." else resolved
