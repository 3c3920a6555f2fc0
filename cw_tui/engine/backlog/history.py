"""What git says about which tasks have landed, and which are merged. It has the last word over the store."""

from __future__ import annotations

from pathlib import Path

from adapters.git.commits import Commit, LoggedCommit, find_commit, is_ancestor, log
from adapters.git.merging import apply_change, merge
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.commit_message import FINGERPRINT_TRAILER, fingerprints_in
from cw_tui.core.backlog.task import Landing, Task
from cw_tui.engine.backlog.branch import Branch


async def follow_git(backlog: Backlog, branch: Branch, owners_branch: str) -> list[Task]:
    """Changes only `backlog`. Returns the landed tasks whose work is nowhere any more, which are open again."""
    top = branch.top
    owners_tip = await find_commit(top, f"refs/heads/{owners_branch}") or await find_commit(top, "HEAD")
    if owners_tip is None:
        return []
    tip = await find_commit(top, branch.ref)
    merged = _by_fingerprint(await _task_commits(top, owners_tip.id))
    landed = _by_fingerprint(await _task_commits(top, tip.id, "--not", owners_tip.id)) if tip else {}
    last_tip = tip or await branch.last_written_tip()
    if last_tip and await has_all_of(top, owners_tip, last_tip):  # as after a squash with a message of its own
        merged = _by_fingerprint(await _task_commits(top, last_tip.id, "--not", owners_tip.id)) | merged

    lost = []
    for task in backlog:
        commit = merged.get(task.fingerprint) or landed.get(task.fingerprint)
        if commit and not _was_ticked_before(task):
            _note_landed(backlog, task, commit, is_merged=task.fingerprint in merged)
        elif task.state == "landed" and task.commit and not await _follow_content(backlog, task, top, owners_tip, tip):
            lost.append(task)
    for task in lost:
        backlog.advance(task, "reopen")
        task.landing = None
        task.attempt = None
    backlog.settle()
    return lost


async def unmerged_commits(top: Path, tip: str, owners_tip: str) -> list[LoggedCommit]:
    """Oldest first, and without the copies that the owner's branch has of some, as after signing or a cherry-pick."""
    merged = _by_fingerprint(await _task_commits(top, owners_tip, "--not", tip))
    commits = await log(top, "--reverse", "--first-parent", tip, "--not", owners_tip)
    return [commit for commit in commits if merged.keys().isdisjoint(fingerprints_in(commit.message))]


async def _task_commits(top: Path, *revisions: str) -> list[LoggedCommit]:
    return await log(top, "--fixed-strings", f"--grep={FINGERPRINT_TRAILER}: ", *revisions)


def _by_fingerprint(commits: list[LoggedCommit]) -> dict[str, str]:
    return {fingerprint: commit.id for commit in commits for fingerprint in fingerprints_in(commit.message)}


def _was_ticked_before(task: Task) -> bool:
    return task.state == "done" and task.attempt is None


def _note_landed(backlog: Backlog, task: Task, commit: str, *, is_merged: bool) -> None:
    if task.state not in ("landed", "merged"):
        # An engine that was killed as it moved the branch has stored the landing already.
        backlog.land(task, backlog.first_of_group(task).landing or Landing())
    if task.landing and task.landing.commit != commit:
        task.landing.commit = commit
        backlog.changed.add(task)
    if is_merged and task.state == "landed":
        backlog.advance(task, "merge")


async def _follow_content(backlog: Backlog, task: Task, top: Path, owners_tip: Commit, tip: Commit | None) -> bool:
    """For a commit that has lost its trailers, or a reworded task: whether either branch has its change."""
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
    if await is_ancestor(top, theirs.id, ours.id):
        return True
    return await merge(top, ours.id, theirs.id) == (ours.tree, [])
