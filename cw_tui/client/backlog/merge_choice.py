"""Which commits of the backlog's branch a merge brings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from adapters.errors import Problem
from adapters.git.commits import Commit, LoggedCommit, log
from cw_tui.client.backlog.view import BacklogView
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.commit_message import fingerprints_in
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import listed
from cw_tui.engine.backlog.history import follow_git, has_all_of, unmerged_commits
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.tasks import load as load_tasks


async def tasks_following_git(project: Project, view: BacklogView, owners_branch: str) -> Backlog:
    """Call it after reading the tip: an engine stores that a task awaits review before it moves the branch."""
    with Store(project) as store:
        backlog = Backlog(load_tasks(store, view.run["id"]))
    await follow_git(backlog, view.branch, owners_branch)
    return backlog


async def commits_to_bring(
    top: Path, tip: Commit, owners_tip: Commit, base: Commit | None = None
) -> list[LoggedCommit]:
    """Oldest first. The copy of a commit that the owner added to the branch has no trailer, but the same author."""
    if await has_all_of(top, owners_tip, tip):
        return []
    copied = {_origin(commit) for commit in await log(top, owners_tip.id, "--not", tip.id)}
    return [commit for commit in await unmerged_commits(top, tip, owners_tip, base) if _origin(commit) not in copied]


def held_tasks(backlog: Backlog, *, ready: bool) -> list[Task]:
    """Those that await review, and all that need them. Without `ready`, any of them is a refusal."""
    held = [task for task in backlog if task.awaits_review]
    if held and not ready:
        raise Problem(
            f"Nothing is merged, since a changed check awaits your review in {named(held)}. `cw inbox` shows it, and "
            f"`cw accept {held[0].id}` or `cw drop {held[0].id}` settles it. `cw merge --ready` merges the rest."
        )
    while True:
        commits = {task.commit for task in held} - {None}
        needing = set(backlog.needing(held))
        more = [task for task in backlog.in_state("landed") if task in needing or task.commit in commits]
        if set(more).issubset(held):
            return held
        held = list(dict.fromkeys([*held, *more]))


def without_tasks(commits: Sequence[LoggedCommit], tasks: Iterable[Task]) -> list[LoggedCommit]:
    fingerprints = {task.fingerprint for task in tasks}
    return [commit for commit in commits if fingerprints.isdisjoint(fingerprints_in(commit.message))]


def named(tasks: Sequence[Task]) -> str:
    ids = listed([task.id for task in tasks], 10, ", ")
    return f"task {ids}" if len(tasks) == 1 else f"tasks {ids}"


def _origin(commit: LoggedCommit) -> tuple[str, ...]:
    return commit.email, commit.date, commit.message
