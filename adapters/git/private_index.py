"""An index of a work tree that only cw uses, so that nothing an agent does with git can mislead it."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from adapters.git.plumbing import GitFailed, join_nul, object_id, split_nul
from adapters.git.repository import git_without_hooks

_NO_MODE = "000000"
_MOST_ARGUMENTS = 100
# The owner's settings for these would hide files or edits, or write an index into the repository.
_SETTINGS = (
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustCtime=true",
    "core.safecrlf=false",
    "index.sparse=false",
    "submodule.recurse=false",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]


class Entry(NamedTuple):
    mode: str
    id: str


class Change(NamedTuple):
    """None where that side lacks the path."""

    old: Entry | None
    new: Entry | None


class PrivateIndex:
    """Paths are from the top of the work tree. Wherever a tree is asked for, a commit will do."""

    def __init__(
        self,
        git_folder: Path,
        work_tree: Path,
        file: Path,
        options: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`options` and `env` are added to each call of git."""
        self._options = [*_OPTIONS, *options]
        self._env = dict(env or {})
        self.git_folder = git_folder
        self.work_tree = work_tree
        self.file = file

    async def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {"GIT_DIR": str(self.git_folder), "GIT_WORK_TREE": str(self.work_tree), "GIT_INDEX_FILE": str(self.file)}
        return await git_without_hooks(self.work_tree, *self._options, *arguments, stdin=stdin, env=self._env | env)

    def unlock(self) -> None:
        """A git that was killed leaves its lock behind."""
        Path(f"{self.file}.lock").unlink(missing_ok=True)

    @contextlib.contextmanager
    def draft(self) -> Iterator[PrivateIndex]:
        """A copy to change freely."""
        draft = PrivateIndex(self.git_folder, self.work_tree, self.file.with_suffix(".draft"))
        draft.unlock()
        try:
            if self.file.exists():
                self.copy_to(draft.file)
            yield draft
        finally:
            draft.file.unlink(missing_ok=True)

    def copy_to(self, file: Path) -> None:
        """It keeps its time, since git distrusts the entries that are as new as the index."""
        partial = file.with_suffix(".partial")
        shutil.copy2(self.file, partial)
        partial.replace(file)

    async def load(self, tree: str) -> None:
        """Changes no file. What git knows about an unchanged entry is kept."""
        await self.git("read-tree", "--reset", "-i", tree)

    async def check_out(self, tree: str) -> None:
        """Writes the files that differ, and deletes those that only the index has."""
        await self.git("read-tree", "--reset", "-u", tree)

    async def write_tree(self) -> str:
        return object_id(await self.git("write-tree"))

    async def paths(self) -> list[str]:
        return split_nul(await self.git("ls-files", "-z"))

    async def new_paths(self, excluded: Iterable[str]) -> list[str]:
        """Neither in the index nor ignored. A nested repository ends in a slash."""
        excludes = [f"--exclude={pattern}" for pattern in excluded]
        return split_nul(await self.git("ls-files", "-z", "--others", "--exclude-standard", *excludes))

    async def new_folders(self) -> list[str]:
        """The outermost of those that have no file in the index, ignored or not."""
        paths = split_nul(await self.git("ls-files", "-z", "--others", "--directory"))
        return [path.rstrip("/") for path in paths if path.endswith("/")]

    async def ignored_paths(self) -> list[str]:
        """In the index, although a rule ignores them."""
        return split_nul(await self.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))

    async def changes_on_disk(self) -> dict[str, Change]:
        """With files that were only touched. The new side has a mode, but no id."""
        return _changes(await self.git("diff-files", "-z", "--ignore-submodules=dirty"))

    async def changes_since(self, tree: str) -> dict[str, Change]:
        return _changes(await self.git("diff-index", "-z", "--cached", "--ignore-submodules=none", tree, "--"))

    async def changes_between(self, old: str, new: str) -> dict[str, Change]:
        return _changes(await self.git("diff-tree", "-z", "-r", "--ignore-submodules=none", old, new, "--"))

    async def entries_of(self, tree: str, paths: Collection[str] = ()) -> dict[str, Entry]:
        """At least those of `paths`, or without any, all."""
        named = paths if len(paths) <= _MOST_ARGUMENTS else ()
        entries = {}
        for line in split_nul(await self.git("--literal-pathspecs", "ls-tree", "-z", "-r", tree, "--", *named)):
            details, _, path = line.partition("\t")
            mode, _kind, entry_id = details.split(" ")
            entries[path] = Entry(mode, entry_id)
        return entries

    async def add(self, paths: Collection[str]) -> None:
        await self._update(paths, "--add", "--remove", "--replace")

    async def drop(self, paths: Collection[str]) -> None:
        await self._update(paths, "--force-remove")

    async def hide(self, paths: Collection[str]) -> None:
        await self._update(paths, "--skip-worktree")

    async def _update(self, paths: Collection[str], *options: str) -> None:
        if paths:
            await self.git("update-index", *options, "-z", "--stdin", stdin=join_nul(paths))

    async def put(self, entries: Mapping[str, Entry | None]) -> None:
        """None takes the path out."""
        await self.drop([path for path, entry in entries.items() if entry is None])
        lines = [f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items() if entry]
        if lines:
            await self.git("update-index", "--replace", "-z", "--index-info", stdin=join_nul(lines))

    async def has_commit(self, commit: str) -> bool:
        try:
            await git_without_hooks(self.git_folder, "--git-dir=.", "cat-file", "-e", f"{commit}^{{commit}}")
        except GitFailed:
            return False
        return True

    async def sizes_of(self, blobs: Collection[str]) -> dict[str, int]:
        if not blobs:
            return {}
        sizes = await self.git("cat-file", "--batch-check=%(objectsize)", stdin=_lines(blobs))
        return {blob: int(size) for blob, size in zip(blobs, sizes.splitlines(), strict=True) if size.isdigit()}

    async def read_blobs(self, blobs: Collection[str]) -> dict[str, bytes]:
        if not blobs:
            return {}
        output = await self.git("cat-file", "--batch=%(objectsize)", stdin=_lines(blobs))
        contents = {}
        position = 0
        for blob in blobs:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            contents[blob] = output[start:end]
            position = end + 1
        return contents

    async def write_blob(self, content: bytes) -> str:
        return object_id(await self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content))


def _lines(words: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{word}\n" for word in words))


def _changes(raw_diff: bytes) -> dict[str, Change]:
    fields = split_nul(raw_diff)
    changes = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _status = details.removeprefix(":").split(" ")
        changes[path] = Change(_entry(old_mode, old_id), _entry(new_mode, new_id))
    return changes


def _entry(mode: str, entry_id: str) -> Entry | None:
    return None if mode == _NO_MODE else Entry(mode, entry_id)
