"""Whether git is in the middle of something that a commit could not hold."""

from __future__ import annotations

from pathlib import Path

from adapters.git.repository import ask_git, is_top, top_of

_FILES_NAMED = 3
_REBASES = ("rebase-merge", "rebase-apply")
_MERGES = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


async def unfinished_merge(folder: Path, *, since: float) -> str:
    """A sentence without a full stop, or nothing. A rebase that has stood still `since` then is the owner's."""
    folder = top_of(folder)
    if not is_top(folder):
        return ""
    git_folder = folder / await ask_git(folder, "rev-parse", "--git-dir")
    unmerged = await ask_git(folder, "ls-files", "-z", "--unmerged")
    conflicts = {line.partition("\t")[2] for line in unmerged.split("\0") if line}
    if not conflicts and any((git_folder / name).exists() for name in _MERGES):
        with_markers = await ask_git(folder, "diff-index", "--cached", "-z", "--name-only", "-G^<<<<<<< ", "HEAD")
        conflicts = set(filter(None, with_markers.split("\0")))
    if conflicts:
        return f"Git has a conflict in {', '.join(sorted(conflicts)[:_FILES_NAMED])}"
    rebases = (git_folder / name for name in _REBASES)
    if any(rebase.is_dir() and rebase.stat().st_mtime > since for rebase in rebases):
        return "Git is in the middle of a rebase"
    return ""
