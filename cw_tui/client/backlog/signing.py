"""Signing what leaves cw's branch, where the owner's git signs commits. A night's commits are never signed."""

from __future__ import annotations

from adapters.errors import Problem
from adapters.git.plumbing import GitFailed
from adapters.git.signing import signed_copy, signs_commits
from adapters.git.worktrees import commit_of
from cw_tui.engine.backlog.branch import Branch

PUSHED = "refs/cw/pushed"
"""Under a branch's name, what `cw pr` last pushed of it."""


async def signed_if_wanted(branch: Branch, tip: str, owners_tip: str) -> str:
    """The copies that were pushed are used again, so that a pull request keeps its commits."""
    if not signs_commits(branch.top):
        return tip
    pushed = await commit_of(branch.top, f"{PUSHED}/{branch.name}")
    try:
        return await signed_copy(branch.top, tip, owners_tip, [pushed] if pushed else [])
    except GitFailed as failure:
        raise Problem(
            f"commit.gpgsign is set, and git cannot sign ({failure.cause}). Nothing has changed. "
            "Unlock your key or correct user.signingkey, then try again."
        ) from None
