"""The user's repository, as far as a copy of its work tree needs it. Nothing here writes to it."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.plumbing import GitFailed, git, split

_SUBMODULE = "160000"
_SKIPS_WORK_TREE = "S"
_BORROWED_FROM = Path(".git", "objects", "info", "alternates")


@dataclass
class Files:
    """What git sees in a work tree and in the repositories inside it, by paths from the top."""

    tracked: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    """Tracked files that git was told not to look at, as in a sparse checkout."""
    nested: list[str] = field(default_factory=list)
    """Submodules and other repositories, the outer ones first."""


async def quiet_git(folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Runs none of the owner's hooks."""
    settings = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
    return await git(*settings, *arguments, cwd=folder, stdin=stdin, env=env)


async def ask_git(folder: Path, *arguments: str) -> str:
    """Empty where git has no answer."""
    try:
        return os.fsdecode(await quiet_git(folder, *arguments)).removesuffix("\n")
    except GitFailed:
        return ""


def top_of(folder: Path) -> Path:
    """The top of the repository around a folder, or else the folder. A repository of dotfiles in the home is none."""
    tops = (above for above in (folder, *folder.parents) if is_top(above) and above != Path.home())
    return next(tops, folder)


def is_top(folder: Path) -> bool:
    """A worktree's `.git` is a file. A stray folder of that name is no repository."""
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD")


async def list_files(top: Path) -> Files:
    files = Files()
    if is_top(top):
        await _add_files(files, top, "")
    return files


async def _add_files(files: Files, top: Path, prefix: str) -> None:
    listing = await ask_git(top / prefix, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
    folders = set()
    for line in split(os.fsencode(listing)):
        tag, _, rest = line.partition(" ")
        if tag == "?" and rest.endswith("/"):
            folders.add(prefix + rest.rstrip("/"))
        elif tag == "?":
            files.untracked.add(prefix + rest)
        else:
            path = prefix + rest.partition("\t")[2]
            files.tracked.add(path)
            if tag == _SKIPS_WORK_TREE:
                files.hidden.add(path)
            if rest.startswith(_SUBMODULE):
                folders.add(path)
    for folder in sorted(folders):
        if is_top(top / folder) and not (top / folder).is_symlink():
            files.nested.append(folder)
            await _add_files(files, top, f"{folder}/")


async def lend_history(top: Path, copy: Path) -> None:
    """Gives a copy of `top` a repository of its own that borrows the commits, for checks that ask git."""
    if not (is_top(top) and copy.is_dir()):
        return
    # Most checks do without, and one that cannot is a fault of the copy.
    with tempfile.TemporaryDirectory(dir=copy) as empty, contextlib.suppress(GitFailed):
        options = ("--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin")
        no_way_back = f"--config=remote.origin.pushurl={os.devnull}"
        await quiet_git(Path(empty), "clone", *options, no_way_back, "--", str(top), ".")
        await quiet_git(Path(empty), "read-tree", "HEAD")
        Path(empty, ".git").rename(copy / ".git")


async def renew_loan(top: Path, copy: Path) -> None:
    """After `top` has moved."""
    loan = copy / _BORROWED_FROM
    if loan.is_file() and not os.path.isdir(loan.read_bytes().strip()):
        objects = await ask_git(top, "rev-parse", "--git-path", "objects")
        loan.write_bytes(bytes((top / objects).resolve()) + b"\n")


def is_only_lent(git_folder: Path) -> bool:
    """Whether nothing was committed, staged or stashed in a repository that `lend_history` made."""
    objects = (path for path in (git_folder / "objects").rglob("*") if path.is_file())
    return list(objects) == [git_folder.parent / _BORROWED_FROM]
