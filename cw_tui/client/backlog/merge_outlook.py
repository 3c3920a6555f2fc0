"""Where a merge would go, and whether git sees a conflict. Nothing is verified, and no branch moves."""

from __future__ import annotations

from typing import NamedTuple

from adapters.errors import Problem
from adapters.git.commits import find_commit, is_ancestor
from adapters.git.merging import merge
from adapters.git.repository import ask_git
from cw_tui.client.backlog.view import require_backlog
from cw_tui.store.project import Project


class MergeOutlook(NamedTuple):
    target: str
    """The branch that is checked out."""
    conflicts: list[str]


async def merge_outlook(project: Project) -> MergeOutlook:
    branch = (await require_backlog(project)).branch
    target = await ask_git(branch.top, "symbolic-ref", "--quiet", "--short", "HEAD")
    ours = await find_commit(branch.top, "HEAD")
    if not (target and ours):
        raise Problem("No branch is checked out to merge into. Run `git switch BRANCH`.")
    tip = await branch.tip()
    if await is_ancestor(branch.top, ours.id, tip.id):
        return MergeOutlook(target, [])
    _, conflicts = await merge(branch.top, ours.id, tip.id)
    return MergeOutlook(target, conflicts)
