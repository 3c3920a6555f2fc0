"""Giving a copy of a work tree a repository of its own, for checks that ask git. It shares the original's commits."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path

from adapters.git.plumbing import GitFailed
from adapters.git.removing import remove_tree
from adapters.git.repository import ask_git, git_without_hooks, is_top

_ALTERNATES = Path(".git", "objects", "info", "alternates")


async def add_shared_clone(top: Path, copy: Path) -> None:
    if not (is_top(top) and copy.is_dir()):
        return
    options = ("--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin")
    forbid_push = f"--config=remote.origin.pushurl={os.devnull}"
    # Most checks need no repository. One that does will fail in the copy, and cw then blames the copy.
    with tempfile.TemporaryDirectory(dir=copy) as empty, contextlib.suppress(GitFailed):
        await git_without_hooks(Path(empty), "clone", *options, forbid_push, "--", str(top), ".")
        await git_without_hooks(Path(empty), "read-tree", "HEAD")
        Path(empty, ".git").rename(copy / ".git")


async def detach_shared_clone(top: Path, copy: Path, commit: str) -> None:
    """Puts its HEAD and its index on that commit. A clone that is missing or stuck is made anew."""
    await repair_shared_clone(top, copy)
    try:
        await _detach(copy, commit)
    except GitFailed:
        remove_tree(copy / ".git")
        await add_shared_clone(top, copy)
        await _detach(copy, commit)


async def _detach(copy: Path, commit: str) -> None:
    await git_without_hooks(copy, "--git-dir=.git", "update-ref", "--no-deref", "HEAD", commit)
    await git_without_hooks(copy, "--git-dir=.git", "read-tree", "--reset", "-i", commit)


async def repair_shared_clone(top: Path, copy: Path) -> None:
    """Points it to `top` again, after that has moved."""
    alternates = copy / _ALTERNATES
    if alternates.is_file() and not os.path.isdir(alternates.read_bytes().strip()):
        objects = top / await ask_git(top, "rev-parse", "--git-path", "objects")
        alternates.write_bytes(bytes(objects.resolve()) + b"\n")


def is_unused_shared_clone(git_folder: Path) -> bool:
    """Whether nothing was committed, staged or stashed in it."""
    objects = [path for path in (git_folder / "objects").rglob("*") if path.is_file()]
    return objects == [git_folder.parent / _ALTERNATES]
