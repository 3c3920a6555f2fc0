"""Signed copies of commits, with the same trees, authors and messages. No branch moves here."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from adapters.git.attended import attended_git
from adapters.git.commits import LoggedCommit, log, parent_options, parents_of
from adapters.git.repository import git_without_hooks


def signs_commits(top: Path) -> bool:
    return attended_git(top, "config", "--type=bool", "--default=false", "--get", "commit.gpgsign") == "true"


async def signed_copy(top: Path, tip: str, base: str, earlier: Sequence[str] = ()) -> str:
    """Of all that `tip` has beyond `base`. Copies that the `earlier` tips have are used again. Raises `GitFailed`."""
    history = (tip, *earlier, "--not", base)
    commits = {commit.id: commit for commit in await log(top, *history)}
    signed = {
        _content(commits[id], parents): id
        for id, parents in (await parents_of(top, *history)).items()
        if await _is_signed(top, id)
    }
    copies: dict[str, str] = {}
    for id, old_parents in (await parents_of(top, tip, "--not", base)).items():
        parents = [copies.get(parent, parent) for parent in old_parents]
        copies[id] = signed.get(_content(commits[id], parents)) or _sign(top, commits[id], parents)
    return copies.get(tip, tip)


def _content(commit: LoggedCommit, parents: Sequence[str]) -> tuple[str, ...]:
    return (*commit._replace(id=""), *parents)


async def _is_signed(top: Path, commit: str) -> bool:
    headers, _, _ = (await git_without_hooks(top, "cat-file", "commit", commit)).partition(b"\n\n")
    return b"\ngpgsig" in headers


def _sign(top: Path, commit: LoggedCommit, parents: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory(prefix="cw-sign-") as folder:
        message = Path(folder, "message")  # the signer may need stdin, to ask for a passphrase
        message.write_bytes(commit.message.encode(errors="surrogateescape"))
        options = ("--gpg-sign", "-F", str(message), *parent_options(parents))
        settings = ("-c", "i18n.commitEncoding=UTF-8")
        return attended_git(top, *settings, "commit-tree", *options, commit.tree, env=commit.authorship)
