"""How large a change is, also one that is still being made.

Whatever git writes for that goes to a scratch folder, so no lock is needed, and nobody's index or objects change.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from adapters.git.checkpoints import NEVER_WORK, Checkpoints, store_environment
from adapters.git.index import Scope, is_named_like_cw_file
from adapters.git.objects import borrow_objects
from adapters.git.plumbing import file_stamp, git, split_nul
from adapters.git.private_index import PrivateIndex
from adapters.git.repository import git_without_hooks

_COUNT_LINES = ("--numstat", "-M")
_TOUCHED_FILES = ("ls-files", "-z", "--others", "--modified", "--exclude-standard", "--exclude=.cyber/")
# Git LFS would store each edited file in the owner's repository.
_WITHOUT_LFS = ("-c", "filter.lfs.clean=", "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")


class Size(TypedDict):
    files: int
    added: int
    removed: int


def no_change() -> Size:
    return Size(files=0, added=0, removed=0)


async def size_between_commits(top: Path, old: str, new: str) -> Size:
    if old == new:
        return no_change()
    return _size_of(await git_without_hooks(top, "diff-tree", *_COUNT_LINES, old, new, "--"))


async def size_between_checkpoints(store: Path, old: str, new: str) -> Size:
    if old == new:
        return no_change()
    return _size_of(await git("--bare", "diff-tree", *_COUNT_LINES, old, new, cwd=store, env=store_environment(store)))


@dataclass(frozen=True)
class FolderSinceCheckpoint:
    """It counts what the next checkpoint would hold."""

    root: Path
    store: Path
    start: str

    async def stamp(self) -> int:
        """Changes when the size may have. It costs one process, and `size` a dozen."""
        top = os.fsdecode((self.store / "top").read_bytes())
        env = store_environment(self.store) | {"GIT_WORK_TREE": top}
        touched = split_nul(await git(*_TOUCHED_FILES, cwd=self.root, env=env))
        return await asyncio.to_thread(_stamp_of, self.store / "index", self.root, touched)

    async def size(self) -> Size:
        async with _scratch_folder() as scratch:
            scope = Scope.recorded_in(self.store)
            checkpoints = Checkpoints(self.root, scratch, scope.exclude, scope.include)
            await asyncio.to_thread(checkpoints.borrow_from, self.store)
            return await size_between_checkpoints(scratch, self.start, await checkpoints.snapshot())


@dataclass(frozen=True)
class WorktreeSinceCommit:
    """The whole worktree around `folder`. Paths are from its top."""

    folder: Path
    base: str
    filled_at: float
    """A file that is older was put there for the work, and is no part of it."""
    left_out: Collection[str]

    async def stamp(self) -> int:
        own = await self._own_index()
        return await asyncio.to_thread(_stamp_of, own.file, own.work_tree, await _touched_in(own))

    async def size(self) -> Size:
        own = await self._own_index()
        objects = await git_without_hooks(self.folder, "rev-parse", "--git-path", "objects")
        async with _scratch_folder() as scratch:
            borrow_objects(scratch / "objects", self.folder / os.fsdecode(objects).removesuffix("\n"))
            env = {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
            index = PrivateIndex(own.git_folder, own.work_tree, scratch / "index", _WITHOUT_LFS, env)
            await asyncio.to_thread(own.copy_to, index.file)
            await index.add(await asyncio.to_thread(self._work_among, await _touched_in(index), own.work_tree))
            # The agent may have staged more than its work.
            staged = await index.changes_since(self.base)
            work = await asyncio.to_thread(self._work_among, staged, own.work_tree)
            await index.put({path: staged[path].old for path in staged.keys() - work})
            return _size_of(await index.git("diff-index", "--cached", *_COUNT_LINES, self.base, "--"))

    async def _own_index(self) -> PrivateIndex:
        """That of the agent's own git, only to be read."""
        places = await git_without_hooks(self.folder, "rev-parse", "--absolute-git-dir", "--show-toplevel")
        git_folder, top = map(Path, os.fsdecode(places).splitlines())
        return PrivateIndex(git_folder, top, git_folder / "index", _WITHOUT_LFS)

    def _work_among(self, paths: Iterable[str], top: Path) -> list[str]:
        def is_work(path: str) -> bool:
            is_nested_repository = path.endswith("/")
            if is_nested_repository or path in self.left_out or is_named_like_cw_file(path):
                return False
            try:
                return os.lstat(top / path).st_ctime >= self.filled_at
            except OSError:
                return True  # it was deleted

        return list(filter(is_work, paths))


async def _touched_in(index: PrivateIndex) -> list[str]:
    return split_nul(await index.git(*_TOUCHED_FILES, *(f"--exclude={folder}" for folder in NEVER_WORK)))


def _stamp_of(index: Path, folder: Path, touched: list[str]) -> int:
    return hash((file_stamp(index), *((path, file_stamp(folder / path)) for path in touched)))


@contextlib.asynccontextmanager
async def _scratch_folder() -> AsyncIterator[Path]:
    folder = tempfile.TemporaryDirectory(prefix="cw-size-", ignore_cleanup_errors=True)
    try:
        yield Path(folder.name).resolve()
    finally:
        await asyncio.to_thread(folder.cleanup)


def _size_of(numstat: bytes) -> Size:
    """A binary file has dashes for its counts."""
    size = no_change()
    for line in numstat.splitlines():
        added, removed, _path = line.split(b"\t", 2)
        size["files"] += 1
        if added.isdigit():
            size["added"] += int(added)
            size["removed"] += int(removed)
    return size
