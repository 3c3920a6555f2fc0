"""What a task, or a whole backlog run, has changed."""

from __future__ import annotations

from adapters.errors import Problem
from adapters.git.commits import find_commit, log
from adapters.git.repository import ask_git
from cw_tui.client.backlog.task_ids import require_task
from cw_tui.client.backlog.view import BacklogView
from cw_tui.client.look.patches import Change
from cw_tui.core.backlog.commit_message import fingerprints_in
from cw_tui.core.units import listed


async def change_of_task(view: BacklogView, id: str) -> Change:
    """Its commit if it has landed, else its work as cw last kept it."""
    task = require_task(view.tasks, id)
    if task.parts:
        raise Problem(f"Task {task.id} only stands for its parts. Name one of them: {listed(task.parts, 10, ', ')}.")
    top = view.branch.top
    subject = f"Task {task.id}"
    attempt = view.tasks.first_of_group(task).attempt
    # After a squash, a merged task's commit holds the other tasks too.
    has_own_commit = task.state == "merged" and attempt is not None and await find_commit(top, attempt.commit)
    if task.commit and not has_own_commit:
        return Change(subject, top / ".git", f"{task.commit}^", task.commit)
    if attempt is None:
        raise Problem(f"Task {task.id} is {task.state}, and no agent has worked on it.")
    return Change(subject, top / ".git", attempt.base, attempt.commit)


async def change_of_branch(view: BacklogView) -> Change:
    """From where it left the owner's branch, also once that has caught up with it."""
    top = view.branch.top
    start = view.record.start
    if not start:
        raise Problem("The run has not begun its branch yet.")
    tip = await _tip(view)
    owners_tip = await find_commit(top, f"refs/heads/{view.record.owners_branch}")
    fork = await ask_git(top, "merge-base", owners_tip.id, tip) if owners_tip else ""
    shared = await log(top, "--reverse", "--topo-order", fork, "--not", start) if fork else []
    ours = {task.fingerprint for task in view.tasks}
    merged = [commit for commit in shared if not ours.isdisjoint(fingerprints_in(commit.message))]
    base = await find_commit(top, f"{merged[0].id}^") if merged else None
    return Change("The run", top / ".git", base.id if base else fork or start, tip)


async def _tip(view: BacklogView) -> str:
    """The last commit of its tasks, if the branch was merged and then removed, or a later run has gone on with it."""
    tip = await view.branch.tip()
    commits = {task.commit for task in view.tasks if task.commit}
    start = view.record.start
    if view.is_latest and (tip.id != start or not commits):
        return tip.id
    newest = await ask_git(view.branch.top, "rev-list", "-1", "--topo-order", *commits, "--not", start, "--")
    return newest or start
