"""What git says about which tasks have landed, and which are merged. It has the last word over the store."""

from __future__ import annotations

from pathlib import Path

from adapters.git.commits import Commit, LoggedCommit, find_commit, is_ancestor, log
from adapters.git.merging import apply_change, merge
from adapters.git.repository import ask_git_for_list
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.commit_message import fingerprints_in
from cw_tui.core.backlog.task import Landing, Task
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.engine.backlog.branch import Branch, task_commits
from cw_tui.engine.backlog.discarded import is_undone, last_tidied

_MOST_SQUASHES_TRIED = 20


async def follow_git(backlog: Backlog, branch: Branch, owners_branch: str) -> list[Task]:
    """Changes only `backlog`. Returns the landed tasks whose work is nowhere any more."""
    top = branch.top
    owners_tip = await find_commit(top, f"refs/heads/{owners_branch}") or await find_commit(top, "HEAD")
    if owners_tip is None:
        return []
    tip = await find_commit(top, branch.ref)
    merged = await _merged_commits(branch, tip or await branch.last_written_tip(), owners_branch, owners_tip)
    landed = _by_fingerprint(await task_commits(top, tip.id, "--not", owners_tip.id)) if tip else {}
    commits = landed | merged
    lost = []
    for task in backlog:
        has_left_owners_branch = task.state == "merged" and task.fingerprint not in merged
        is_still_wanted = task.is_listed or task.fingerprint in landed
        if has_left_owners_branch and is_still_wanted and task.commit and await is_undone(top, task.commit, owners_tip):
            backlog.advance(task, "unmerge")
        if task.fingerprint in commits and not _was_ticked_before(task):
            _note_landed(backlog, task, commits, is_merged=task.fingerprint in merged)
        elif task.state == "landed" and task.commit and not await _follow_content(backlog, task, top, owners_tip, tip):
            lost.append(task)
    for task in lost:
        task.is_withdrawn = not (task.is_listed or task.follows)
        backlog.advance(task, "drop" if task.is_withdrawn else "reopen")
        task.landing = None
        task.attempt = None
    backlog.release_those_waiting_for(lost)
    backlog.settle()
    branch.followed_tip = tip.id if tip else ""
    return lost


async def unmerged_commits(top: Path, tip: Commit, owners_tip: Commit, base: Commit | None) -> list[LoggedCommit]:
    """Oldest first, and without the copies that the owner's branch has of some, as after signing or a cherry-pick."""
    merged = _by_fingerprint(await task_commits(top, owners_tip.id, "--not", tip.id))
    commits = await log(top, "--reverse", "--first-parent", tip.id, "--not", owners_tip.id, (base or owners_tip).id)
    return [commit for commit in commits if merged.keys().isdisjoint(fingerprints_in(commit.message))]


async def _merged_commits(branch: Branch, tip: Commit | None, owners_branch: str, owners_tip: Commit) -> dict[str, str]:
    """By fingerprint. The owner's copy has no trailer after a squash or an amend with a message of its own."""
    top = branch.top
    commits = await task_commits(top, owners_tip.id)
    if tip and await has_all_of(top, owners_tip, tip):
        return _by_fingerprint([*await task_commits(top, tip.id, "--not", owners_tip.id), *commits])
    tidied = tip and await last_tidied(top, tip, owners_branch, owners_tip)
    amended = await task_commits(top, tidied.id, "--not", owners_tip.id) if tidied else []
    kept = [commit for commit in amended if not await is_undone(top, commit.id, owners_tip)]
    return _by_fingerprint([*kept, *commits])


def _by_fingerprint(commits: list[LoggedCommit]) -> dict[str, str]:
    return {fingerprint: commit.id for commit in commits for fingerprint in fingerprints_in(commit.message)}


def _was_ticked_before(task: Task) -> bool:
    return task.state == "done" and task.attempt is None


def _note_landed(backlog: Backlog, task: Task, commits: dict[str, str], *, is_merged: bool) -> None:
    commit = commits[task.fingerprint]
    if task.state not in HAS_LANDED:
        if any(commits.get(member.fingerprint) != commit for member in backlog.group_of(task)):
            backlog.dissolve_group(task)
        # An engine that was killed as it moved the branch has stored the landing already.
        backlog.land(task, backlog.first_of_group(task).landing or Landing())
    if task.landing and task.landing.commit != commit:
        task.landing.commit = commit
        backlog.changed.add(task)
    if is_merged and task.state == "landed":
        backlog.advance(task, "merge")


async def _follow_content(backlog: Backlog, task: Task, top: Path, owners_tip: Commit, tip: Commit | None) -> bool:
    """For a commit that has lost its trailers: whether either branch has its change."""
    after = await find_commit(top, str(task.commit))
    before = await find_commit(top, f"{task.commit}^")
    if not (before and after):
        return False

    async def has_the_change(commit: Commit) -> bool:
        if await is_ancestor(top, after.id, commit.id):
            return True
        return await apply_change(top, before, after, commit) == (commit.tree, [])

    if await has_the_change(owners_tip):
        backlog.advance(task, "merge")
        return True
    return tip is not None and await has_the_change(tip)


async def has_all_of(top: Path, ours: Commit, theirs: Commit) -> bool:
    """Or has had, as after a squash that was edited since."""
    if await is_ancestor(top, theirs.id, ours.id):
        return True
    if await is_ancestor(top, ours.id, theirs.id):
        return ours.tree == theirs.tree
    for commit in (ours, *await _possible_squashes(top, ours, theirs)):
        if await merge(top, commit.id, theirs.id) == (commit.tree, []):
            return True
    return False


async def _possible_squashes(top: Path, ours: Commit, theirs: Commit) -> list[Commit]:
    """A squash touches every file that the branch has changed, so any one of them finds it."""
    changed = await ask_git_for_list(top, "diff", "-z", "--name-only", "--no-renames", f"{ours.id}...{theirs.id}")
    if not changed:
        return []
    commits = await log(top, "--reverse", "--first-parent", ours.id, "--not", theirs.id, path=changed[0])
    return [Commit(commit.id, commit.tree) for commit in commits[:_MOST_SQUASHES_TRIED]]
