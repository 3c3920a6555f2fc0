"""Putting the backlog's branch on top of what the owner has committed meanwhile. No branch moves here."""

from __future__ import annotations

from adapters.errors import Problem
from adapters.git.commits import Commit, is_ancestor
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.discarded import last_discarded
from cw_tui.engine.backlog.history import has_all_of, unmerged_commits
from cw_tui.engine.backlog.rebuilding import CannotRebuild, Rebuilder


async def is_on_top_of(branch: Branch, tip: Commit, owners_branch: str, owners_tip: Commit) -> bool:
    has_all_of_owners = await is_ancestor(branch.top, owners_tip.id, tip.id)
    return has_all_of_owners and not await last_discarded(branch, tip, owners_branch, owners_tip)


async def caught_up(
    branch: Branch, tip: Commit, owners_branch: str, owners_tip: Commit, rebuilder: Rebuilder
) -> Commit:
    """Raises `Problem`."""
    folder = await branch.checked_out_in()
    if folder:
        raise Problem(f"{branch.name} lacks your newer commits, and is checked out in {folder}. Switch away there.")
    if await has_all_of(branch.top, owners_tip, tip):
        return owners_tip
    base = await last_discarded(branch, tip, owners_branch, owners_tip)
    try:
        return await rebuilder.rebuild(await unmerged_commits(branch.top, tip, owners_tip, base), owners_tip)
    except CannotRebuild as cause:
        onto = f"--onto {owners_branch} {base.id[:12]}" if base else owners_branch
        raise Problem(
            f"{branch.name} cannot go on top of your newer commits: {cause} "
            f"Give that task up with `cw drop ID`, or settle it yourself with `git rebase {onto} {branch.name}`."
        ) from None
