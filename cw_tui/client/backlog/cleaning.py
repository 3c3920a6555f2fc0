"""`cw clean`: it holds the engine's lock meanwhile, so no run starts and it may write tasks as an engine does."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.git.commits import Commit, find_commit
from adapters.git.plumbing import GitFailed
from adapters.git.refs import refs_under
from adapters.git.repository import ask_git, common_git_folder, is_top, top_of
from cw_tui.client.backlog.clean_folders import FolderCleaner
from cw_tui.client.backlog.clean_receipt import Receipt
from cw_tui.client.backlog.clean_refs import RefCleaner
from cw_tui.client.backlog.view import find_backlog
from cw_tui.client.look.status_words import is_supervising
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.task import Doubts, Question, Task
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.engine.backlog.branch import MARKS, Branch
from cw_tui.engine.backlog.history import follow_git
from cw_tui.engine.ownership import require_owner
from cw_tui.store import tasks
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import project_status
from cw_tui.store.tasks import BacklogRecord

# The engine that the last command started may be just leaving.
_LEAVING_SECONDS = 5


@dataclass(frozen=True)
class _Night:
    run: int
    record: BacklogRecord
    tasks: Backlog


async def clean(project: Project, *, force: bool) -> list[str]:
    """Returns what it removed and kept. Raises `Problem`."""
    require_owner(project, "`cw clean`")
    receipt = Receipt(force)
    store = Store.existing(project)
    if store is None:
        return receipt.lines()
    with store, _without_an_engine(project):
        try:
            await _clean(store, receipt)
        except GitFailed as failure:
            raise Problem(f"The cleaning has stopped halfway, since git failed: {failure.cause}") from None
    return receipt.lines()


@contextlib.contextmanager
def _without_an_engine(project: Project) -> Iterator[None]:
    lock = engine_lock(project)
    if is_supervising(project_status(project)) or not lock.acquire(_LEAVING_SECONDS):
        raise Problem(f"An engine is running in {project.root}. Let it finish, or end it with `cw stop`.")
    try:
        yield
    finally:
        lock.release()


async def _clean(store: Store, receipt: Receipt) -> None:
    project = store.project
    view = await find_backlog(project)
    top = view.branch.top if view else top_of(project.root)
    nights = [_load_night(store, run["id"]) for run in tasks.backlog_runs(store)]
    has_refs = bool(nights) and is_top(top)
    if has_refs:
        for night in nights:
            await _record_merged(store, night, top)
    by_key = _tasks_by_key(nights)
    folders = FolderCleaner(project, top, by_key, receipt)
    await folders.clean_workspaces()
    await folders.clean_plan_runs()
    folders.clean_task_folders()
    if receipt.force:  # before the refs go, so that after a kill no task points at a commit that git may prune
        for night in nights:
            _forget_work(store, night)
    if has_refs:
        refs = RefCleaner(top, await _owners_tips(top, nights), receipt, await _is_shared(project, top))
        await refs.clean_branches({night.record.branch for night in nights})
        await refs.clean_task_refs(by_key)
        await refs.clean_old_tips()
    if has_refs and receipt.force:
        await _record_lost(store, _load_night(store, nights[0].run), top)


def _load_night(store: Store, run: int) -> _Night:
    return _Night(run, tasks.load_record(store, run), Backlog(tasks.load(store, run)))


async def _record_merged(store: Store, night: _Night, top: Path) -> None:
    """After a squash, only the branch shows which tasks are merged, and it is about to go."""
    record = night.record
    landed = night.tasks.in_state("landed")
    if landed:
        await follow_git(night.tasks, Branch(top, record.branch, record.start), record.owners_branch)
        tasks.save(store, night.run, [task for task in landed if task.state == "merged"])


async def _record_lost(store: Store, night: _Night, top: Path) -> None:
    record = night.record
    await follow_git(night.tasks, Branch(top, record.branch, record.start), record.owners_branch)
    tasks.save(store, night.run, night.tasks.changed)


def _tasks_by_key(nights: Sequence[_Night]) -> dict[str, Task]:
    """An earlier run's attempt belongs to the same task in the latest run that has worked on it."""
    attempts = [(task.attempt.key, task) for night in nights for task in night.tasks if task.attempt]
    latest = {task.fingerprint: task for _, task in reversed(attempts)}
    return {key: latest[task.fingerprint] for key, task in reversed(attempts)}


def _forget_work(store: Store, night: _Night) -> None:
    """The conversations and costs stay. Each such task begins from the branch's tip again."""
    unlanded = [task for task in tasks.load(store, night.run) if task.state not in HAS_LANDED]
    for task in unlanded:
        attempt = task.attempt
        if attempt is None:
            continue
        is_about_the_work = task.question and task.question.kind != "blocked" and task.has_work
        if is_about_the_work:
            task.question = Question("stalled", "`cw clean --force` has removed its work. An answer starts it again.")
        attempt.base = ""
        attempt.commit = ""
        attempt.is_with_agent = False
        attempt.stranded = []
        attempt.awaits_verdict = False
        attempt.conflict_paths = []
        attempt.doubts = Doubts()
        attempt.accepted = None
    tasks.save(store, night.run, unlanded)


async def _owners_tips(top: Path, nights: Sequence[_Night]) -> list[Commit]:
    checked_out = await ask_git(top, "branch", "--show-current")
    names = {checked_out, *(night.record.owners_branch for night in nights)}
    names.difference_update(await refs_under(top, MARKS))
    tips = [await find_commit(top, f"refs/heads/{name}") for name in sorted(names)]
    return [tip for tip in tips if tip]


async def _is_shared(project: Project, top: Path) -> bool:
    """As by two folders of a monorepo, or by two worktrees of the owner's."""
    git_folder = await common_git_folder(top)
    for other in Project.known():
        others_top = top_of(other.root)
        if other.state_dir == project.state_dir or not is_top(others_top):
            continue
        with contextlib.suppress(GitFailed):
            if await common_git_folder(others_top) == git_folder:
                return True
    return False
