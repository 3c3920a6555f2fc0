"""The user's repository, as far as a scratch copy of the work tree needs one."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from adapters.git.plumbing import GitFailed, git


def top_of(folder: Path) -> Path:
    """The top of the repository around a folder, or else the folder. A repository of dotfiles in the home is none."""
    tops = (above for above in (folder, *folder.parents) if _is_top(above) and above != Path.home())
    return next(tops, folder)


async def lend_history(top: Path, empty_folder: Path) -> None:
    """Gives the folder a repository of its own that borrows the commits of `top`, for checks that ask git."""
    if _is_top(top):
        hookless = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
        with contextlib.suppress(GitFailed):  # most checks do without, and one that cannot is a fault of the copy
            clone = ("clone", "--quiet", "--shared", "--no-checkout", "--template=", "--", str(top), ".")
            await git(*hookless, *clone, cwd=empty_folder)
            await git(*hookless, "read-tree", "HEAD", cwd=empty_folder)


def _is_top(folder: Path) -> bool:
    """A worktree's `.git` is a file. A stray folder of that name is no repository."""
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD")
