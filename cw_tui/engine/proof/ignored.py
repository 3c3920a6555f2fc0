"""Finding the parts of a check that no checkpoint holds: git ignores them, or they lie above the agent's folder."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from adapters.git.checkpoints import Checkpoints, Entry
from adapters.git.repository import top_of
from cw_tui.core.checks.ecosystems import every
from cw_tui.core.checks.globs import Globs
from cw_tui.core.checks.layout import Layout
from cw_tui.core.checks.tree import Tree

# How far the search goes into an ignored folder, which may be huge.
_DEPTH = 2
_OUTPUT = Globs("{build,dist,out,target}/")
_NOT_ENTERED = Globs(".*", "{build,dist,vendor}", *every("dependencies").patterns, *every("caches").patterns)
_ENTERED = (".cargo", ".config")
_MARKS_A_TOOLS_FOLDER = {"pyvenv.cfg", "CACHEDIR.TAG"}
# A folder changed this lately may change again within one tick of the file system's clock.
_SETTLED_NS = 2 * 10**9


class _Listing(NamedTuple):
    changed_at: int | None
    files: list[str]
    folders: list[str]


class IgnoredFiles:
    """A folder is listed again only if it has changed, so a round costs one `stat` a folder."""

    def __init__(self, checkpoints: Checkpoints, layout: Layout) -> None:
        self._checkpoints, self._root, self._layout = checkpoints, checkpoints.root, layout
        self._top = top_of(self._root)
        self._listings: dict[str, _Listing] = {}

    async def find(self, now: Tree) -> dict[str, Entry]:
        levels = len(self._root.relative_to(self._top).parts)
        found = [path for level in range(levels) for path in self._list("/".join([".."] * (level + 1)), now).files]
        folders = now.folders
        for _ in range(_DEPTH + 1):
            listings = [self._list(folder, now) for folder in folders]
            found += (path for listing in listings for path in listing.files)
            folders = {folder for listing in listings for folder in listing.folders} - now.folders
        return await self._checkpoints.store({*(path for path in found if path not in now), *self._scripts(now)})

    def _scripts(self, now: Tree) -> Iterator[str]:
        """What a build writes is no script, although a command executes it."""
        for path in self._layout.survey.scripts | self._layout.survey.ran:
            file = self._root / path
            if path not in now and path not in _OUTPUT and file.resolve().is_relative_to(self._top) and _is_text(file):
                yield path

    def _list(self, folder: str, now: Tree) -> _Listing:
        try:
            changed_at = os.stat(whole := f"{self._root}/{folder}").st_ctime_ns
            if (known := self._listings.get(folder)) and known.changed_at == changed_at:
                return known
            with os.scandir(whole) as listed:
                entries = {f"{folder}/{entry.name}".lstrip("/"): entry for entry in listed}
        except OSError:
            return _Listing(None, [], [])
        listing = _Listing(changed_at if time.time_ns() - changed_at > _SETTLED_NS else None, [], [])
        old = self._layout.tree
        if folder in old.folders or _MARKS_A_TOOLS_FOLDER.isdisjoint(entry.name for entry in entries.values()):
            for path, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    if entry.name in _ENTERED or entry.name not in _NOT_ENTERED:
                        listing.folders.append(path)
                # A file of the baseline that comes to be ignored counts as deleted, and so is put back anyway.
                elif not (path in old and path in now) and self._layout.is_watched(path) and os.path.isfile(entry):
                    listing.files.append(path)
        self._listings[folder] = listing
        return listing


def _is_text(file: os.PathLike[str]) -> bool:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return False
    with open(file, "rb") as opened:
        return b"\0" not in opened.read(1024)
