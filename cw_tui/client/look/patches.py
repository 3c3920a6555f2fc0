"""A change between two trees, as a patch that `git apply` takes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.git.plumbing import GitFailed, git

LIMIT_MB = 20
# `diff-tree` reads few of the owner's settings, and these undo the rest.
_SETTINGS = ("core.quotePath=false", "core.abbrev=12", "diff.suppressBlankEmpty=false", "diff.indentHeuristic=true")
_OPTIONS = ("-p", "-M", "-l1000", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none")


@dataclass(frozen=True)
class Change:
    subject: str
    """Such as "Task 3"."""
    git_folder: Path
    before: str
    after: str
    is_of_checkpoints: bool = False


async def patch_of(change: Change, *, with_binary_files: bool) -> bytes:
    """Empty if nothing changed."""
    if change.before == change.after:
        return b""
    limit = LIMIT_MB << 20
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    options = [*_OPTIONS, "--binary"] if with_binary_files else _OPTIONS
    command = [f"--git-dir={change.git_folder}", *settings, "diff-tree", *options, change.before, change.after]
    try:
        patch = await git(*command, cwd=change.git_folder.parent, limit=limit)
    except GitFailed as failure:
        raise Problem(f"{change.subject} has a change that git can no longer show ({failure.cause}).") from None
    if len(patch) > limit:  # half a patch must not be applied
        raise Problem(f"{change.subject}'s diff is over {LIMIT_MB} MB. {_other_way_to_see(change)}")
    return _with_unstored_files_named(patch) if change.is_of_checkpoints else patch


def _other_way_to_see(change: Change) -> str:
    if change.is_of_checkpoints:
        return "The panel's Diff tab shows the start of each round's."
    return f"`git diff {change.before[:12]} {change.after[:12]}` prints it."


def _with_unstored_files_named(patch: bytes) -> bytes:
    """A checkpoint holds such a file as git holds a submodule."""
    for sign in (b"\n+", b"\n-"):
        patch = patch.replace(sign + b"Subproject commit ", sign + b"A large or unreadable file, not stored: ")
    return patch
