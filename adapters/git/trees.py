"""Comparing and editing the trees of a private object store.

Every round does both, and starting git for that would add a third to a round.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from adapters.git.objects import Objects

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
# The mode of a submodule: the one kind of entry whose object need not exist. It marks a file that is not stored.
NOT_STORED = "160000"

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


def changed_files(objects: Objects, old: str, new: str, prefix: bytes = b"") -> Iterator[FileChange]:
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


def with_edits(objects: Objects, tree: str, edits: Mapping[bytes, TreeEntry]) -> str:
    """A tree like that one, with other entries for some of its files. It must have each of those paths already."""
    entries = _read_tree(objects, tree)
    by_folder: dict[bytes, dict[bytes, TreeEntry]] = {}
    for path, entry in edits.items():
        name, slash, rest = path.partition(b"/")
        if slash:
            by_folder.setdefault(name + slash, {})[rest] = entry
        else:
            entries[name] = (entry.mode.encode(), bytes.fromhex(entry.id))
    for folder, inner_edits in by_folder.items():
        edited = with_edits(objects, _id_of(entries, folder), inner_edits)
        entries[folder] = (_FOLDER, bytes.fromhex(edited))
    return _write_tree(objects, entries)


def _read_tree(objects: Objects, tree: str) -> dict[bytes, tuple[bytes, bytes]]:
    """The mode and id of each name. A folder's name ends in a slash, so it never meets a file of that name."""
    if tree == EMPTY_TREE:
        return {}
    entries = _ENTRY.findall(objects.read(tree))
    return {name + b"/" if mode == _FOLDER else name: (mode, id) for mode, name, id in entries}


def _write_tree(objects: Objects, entries: dict[bytes, tuple[bytes, bytes]]) -> str:
    lines = (b"%b %b\0%b" % (mode, name.removesuffix(b"/"), id) for name, (mode, id) in entries.items())
    return objects.write(b"tree", b"".join(lines))


def _entry_of(tree: dict[bytes, tuple[bytes, bytes]], name: bytes) -> TreeEntry:
    mode, id = tree[name]
    return TreeEntry(mode.decode(), id.hex())


def _id_of(tree: dict[bytes, tuple[bytes, bytes]], folder: bytes) -> str:
    return _entry_of(tree, folder).id if folder in tree else EMPTY_TREE
