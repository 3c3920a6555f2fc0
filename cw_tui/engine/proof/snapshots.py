"""The snapshots that the guard compares: a checkpoint each, with the parts of the check that no checkpoint holds."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypeVar

from adapters.git.checkpoints import Checkpoints
from adapters.git.files import File
from adapters.git.trees import TreeEntry
from cw_tui.core.checks.discover.baseline_roles import BaselineRoles
from cw_tui.core.checks.discover.layout import Layout
from cw_tui.core.checks.discover.survey import survey
from cw_tui.core.checks.ecosystems.registry import language_of
from cw_tui.core.checks.tree import Tree
from cw_tui.engine.proof.unversioned import UnversionedFiles

T = TypeVar("T")
_FILES_IN_A_DIFF = 20


class TreeSnapshot:
    def __init__(self, checkpoints: Checkpoints, id: str, entries: Mapping[str, TreeEntry], tree: Tree) -> None:
        self.checkpoints = checkpoints
        self.id = id
        self.entries = entries
        self.tree = tree
        """The same files, as the pure rules see them."""
        self.unversioned: Mapping[str, TreeEntry] = {}

    @classmethod
    async def load(cls, checkpoints: Checkpoints, id: str) -> TreeSnapshot:
        entries = await checkpoints.entries(id)
        return cls(checkpoints, id, entries, Tree(_ids(entries)))

    def with_unversioned(self, unversioned: Mapping[str, TreeEntry]) -> TreeSnapshot:
        if not unversioned:
            return self
        tree = Tree({**self.tree.ids, **_ids(unversioned)})
        snapshot = TreeSnapshot(self.checkpoints, self.id, {**self.entries, **unversioned}, tree)
        snapshot.unversioned = unversioned
        return snapshot

    def with_changes(self, id: str, changed: Mapping[str, tuple[str, TreeEntry]]) -> TreeSnapshot:
        """The checkpoint `id`, which differs in these entries. That is faster than loading all of it."""
        entries = dict(self.entries)
        ids = dict(self.tree.ids)
        for path, (change, entry) in changed.items():
            if change == "D":
                del entries[path]
                del ids[path]
            else:
                entries[path] = entry
                ids[path] = entry.id
        return TreeSnapshot(self.checkpoints, id, entries, Tree(ids))

    async def read(self, paths: Iterable[str]) -> dict[str, File]:
        """Those that exist and are stored."""
        return await self.checkpoints.read({path: self.entries[path] for path in paths if path in self.entries})

    def can_restore(self, path: str) -> bool:
        """Of a large or unreadable file there is no copy. A file that does not exist is restored by removing it."""
        return path not in self.entries or self.entries[path].stored

    async def files_to_restore(self, paths: Iterable[str]) -> dict[str, File | None]:
        """For `Workspace.write_files`. What cannot be restored is left out."""
        restorable = [path for path in paths if self.can_restore(path)]
        files = await self.read(restorable)
        return {path: files.get(path) for path in restorable}

    async def load_requested(self) -> None:
        """Gives `tree` the texts and the search results that a rule has asked it for."""
        tree = self.tree
        files = await self.read(tree.wanted)
        for path in tree.wanted:
            tree.texts[path] = files[path].text if path in files else ""
        tree.wanted.clear()
        while tree.wanted_matches:
            pattern = tree.wanted_matches.pop()
            tree.matches[pattern] = await self._grep(pattern)

    async def _grep(self, pattern: str) -> list[str]:
        """`pattern` is one that both git and Python read."""
        code = await self.read(path for path in self.unversioned if _may_be_code(path))
        unversioned = [path for path, file in code.items() if re.search(pattern, file.text, re.MULTILINE)]
        return await self.checkpoints.grep(self.id, pattern) + unversioned

    async def diff(self, later: TreeSnapshot, paths: Sequence[str]) -> str:
        """In the order of `paths`, so that the likeliest cause is not cut off."""
        parts = []
        for path in paths[:_FILES_IN_A_DIFF]:
            if path in self.unversioned or path in later.unversioned:
                parts.append(await self._diff_unversioned(later, path))
            else:
                parts.append(await self.checkpoints.diff(self.id, later.id, [path]))
        return "".join(parts)

    async def _diff_unversioned(self, later: TreeSnapshot, path: str) -> str:
        """Without context, since the rest of an ignored file may be a secret."""
        old_lines = await self._lines(path)
        new_lines = await later._lines(path)
        diff = difflib.unified_diff(old_lines, new_lines, f"a/{path}", f"b/{path}", n=0, lineterm="")
        return "".join(f"{line}\n" for line in diff)

    async def _lines(self, path: str) -> list[str]:
        files = await self.read([path])
        if path not in files:
            return []
        return files[path].content.decode(errors="replace").splitlines()


async def evaluate_rule(rule: Callable[[], T], *snapshots: TreeSnapshot) -> T:
    """Applies a pure rule again and again, until it has had every text that it asks the snapshots for."""
    while True:
        result = rule()
        if not any(snapshot.tree.is_waiting for snapshot in snapshots):
            return result
        for snapshot in snapshots:
            await snapshot.load_requested()


@dataclass(frozen=True)
class LoadedBaseline:
    """The baseline, read once for all rounds."""

    checkpoint: TreeSnapshot
    snapshot: TreeSnapshot
    """The checkpoint with the unversioned files."""
    layout: Layout
    roles: BaselineRoles
    unversioned_files: UnversionedFiles
    tests: set[str]
    """The files of code that are tests, their helpers or their fixtures."""

    @classmethod
    async def load(
        cls,
        checkpoints: Checkpoints,
        tree: str,
        unversioned: Mapping[str, TreeEntry],
        commands: Sequence[str],
        ran: Collection[str] = (),
    ) -> LoadedBaseline:
        """`ran` are the files whose tests were seen to run at the baseline."""
        checkpoint = await TreeSnapshot.load(checkpoints, tree)
        snapshot = checkpoint.with_unversioned(unversioned)
        check_survey = await evaluate_rule(lambda: survey(commands, snapshot.tree, ran), snapshot)
        layout = Layout(snapshot.tree, check_survey)
        tests = set(await evaluate_rule(layout.tests, snapshot))
        unversioned_files = UnversionedFiles(checkpoints, layout, unversioned.keys())
        return cls(checkpoint, snapshot, layout, BaselineRoles(layout), unversioned_files, tests)

    async def compared_with(self, tree: str) -> tuple[TreeSnapshot, dict[str, str]]:
        """The snapshot of that checkpoint, and each path that differs from the baseline with `A`, `M` or `D`."""
        changed = await self.checkpoint.checkpoints.changed_entries(self.checkpoint.id, tree)
        checkpoint = self.checkpoint.with_changes(tree, changed)
        now = checkpoint.with_unversioned(await self.unversioned_files.find(checkpoint.tree))
        changes = {}
        for path in sorted({*changed, *self.snapshot.unversioned, *now.unversioned}):
            old_entry = self.snapshot.entries.get(path)
            new_entry = now.entries.get(path)
            if old_entry != new_entry:
                changes[path] = _kind_of_change(old_entry, new_entry)
        return now, changes


def _ids(entries: Mapping[str, TreeEntry]) -> dict[str, str]:
    return {path: entry.id for path, entry in entries.items()}


def _may_be_code(path: str) -> bool:
    return bool(language_of(path)) or not PurePosixPath(path).suffix


def _kind_of_change(old: TreeEntry | None, new: TreeEntry | None) -> str:
    if old is None:
        return "A"
    if new is None:
        return "D"
    return "M"
