"""Bringing a private index up to date with the work on disk. Nothing but work is ever written to the repository."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.files import LINK, find_obstacle
from adapters.git.private_index import Change, Entry, PrivateIndex
from adapters.git.repository import SUBMODULE
from cw_tui.engine.workspace.bytecode import remove_bytecode
from cw_tui.engine.workspace.concurrency import off_the_loop, together
from cw_tui.engine.workspace.mirror import LARGEST_TEXT
from cw_tui.engine.workspace.tool_folders import DEPENDENCIES

WorkFilter = Callable[[Path, list[str]], list[str]]
"""Those of some new paths in a folder that are work, and no supply, product or cache."""


@dataclass
class _Found:
    written: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)


class Scanner:
    def __init__(self, index: PrivateIndex, only_work: WorkFilter) -> None:
        self._index = index
        self._top = index.work_tree
        self._only_work = only_work

    async def new_work(self) -> list[str]:
        """What the index lacks. A nested repository ends in a slash."""
        paths = await self._index.new_paths(f"/{name}/" for name in DEPENDENCIES.patterns)
        return await off_the_loop(lambda: self._only_work(self._top, paths)) if paths else []

    async def scan(self, base: str, submodules: Mapping[str, str], staged: Mapping[str, Change]) -> list[str]:
        """Returns the new nested repositories.

        `staged` is how the agent's own index differs from `base`. It matters only for ignored files.
        """
        forced = [path for path, change in staged.items() if change.old is None]
        changes, new = await together(self._index.changes_on_disk(), self.new_work())
        found = await off_the_loop(lambda: self._sort(changes, new, forced))
        # A submodule may have been missing in the last scan.
        returned = {path: Entry(SUBMODULE, submodules[path]) for path in found.repositories if path in submodules}
        await self._index.drop(found.gone)
        await self._index.add(found.written)
        await self._index.put(returned)
        unstaged = _deliberately_unstaged(staged)
        if unstaged or any(map(is_ignore_file, found.written)):
            await self._drop_newly_ignored(base, forced, unstaged)
        return [path for path in found.repositories if path not in returned]

    def _sort(self, changes: Mapping[str, Change], new: list[str], forced: list[str]) -> _Found:
        found = _Found()
        found.repositories = [path.rstrip("/") for path in new if path.endswith("/")]
        found.written = [path for path in new if not path.endswith("/")]
        found.written += filter(self._is_file, self._only_work(self._top, forced))
        for path, change in changes.items():
            if is_submodule(change.new):
                if not is_submodule(change.old):
                    found.repositories.append(path)
            elif not self._is_file(path):
                found.gone.append(path)
            elif not self._differs_only_by_conversion(path, change):
                found.written.append(path)
        remove_bytecode(self._top, found.written)
        return found

    def _is_file(self, path: str) -> bool:
        file = self._top / path
        return (file.is_symlink() or file.is_file()) and not find_obstacle(self._top, path)

    def _differs_only_by_conversion(self, path: str, change: Change) -> bool:
        """Git reports a file that was committed with CRLF against its attributes, although nobody has touched it."""
        old, new = change
        if not (old and new) or old.mode != new.mode or old.mode == LINK:
            return False
        file = self._top / path
        content = file.read_bytes() if file.stat().st_size <= LARGEST_TEXT else b""
        if b"\r\n" not in content:
            return False
        blob = b"blob %d\0%b" % (len(content), content)
        return old.id in (hashlib.new(name, blob).hexdigest() for name in ("sha1", "sha256"))

    async def _drop_newly_ignored(self, base: str, forced: Collection[str], unstaged: Collection[str]) -> None:
        """A new file goes once a rule ignores it, and a tracked one after `git rm --cached` too."""
        ignored, changes = await together(self._index.ignored_paths(), self._index.changes_since(base))
        if any(map(is_ignore_file, changes)):
            new = {path for path, change in changes.items() if change.old is None}
            await self._index.drop(new.difference(forced).union(unstaged).intersection(ignored))


def _deliberately_unstaged(staged: Mapping[str, Change]) -> list[str]:
    """An index without even the ignore files was lost or emptied."""
    paths = [path for path, change in staged.items() if change.new is None]
    return [] if any(map(is_ignore_file, paths)) else paths


def is_ignore_file(path: str) -> bool:
    return os.path.basename(path) == ".gitignore"


def is_submodule(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == SUBMODULE
