"""Taking the owner's branch and files from one commit to another. Their other uncommitted changes stay."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from adapters.errors import Problem
from adapters.git.plumbing import GitFailed, join_nul, object_id, split_nul
from adapters.git.ref_lock import moving_head
from adapters.git.repository import SUBMODULE, ask_git, git_without_hooks


class FilesInTheWay(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


class BranchMoved(Exception):
    """The owner has committed, or has switched to another branch."""


@dataclass(frozen=True)
class CheckoutMove:
    top: Path
    branch: str
    old: str
    new: str
    spared: str = ""
    """A file whose uncommitted changes are in nobody's way. If it has any, it is left as it is."""

    async def require_room(self) -> list[str]:
        """Returns the spared file, if the move has to leave it. Raises `FilesInTheWay`."""
        paths = await self._in_the_way()
        others = sorted(paths - {self.spared})
        if others:
            raise FilesInTheWay(others)
        return list(paths)

    async def perform(self, reason: str) -> list[str]:
        """All or nothing. Returns as `require_room`, and also raises `BranchMoved` and `GitFailed`."""
        await self._require_unmoved()
        with moving_head(self.top, self.old, self.new, reason):
            await self._require_unmoved()
            left = await self.require_room()
            await self._switch_files(await self._tree_leaving(left))
        if left and not await self._git("diff-index", "--cached", "--name-only", self.old, "--", self.spared):
            await self._git("reset", "--quiet", self.new, "--", self.spared)
        return left

    async def moved_submodules(self) -> list[str]:
        fields = split_nul(await self._git("diff-tree", "-r", "-z", self.old, self.new))
        changes = zip(fields[::2], fields[1::2], strict=True)
        return [path for change, path in changes if change.split()[1] == SUBMODULE]

    async def _require_unmoved(self) -> None:
        now = await ask_git(self.top, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        if now.split() != [self.old, f"refs/heads/{self.branch}"]:
            raise BranchMoved

    async def _in_the_way(self) -> set[str]:
        """Git's own refusal would not do, since it overwrites ignored files."""
        touched = await self._changes(self.new)
        status = split_nul(await self._git("status", "-z", "--porcelain", "--no-renames", "--untracked-files=no"))
        uncommitted = {line[len("XY ") :] for line in status}
        removed = await self._changes(self.new, "D")
        added = await self._changes(self.new, "A")
        overwritten = {found for path in added for found in self._lying_at(path)}
        # Where the disk ignores case, a file whose name only changes its case is found under the new name.
        renamed = {path.casefold(): path for path in removed}
        untracked = {path for path in overwritten if not self._is_same_file(path, renamed.get(path.casefold()))}
        return (uncommitted & touched) | (untracked - removed)

    def _lying_at(self, path: str) -> Iterator[str]:
        """What a new file would replace: a file there or in place of a folder above it, or a folder's files."""
        for part in map(str, [*reversed(PurePosixPath(path).parents[:-1]), path]):
            if not os.path.lexists(self.top / part):
                return
            if (self.top / part).is_symlink() or not (self.top / part).is_dir():
                yield part
                return
        for entry in (self.top / path).rglob("*"):
            if entry.is_symlink() or not entry.is_dir():
                yield entry.relative_to(self.top).as_posix()

    def _is_same_file(self, path: str, other: str | None) -> bool:
        if other is None or not os.path.lexists(self.top / other):
            return False
        return os.path.samestat(os.lstat(self.top / path), os.lstat(self.top / other))

    async def _tree_leaving(self, paths: list[str]) -> str:
        if not paths:
            return self.new
        async with self._draft_index(self.new) as env:
            await self._git("reset", "--quiet", self.old, "--", *paths, env=env)
            return object_id(await self._git("write-tree", env=env))

    async def _switch_files(self, tree: str) -> None:
        # It fails without a word on a locked index, which the dry run then names.
        await ask_git(self.top, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        switch = ("read-tree", "-m", "-u", "--no-recurse-submodules")
        await self._git(*switch, "--dry-run", self.old, tree)
        try:
            await self._git(*switch, self.old, tree)
        except GitFailed:
            await self._put_back(tree)
            raise

    async def _put_back(self, tree: str) -> None:
        """After git has failed halfway, as on a full disk. Only what is exactly as in `tree` is removed."""
        touched = await self._changes(tree)
        removed = await self._changes(tree, "D")
        try:
            async with self._draft_index(tree) as env:
                await self._git("update-index", "-q", "--refresh", env=env)
                unwritten = split_nul(await self._git("diff-files", "-z", "--name-only", env=env))
            self._remove(touched.difference(removed, unwritten))
            missing = [path for path in await self._changes(tree, "a") if not os.path.lexists(self.top / path)]
            await self._git("checkout-index", "--index", "-z", "--stdin", stdin=join_nul(missing))
        except (GitFailed, OSError) as failure:
            cause = failure.cause if isinstance(failure, GitFailed) else failure
            raise Problem(
                f"git failed halfway through the files, and cannot put them back ({cause}). {self.branch} has not "
                "moved, and no uncommitted change of yours was touched. `git status` shows the files to restore."
            ) from failure

    def _remove(self, paths: Iterable[str]) -> None:
        for file in (self.top / path for path in paths):
            if file.is_symlink() or file.is_file():
                file.unlink()
                with contextlib.suppress(OSError):
                    os.removedirs(file.parent)

    @contextlib.asynccontextmanager
    async def _draft_index(self, tree: str) -> AsyncIterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(prefix="cw-index-") as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            await self._git("read-tree", tree, env=env)
            yield env

    async def _changes(self, tree: str, kinds: str = "ADMT") -> set[str]:
        """`kinds` as for `--diff-filter`."""
        options = ("-r", "-z", "--name-only", f"--diff-filter={kinds}")
        return set(split_nul(await self._git("diff-tree", *options, self.old, tree)))

    async def _git(self, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        return await git_without_hooks(self.top, "--literal-pathspecs", *arguments, stdin=stdin, env=env)
