"""How a workspace's files differ from the tree that they stand for: in relocated paths, and in setup's changes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from adapters.git.files import File
from adapters.git.plumbing import GitFailed
from adapters.git.private_index import Change, Entry, PrivateIndex
from adapters.git.repository import SUBMODULE
from cw_tui.engine.workspace.concurrency import off_the_loop
from cw_tui.engine.workspace.mirror import LARGEST_TEXT
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.relocation import Relocation
from cw_tui.engine.workspace.rewritten import with_owners_paths
from cw_tui.engine.workspace.workspace import Workspace

_BYTES_AT_ONCE = 16 << 20


class _Record(BaseModel):
    tree: str = ""
    """The next three fields describe this tree. For another, only the files that differ are read."""
    relocation: int = 0
    submodules: dict[str, str] = {}
    relocated: dict[str, tuple[Entry, Entry]] = {}
    """The entry in the tree, and the one on disk."""
    before_setup: str = ""
    """The tree of the files on disk when a setup began that is yet to be examined."""
    set_up: dict[str, Change] = {}


class Overlay:
    def __init__(self, file: Path, index: PrivateIndex, workspace: Workspace) -> None:
        self._file = file
        self._index = index
        self._workspace = workspace
        self._record = _Record(**read_record(file))

    @property
    def tree(self) -> str:
        """The last one that was read."""
        return self._record.tree

    @property
    def submodules(self) -> Mapping[str, str]:
        """The commit of each, in the last tree."""
        return self._record.submodules

    @property
    def paths(self) -> set[str]:
        return {*self._record.relocated, *self._record.set_up}

    async def read(self, tree: str) -> Collection[str]:
        """Finds the tree's submodules and the files that name the owner's paths. Returns the paths that it examined."""
        record = self._record
        relocation = self._workspace.relocation
        if (record.tree, record.relocation) == (tree, relocation.id):
            return ()
        changes = await self._changes_since_last(tree) if record.relocation == relocation.id else None
        if changes is None:
            entries = await self._index.entries_of(tree)
            submodules, relocated = {}, {}
        else:
            entries = {path: change.new for path, change in changes.items() if change.new}
            submodules = {path: commit for path, commit in record.submodules.items() if path not in changes}
            relocated = {path: pair for path, pair in record.relocated.items() if path not in changes}
        submodules |= {path: entry.id for path, entry in entries.items() if entry.mode == SUBMODULE}
        relocated |= await self._relocate(entries, relocation)
        record.tree = tree
        record.relocation = relocation.id
        record.submodules = submodules
        record.relocated = relocated
        self._save()
        return changes or entries

    def read_all_next_time(self) -> None:
        self._record.relocation = 0

    async def _changes_since_last(self, tree: str) -> dict[str, Change] | None:
        try:
            return await self._index.changes_between(self._record.tree, tree)
        except GitFailed:  # git may have pruned the last one
            return None

    async def _relocate(self, entries: Mapping[str, Entry], relocation: Relocation) -> dict[str, tuple[Entry, Entry]]:
        relocated = {}
        for batch in _batches(await self._sizes(entries), LARGEST_TEXT):
            files = await self._read({path: entries[path] for path in batch})
            contents = await off_the_loop(partial(self._relocated_contents, files, relocation))
            for path, content in contents.items():
                on_disk = Entry(entries[path].mode, await self._index.write_blob(content))
                relocated[path] = (entries[path], on_disk)
        return relocated

    def _relocated_contents(self, files: Mapping[str, File], relocation: Relocation) -> dict[str, bytes]:
        contents = {}
        for path, file in files.items():
            if file.is_link or relocation.applies_to(file.content):
                from_cwd = os.path.relpath(self._index.work_tree / path, self._workspace.cwd)
                content = self._workspace.relocated(from_cwd, file, relocation).content
                if content != file.content:
                    contents[path] = content
        return contents

    async def _sizes(self, entries: Mapping[str, Entry]) -> dict[str, int]:
        sizes = await self._index.sizes_of({entry.id for entry in entries.values() if entry.mode != SUBMODULE})
        return {path: sizes[entry.id] for path, entry in entries.items() if entry.id in sizes}

    async def _read(self, entries: Mapping[str, Entry]) -> dict[str, File]:
        contents = await self._index.read_blobs({entry.id for entry in entries.values()})
        return {path: File(entry.mode, contents[entry.id]) for path, entry in entries.items()}

    async def tree_for_disk(self) -> str:
        """The last tree that was read, with the overlay."""
        record = self._record
        if not self.paths:
            return record.tree
        entries: dict[str, Entry | None] = {path: on_disk for path, (_, on_disk) in record.relocated.items()}
        entries |= {path: change.new for path, change in (await self._fitting_setup()).items()}
        with self._index.draft() as draft:
            await draft.load(record.tree)
            await draft.put(entries)
            return await draft.write_tree()

    async def _fitting_setup(self) -> dict[str, Change]:
        """Setup's changes to the files that are still the same in the last tree."""
        record = self._record
        if not record.set_up:
            return {}
        made = {path: change.new for path, change in record.set_up.items() if change.new}
        pruned = made.keys() - await self._sizes(made)
        entries = await self._index.entries_of(record.tree, record.set_up)
        entries |= {path: on_disk for path, (_, on_disk) in record.relocated.items()}
        kept = {path: change for path, change in record.set_up.items() if path not in pruned}
        return {path: change for path, change in kept.items() if entries.get(path) == change.old}

    async def drop_unfitting_setup(self) -> bool:
        """Returns whether any change of setup's is lost."""
        fitting = await self._fitting_setup()
        if fitting == self._record.set_up:
            return False
        self._record.set_up = fitting
        self._save()
        return True

    async def without_overlay(self, changes: Mapping[str, Change]) -> dict[str, Entry | None]:
        """What each changed file on disk stands for. The old sides are those of a tree in the owner's repository."""
        entries: dict[str, Entry | None] = {}
        edited = {}
        for path, change in changes.items():
            entry = entries[path] = self._without_setup(path, change.new)
            in_tree, on_disk = self._record.relocated.get(path, (None, None))
            if entry and in_tree and on_disk and entry.id == on_disk.id:
                entries[path] = Entry(entry.mode, in_tree.id)
            elif entry and entry != change.old:
                edited[path] = entry
        reverse = self._workspace.relocation.reversed()
        for batch in _batches(await self._sizes(edited), _BYTES_AT_ONCE):
            files = await self._read({path: edited[path] for path in batch})
            for path, file in files.items():
                if reverse.applies_to(file.content):
                    entries[path] = await self._with_owners_paths(path, file, changes[path].old)
        return entries

    def _without_setup(self, path: str, entry: Entry | None) -> Entry | None:
        change = self._record.set_up.get(path)
        return change.old if change and change.new == entry else entry

    async def _with_owners_paths(self, path: str, file: File, old: Entry | None) -> Entry:
        earlier, _ = self._record.relocated.get(path, (old, None))
        original = b""
        if earlier and earlier.mode != SUBMODULE:
            original = (await self._read({path: earlier}))[path].content
        content = with_owners_paths(file.content, original, self._workspace.relocation)
        return Entry(file.mode, await self._index.write_blob(content))

    async def begin_setup(self) -> None:
        """The index has to be up to date, here and in `end_setup`."""
        self._record.before_setup = await self._index.write_tree()
        self._save()

    async def end_setup(self) -> None:
        record = self._record
        if not record.before_setup:
            return
        for path, change in (await self._index.changes_since(record.before_setup)).items():
            record.set_up[path] = Change(self._without_setup(path, change.old), change.new)
        record.before_setup = ""
        self._save()

    def forget_setup(self) -> None:
        if self._record.set_up or self._record.before_setup:
            self._record.set_up = {}
            self._record.before_setup = ""
            self._save()

    def _save(self) -> None:
        write_record(self._file, self._record.model_dump())


def _batches(sizes: Mapping[str, int], largest: int) -> Iterator[list[str]]:
    """The paths of the files that are not larger than that."""
    batch: list[str] = []
    total = 0
    for path, size in sizes.items():
        if size > largest:
            continue
        batch.append(path)
        total += size
        if total >= _BYTES_AT_ONCE:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
