"""Finding the user's repository and asking it questions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from adapters.git.plumbing import GitFailed, git, split_nul

SUBMODULE = "160000"
OWN_IDENTITY = {
    "GIT_AUTHOR_NAME": "cw",
    "GIT_AUTHOR_EMAIL": "cw@localhost",
    "GIT_COMMITTER_NAME": "cw",
    "GIT_COMMITTER_EMAIL": "cw@localhost",
}
# Tags of `git ls-files -t`.
SKIP_WORKTREE_TAG = "S"
_UNTRACKED_TAG = "?"


@dataclass
class RepositoryFiles:
    """What git sees in a work tree and in the repositories inside it, by paths from the top."""

    tracked: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)
    hidden: set[str] = field(default_factory=set)
    """Tracked files that git was told not to look at, as in a sparse checkout."""
    nested: list[str] = field(default_factory=list)
    """Submodules and other repositories, the outer ones first."""


async def git_without_hooks(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    settings = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
    return await git(*settings, *arguments, cwd=folder, stdin=stdin, env=env)


async def ask_git(folder: Path, *arguments: str) -> str:
    """Empty where git has no answer."""
    try:
        output = await git_without_hooks(folder, *arguments)
    except GitFailed:
        return ""
    return os.fsdecode(output).removesuffix("\n")


async def ask_git_for_list(folder: Path, *arguments: str) -> list[str]:
    """As `ask_git`, for a command with `-z`."""
    try:
        return split_nul(await git_without_hooks(folder, *arguments))
    except GitFailed:
        return []


def top_of(folder: Path) -> Path:
    """The top of the repository around a folder, or else the folder. A repository of dotfiles in the home is none."""
    for candidate in (folder, *folder.parents):
        if is_top(candidate) and candidate != Path.home():
            return candidate
    return folder


def is_top(folder: Path) -> bool:
    """A worktree's `.git` is a file. A stray folder of that name is no repository."""
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD")


async def common_git_folder(top: Path) -> Path:
    """The folder that all worktrees of a repository share."""
    folder = await git_without_hooks(top, "rev-parse", "--git-common-dir")
    return (top / os.fsdecode(folder).removesuffix("\n")).resolve()


async def list_files(top: Path) -> RepositoryFiles:
    files = RepositoryFiles()
    if is_top(top):
        await _add_files(files, top, "")
    return files


async def _add_files(files: RepositoryFiles, top: Path, prefix: str) -> None:
    lines = await ask_git_for_list(top / prefix, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
    for folder in sorted(_add_lines(files, lines, prefix)):
        if is_top(top / folder) and not (top / folder).is_symlink():
            files.nested.append(folder)
            await _add_files(files, top, f"{folder}/")


def _add_lines(files: RepositoryFiles, lines: list[str], prefix: str) -> set[str]:
    """Returns the folders that may be nested repositories."""
    folders = set()
    for line in lines:
        tag, _, rest = line.partition(" ")
        if tag == _UNTRACKED_TAG and rest.endswith("/"):
            folders.add(prefix + rest.rstrip("/"))
        elif tag == _UNTRACKED_TAG:
            files.untracked.add(prefix + rest)
        else:
            path = prefix + rest.partition("\t")[2]
            files.tracked.add(path)
            if tag == SKIP_WORKTREE_TAG:
                files.hidden.add(path)
            if rest.startswith(SUBMODULE):
                folders.add(path)
    return folders
