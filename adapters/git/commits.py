"""Reading and making commits in the owner's repository. No branch moves here, and no hook runs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adapters.git.plumbing import GitFailed, object_id, split_nul
from adapters.git.repository import OWN_IDENTITY, ask_git, git_without_hooks

_FIELDS = ("%H", "%T", "%an", "%ae", "%aI", "%B")


class Commit(NamedTuple):
    id: str
    tree: str


class LoggedCommit(NamedTuple):
    id: str
    tree: str
    author: str
    email: str
    date: str
    message: str

    @property
    def authorship(self) -> dict[str, str]:
        """The environment in which a new commit gets the same author and date."""
        return {"GIT_AUTHOR_NAME": self.author, "GIT_AUTHOR_EMAIL": self.email, "GIT_AUTHOR_DATE": self.date}


async def find_commit(top: Path, name: str) -> Commit | None:
    ids = (await ask_git(top, "rev-parse", f"{name}^{{commit}}", f"{name}^{{tree}}")).split()
    return Commit(*ids) if ids else None


async def log(top: Path, *arguments: str, path: str = "") -> list[LoggedCommit]:
    """The newest first. `arguments` and `path` choose the commits, as for `git log`."""
    options = ("-z", "--no-show-signature", "--encoding=UTF-8", f"--format={'%x00'.join(_FIELDS)}")
    paths = [f":(literal){path}"] if path else []
    fields = split_nul(await git_without_hooks(top, "log", *options, *arguments, "--", *paths))
    return [LoggedCommit(*fields[start : start + len(_FIELDS)]) for start in range(0, len(fields), len(_FIELDS))]


async def parents_of(top: Path, *revisions: str) -> dict[str, list[str]]:
    """By commit, and each after its parents. `revisions` choose the commits, as for `git log`."""
    output = await git_without_hooks(top, "rev-list", "--parents", "--topo-order", "--reverse", *revisions, "--")
    return {commit: parents for commit, *parents in map(str.split, output.decode().splitlines())}


async def is_ancestor(top: Path, commit: str, of: str) -> bool:
    """A commit is its own."""
    return not await git_without_hooks(top, "rev-list", "-1", commit, "--not", of, "--")


async def draft_commit(top: Path, tree: str, parent: str, message: str = "Work in progress") -> Commit:
    """One that never gets onto a branch."""
    return await _commit(top, tree, [parent], message, OWN_IDENTITY)


async def owners_commit(top: Path, tree: str, parent: str, message: str, author: LoggedCommit | None = None) -> Commit:
    """With the owner's identity, or cw's if there is none. With `author`, that commit's author and date stay."""
    return await _as_owner(top, tree, [parent], message, author.authorship if author else {})


async def owners_merge_commit(top: Path, tree: str, ours: str, theirs: str, message: str) -> Commit:
    return await _as_owner(top, tree, [ours, theirs], message, {})


async def _as_owner(top: Path, tree: str, parents: Sequence[str], message: str, kept: dict[str, str]) -> Commit:
    from_environment = {name: os.environ[name] for name in OWN_IDENTITY if name in os.environ}
    try:
        return await _commit(top, tree, parents, message, from_environment | kept)
    except GitFailed:
        return await _commit(top, tree, parents, message, OWN_IDENTITY | kept)


async def _commit(top: Path, tree: str, parents: Sequence[str], message: str, identity: dict[str, str]) -> Commit:
    # Without the first setting git would invent an address from the machine's name.
    settings = ("-c", "user.useConfigOnly=true", "-c", "i18n.commitEncoding=UTF-8")
    text = message.replace("\0", "").encode(errors="replace")
    output = await git_without_hooks(
        top, *settings, "commit-tree", "--no-gpg-sign", *parent_options(parents), tree, stdin=text, env=identity
    )
    return Commit(object_id(output), tree)


def parent_options(parents: Sequence[str]) -> list[str]:
    return [word for parent in parents for word in ("-p", parent)]
