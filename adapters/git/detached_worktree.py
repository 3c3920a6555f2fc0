"""A worktree with a detached HEAD, written as gitrepository-layout(5) describes it.

`git worktree add` needs an empty folder, and fails while another worktree is half made. These few files can be
written again in any state, and by several workers at once.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from adapters.git.removing import remove_tree
from adapters.git.repository import git_without_hooks

# Anything else in a record is a lock, a setting, or an unfinished merge, rebase or bisection.
_LASTING = ("HEAD", "commondir", "gitdir", "index", "modules", "reftable")


def record_of(git_folder: Path, worktree: Path) -> Path:
    """The worktree's own folder in the repository."""
    return git_folder / "worktrees" / f"cw-{hashlib.sha256(bytes(worktree)).hexdigest()[:12]}"


async def attach_detached(git_folder: Path, worktree: Path, commit: str) -> Path:
    """Returns the record. The files and the index stay as they are."""
    record = record_of(git_folder, worktree)
    record.mkdir(parents=True, exist_ok=True)
    for entry in record.iterdir():
        if entry.name not in _LASTING:
            remove_tree(entry)
    has_reftable = (git_folder / "reftable").is_dir()
    _write_line(record / "commondir", "../..")
    _write_line(record / "HEAD", "ref: refs/heads/.invalid" if has_reftable else commit)
    _write_line(worktree / ".git", f"gitdir: {record}")
    _write_line(record / "gitdir", str(worktree / ".git"))  # last, since git lists the worktree from here on
    if has_reftable:
        remove_tree(record / "reftable")
        (record / "reftable").mkdir()
        await git_without_hooks(worktree, "update-ref", "--no-deref", "HEAD", commit)
    return record


def _write_line(file: Path, line: str) -> None:
    content = os.fsencode(f"{line}\n")
    if file.is_file() and file.read_bytes() == content:
        return
    if file.is_dir():
        remove_tree(file)
    draft = file.with_name(f"{file.name}.cw-new")
    draft.write_bytes(content)
    draft.replace(file)
