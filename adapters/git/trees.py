"""Comparing two trees of a private object store.

Every round does that twice, and starting `git diff-tree` for it would add a tenth to a round. Such a store is never
packed, so each tree is one compressed file.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from adapters.git.index import EMPTY_TREE, NOT_STORED

_FOLDER = b"40000"
_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


class TreeEntry(NamedTuple):
    mode: str
    id: str

    @property
    def stored(self) -> bool:
        """A large or unreadable file is known only by its size and time."""
        return self.mode != NOT_STORED


_MISSING = TreeEntry("000000", "0" * 40)


class FileChange(NamedTuple):
    path: bytes
    kind: str
    """`A` (added), `M` (modified) or `D` (deleted)."""
    entry: TreeEntry


def changed_files(objects: Path, old: str, new: str, prefix: bytes = b"") -> Iterator[FileChange]:
    """In git's order. Raises `OSError` or `zlib.error` if a tree is missing or damaged."""
    before = _read_tree(objects, old)
    after = _read_tree(objects, new)
    changed_names = {name for name, _ in before.items() ^ after.items()}
    for name in sorted(changed_names):
        if name.endswith(b"/"):
            yield from changed_files(objects, _id_of(before, name), _id_of(after, name), prefix + name)
        elif name not in after:
            yield FileChange(prefix + name, "D", _MISSING)
        else:
            yield FileChange(prefix + name, "M" if name in before else "A", _entry_of(after, name))


def _read_tree(objects: Path, tree: str) -> dict[bytes, tuple[bytes, bytes]]:
    """The mode and id of each name. A folder's name ends in a slash, so it never meets a file of that name."""
    if tree == EMPTY_TREE:
        return {}
    _header, _, body = zlib.decompress((objects / tree[:2] / tree[2:]).read_bytes()).partition(b"\0")
    return {name + b"/" if mode == _FOLDER else name: (mode, id) for mode, name, id in _ENTRY.findall(body)}


def _entry_of(tree: dict[bytes, tuple[bytes, bytes]], name: bytes) -> TreeEntry:
    mode, id = tree[name]
    return TreeEntry(mode.decode(), id.hex())


def _id_of(tree: dict[bytes, tuple[bytes, bytes]], folder: bytes) -> str:
    return _entry_of(tree, folder).id if folder in tree else EMPTY_TREE
