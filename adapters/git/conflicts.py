"""Noticing a merge or rebase that was left unfinished."""

from __future__ import annotations

from pathlib import Path

from adapters.git.repository import ask_git, ask_git_for_list, is_top, top_of

_FILES_NAMED = 3
_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")
_MERGE_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


async def unfinished_merge(folder: Path, *, since: float) -> str:
    """A sentence without a full stop, or nothing. A rebase that has not moved `since` then is the owner's."""
    top = top_of(folder)
    if not is_top(top):
        return ""
    git_folder = top / await ask_git(top, "rev-parse", "--git-dir")
    conflicts = await _conflicting_files(top, git_folder)
    if conflicts:
        named = sorted(conflicts)[:_FILES_NAMED]
        return f"Git has a conflict in {', '.join(named)}"
    rebases = (git_folder / name for name in _REBASE_FOLDERS)
    if any(rebase.is_dir() and rebase.stat().st_mtime > since for rebase in rebases):
        return "Git is in the middle of a rebase"
    return ""


async def _conflicting_files(top: Path, git_folder: Path) -> set[str]:
    """The unmerged files, or else those that were staged with their conflict markers."""
    unmerged = await ask_git_for_list(top, "ls-files", "-z", "--unmerged")
    if unmerged:
        return {line.partition("\t")[2] for line in unmerged}
    is_merging = any((git_folder / name).exists() for name in _MERGE_HEADS)
    if not is_merging:
        return set()
    return set(await ask_git_for_list(top, "diff-index", "--cached", "-z", "--name-only", "-G^<<<<<<< ", "HEAD"))
