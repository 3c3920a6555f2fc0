"""The commits of the backlog's branch that the owner has had and has since rewritten. They must not come back."""

from __future__ import annotations

from pathlib import Path

from adapters.git.commits import Commit, LoggedCommit, find_commit, is_ancestor, log
from adapters.git.repository import ask_git
from adapters.git.worktrees import differing_files
from cw_tui.engine.backlog.branch import Branch

_PAST_TIPS_READ = 200


async def last_discarded(branch: Branch, tip: Commit, owners_branch: str, owners_tip: Commit) -> Commit | None:
    """Only the commits above it are still to be merged."""
    tidied = await last_tidied(branch.top, tip, owners_branch, owners_tip)
    base = await branch.base()
    if tidied or base is None or await is_ancestor(branch.top, base.id, owners_tip.id):
        return tidied
    return base if await is_ancestor(branch.top, base.id, tip.id) else None


async def last_tidied(top: Path, tip: Commit, owners_branch: str, owners_tip: Commit) -> Commit | None:
    """Of the commits that the owner has merged and then amended. A merge that was only undone can be made again."""
    unmerged = await log(top, "--first-parent", tip.id, "--not", owners_tip.id)
    authorships = set(map(_authorship, await log(top, owners_tip.id, "--not", tip.id))) if unmerged else set()
    if authorships.isdisjoint(map(_authorship, unmerged)):
        return None
    reflog = ("rev-list", "--walk-reflogs", f"--max-count={_PAST_TIPS_READ}", f"refs/heads/{owners_branch}", "--")
    past_tips = (await ask_git(top, *reflog)).split()
    never_merged = {commit.id for commit in await log(top, tip.id, "--not", owners_tip.id, *past_tips)}
    once_merged = [commit for commit in unmerged if commit.id not in never_merged]
    if authorships.isdisjoint(map(_authorship, once_merged)):
        return None
    return Commit(once_merged[0].id, once_merged[0].tree)


async def is_undone(top: Path, commit: str, owners_tip: Commit) -> bool:
    """Whether the owner's branch lacks it, and has not touched its files since they parted."""
    if not await find_commit(top, commit) or await is_ancestor(top, commit, owners_tip.id):
        return False
    touched = await ask_git(top, "log", "-z", "--format=", "--name-only", "--no-renames", f"{commit}..{owners_tip.id}")
    return (await differing_files(top, f"{commit}^", commit)).isdisjoint(touched.split("\0"))


def _authorship(commit: LoggedCommit) -> tuple[str, str]:
    """An amend and a rebase keep it."""
    return commit.email, commit.date
