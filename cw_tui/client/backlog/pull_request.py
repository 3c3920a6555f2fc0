"""`cw pr`: pushing the backlog's branch, and opening or updating its pull request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.git.commits import Commit, LoggedCommit, find_commit, log
from adapters.git.plumbing import GitFailed
from adapters.git.pushing import Remote, remote_names, upstream_of
from adapters.git.refs import refs_under
from adapters.git.worktrees import commit_of, has_commits_beyond, set_ref
from adapters.github import GitHub, require_gh
from cw_tui.client.backlog.merge_choice import commits_to_bring, named, tasks_following_git
from cw_tui.client.backlog.pull_request_text import text_for, title_for, updated
from cw_tui.client.backlog.signing import PUSHED, signed_if_wanted
from cw_tui.client.backlog.view import BacklogView, require_backlog
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.commit_message import fingerprints_in
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import counted
from cw_tui.engine.backlog.branch import OLD_TIPS, Branch
from cw_tui.engine.backlog.discarded import last_discarded
from cw_tui.engine.backlog.requirements import require_checked_out_branch
from cw_tui.engine.ownership import require_owner
from cw_tui.store.project import Project


@dataclass(frozen=True)
class PullRequestOutcome:
    lines: list[str]
    warnings: list[str]


async def open_pull_request(project: Project) -> PullRequestOutcome:
    """Raises `Problem`, if possible before anything is pushed."""
    require_owner(project, "`cw pr`")
    view = await require_backlog(project)
    withhold_own_secrets(view.loaded)
    branch = view.branch
    owners_branch, owners_tip = await _owners_branch(view)
    tip = await find_commit(branch.top, branch.ref) or owners_tip
    backlog = await tasks_following_git(project, view, owners_branch)
    commits = await commits_to_bring(branch.top, tip, owners_tip)
    if not commits:
        raise Problem(f"{branch.name} has nothing that {owners_branch} lacks, so there is nothing to pull.")
    if await last_discarded(branch, tip, owners_branch, owners_tip):
        raise Problem(
            f"Nothing is pushed, since {branch.name} stands on commits that {owners_branch} no longer has. "
            "`cw run` puts it on top of your present ones."
        )
    require_gh()
    remote_name, base = upstream_of(branch.top, owners_branch)
    remote, github = _remote_and_github(branch.top, remote_name)
    existing = github.find(branch.name, base)
    remote_tips = _remote_tips(remote, branch.name, base, owners_branch)
    await _push(remote, branch, tip, owners_tip, remote_tips.get(branch.name, ""))

    tasks = _tasks_among(backlog, commits)
    mask = Secrets(project.root, view.loaded)
    text = mask(text_for(tasks, [mask(command) for command in view.loaded.agents[0].evidence.verify]))
    pushed = f"Pushed {branch.name} to {remote.name}."
    try:
        if existing:
            github.set_text(existing, updated(existing.text, text))
            news = f"Updated the pull request against {base}: {existing.url}"
        else:
            title = mask(title_for(tasks, view.record.title, view.task_file.name))
            news = f"Opened a pull request against {base}: {github.create(branch.name, base, title, text)}"
    except Problem as problem:
        raise Problem(f"{pushed} Run `cw pr` again for its pull request, since {problem}") from None
    warnings = await _about_unpushed(branch.top, tip, owners_tip, remote_tips[base], f"{remote.name}/{base}")
    return PullRequestOutcome([pushed, news, *_next_steps(tasks, owners_branch)], warnings)


async def _owners_branch(view: BacklogView) -> tuple[str, Commit]:
    """The one that the run began on, for as long as there is one of that name."""
    top = view.branch.top
    name = view.record.owners_branch
    if not await find_commit(top, f"refs/heads/{name}"):
        name = await require_checked_out_branch(top)
    tip = await find_commit(top, f"refs/heads/{name}")
    if tip is None:
        raise Problem(f"{name} has no commit yet. Switch to the branch that the pull request is for.")
    return name, tip


def _remote_and_github(top: Path, name: str) -> tuple[Remote, GitHub]:
    names = remote_names(top)
    if name not in names:
        raise Problem(f"There is no remote {name} to push to. Add it with `git remote add {name} URL`.")
    remote = Remote(top, name)
    return remote, GitHub(top, remote.address if len(names) > 1 else None)


def _remote_tips(remote: Remote, head: str, base: str, owners_branch: str) -> dict[str, str]:
    try:
        tips = remote.tips(head, base)
    except GitFailed as failure:
        raise Problem(f"Nothing is pushed, since git cannot read {remote.name}: {failure.cause}") from None
    if base not in tips:
        command = f"git push -u {remote.name} {owners_branch}"
        raise Problem(f"Nothing is pushed, since {remote.name} has no branch {base} to pull into. Run `{command}`.")
    return tips


async def _push(remote: Remote, branch: Branch, tip: Commit, owners_tip: Commit, remote_tip: str) -> None:
    if remote_tip and not await _has_had(branch, tip, remote_tip):
        raise Problem(
            f"Nothing is pushed, since {branch.name} on {remote.name} has commits that yours lacks. Bring them in "
            f"with `git pull --no-rebase {remote.name} {branch.name}` on that branch, or delete the branch there."
        )
    commit = await signed_if_wanted(branch, tip.id, owners_tip.id)
    try:
        remote.replace(branch.name, remote_tip, commit)
    except GitFailed as failure:
        raise Problem(f"git cannot push {branch.name} to {remote.name}: {failure.cause}") from None
    await set_ref(branch.top, f"{PUSHED}/{branch.name}", commit)


async def _has_had(branch: Branch, tip: Commit, commit: str) -> bool:
    """A drop or a second night rebuilds the branch, and a push then replaces only what came from here."""
    top = branch.top
    if not await commit_of(top, commit):
        return False
    old_tips = [old.id for old in (await refs_under(top, OLD_TIPS)).values()]
    pushed = await commit_of(top, f"{PUSHED}/{branch.name}")
    return not await has_commits_beyond(top, [commit], [tip.id, pushed, *old_tips])


def _tasks_among(backlog: Backlog, commits: Sequence[LoggedCommit]) -> list[Task]:
    """An engine may have landed more since. One that changed nothing has no commit."""
    ids = {None, *(commit.id for commit in commits)}
    fingerprints = {fingerprint for commit in commits for fingerprint in fingerprints_in(commit.message)}
    return [task for task in backlog.in_state("landed") if task.commit in ids or task.fingerprint in fingerprints]


async def _about_unpushed(top: Path, tip: Commit, owners_tip: Commit, base_tip: str, base: str) -> list[str]:
    if not await commit_of(top, base_tip):
        return []
    beyond_base = await log(top, tip.id, "--not", base_tip)
    beyond_both = await log(top, tip.id, "--not", base_tip, owners_tip.id)
    count = len(beyond_base) - len(beyond_both)
    return [f"The pull request also has {counted(count, 'commit')} of yours that {base} lacks."] if count else []


def _next_steps(tasks: Sequence[Task], owners_branch: str) -> list[str]:
    reviews = [task for task in tasks if task.awaits_review]
    steps = [f"It marks {named(reviews)} as awaiting review."] if reviews else []
    return [*steps, f"Once it is merged and {owners_branch} is pulled, `cw merge` ticks the tasks."]
