"""Merging trees in the owner's repository, with no work tree and no index."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from adapters.files import write_atomically
from adapters.git.commits import Commit, draft_commit
from adapters.git.plumbing import GitFailed, batches, git, split_nul
from adapters.git.repository import ask_git
from adapters.git.worktrees import differing_files

OLDEST_GIT = (2, 38)
_HAS_CONFLICTS = 1
# They are longer after a rename, or with the attribute conflict-marker-size.
_FIRST_MARKER = r"^<\{7,\} "
_LAST_MARKER = r"^>\{7,\} "


class Merged(NamedTuple):
    tree: str
    """With conflict markers where git can write them."""
    conflicts: list[str]


async def can_merge_trees(top: Path) -> bool:
    version = re.findall(r"\d+", await ask_git(top, "version"))
    return tuple(map(int, version[:2])) >= OLDEST_GIT


async def merge(top: Path, ours: str, theirs: str) -> Merged:
    """Two commits, from where their histories part."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z", "--allow-unrelated-histories")
    output = await git("merge-tree", *options, ours, theirs, cwd=top, also_fine=_HAS_CONFLICTS)
    tree, *conflicts = split_nul(output)
    return Merged(tree, list(filter(None, conflicts)))


async def apply_change(top: Path, before: Commit, after: Commit, onto: Commit) -> Merged:
    """As a cherry-pick of `after`, whose parent is `before`."""
    if onto.tree == before.tree:
        return Merged(after.tree, [])
    if after.tree == before.tree:
        return Merged(onto.tree, [])
    # Before 2.40 git cannot be told the base, so both sides get it as their parent.
    sibling = await draft_commit(top, onto.tree, before.id)
    return await merge(top, sibling.id, after.id)


async def files_with_new_markers(top: Path, old: str, new: str, had_conflicts: Collection[str]) -> list[str]:
    """One marker is enough in a file that had a conflict. Any other needs both the first and the last."""
    changed = sorted(await differing_files(top, old, new))
    with_first = await _gaining(top, old, new, _FIRST_MARKER, changed)
    with_last = await _gaining(top, old, new, _LAST_MARKER, sorted({*with_first, *had_conflicts}))
    return sorted((with_first & with_last) | (with_first | with_last).intersection(had_conflicts))


async def _gaining(top: Path, old: str, new: str, pattern: str, paths: list[str]) -> set[str]:
    """Those of the files that have more lines of that pattern in `new` than in `old`."""
    now = await _count_lines(top, new, pattern, paths)
    before = await _count_lines(top, old, pattern, list(now))
    return {path for path, count in now.items() if count > before.get(path, 0)}


async def _count_lines(top: Path, tree: str, pattern: str, paths: list[str]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for batch in batches(paths):
        options = ("--count", "--text", "-z", "--no-color", "--basic-regexp", "-e", pattern)
        output = await ask_git(top, "--literal-pathspecs", "grep", *options, tree, "--", *batch)
        counts |= {path: int(count) for path, count in re.findall(rf"{tree}:([^\0]*)\0(\d+)", output)}
    return counts


async def merge_into_file(top: Path, path: str, old: str, new: str) -> bool:
    """Gives a working file the change between two commits. False, and the file stays, if that would conflict."""
    with tempfile.TemporaryDirectory(prefix="cw-merge-") as folder:
        try:
            for commit in (old, new):
                Path(folder, commit).write_bytes(await git("cat-file", "--filters", f"{commit}:{path}", cwd=top))
            merged = await git("merge-file", "--stdout", str(top / path), old, new, cwd=Path(folder))
        except GitFailed:
            return False
    write_atomically((top / path).resolve(), merged.decode(errors="surrogateescape"))
    return True
