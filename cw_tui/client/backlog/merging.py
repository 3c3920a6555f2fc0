"""`cw merge`: from the backlog's branch to the owner's, to the task file and to the store."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adapters.errors import Problem
from adapters.git.commits import Commit, LoggedCommit, find_commit, is_ancestor
from adapters.git.merging import merge_into_file
from adapters.git.owners_checkout import BranchMoved, CheckoutMove, FilesInTheWay
from adapters.git.plumbing import GitFailed
from cw_tui.client.backlog.merge_choice import commits_to_bring, held_tasks, named, tasks_following_git, without_tasks
from cw_tui.client.backlog.merge_result import MergeBuilder, check_services
from cw_tui.client.backlog.merge_ticks import tick
from cw_tui.client.backlog.signing import signed_if_wanted
from cw_tui.client.backlog.view import BacklogView, require_backlog
from cw_tui.client.steer.engine_commands import send_starting_engine
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.following import known_tasks
from cw_tui.core.backlog.task import Task
from cw_tui.core.units import counted, listed
from cw_tui.engine.backlog.checking import spare_workspace
from cw_tui.engine.backlog.discarded import last_discarded
from cw_tui.engine.backlog.history import follow_git
from cw_tui.engine.backlog.lander import to_its_end
from cw_tui.engine.backlog.requirements import require_checked_out_branch, require_repository
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request
from cw_tui.store.project import Project


@dataclass(frozen=True)
class MergeOptions:
    config: Path | None = None
    ready: bool = False
    ticks: bool = True


@dataclass
class MergeOutcome:
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)
    """The ids of the merged tasks that the store does not know to be."""


def merge_backlog(project: Project, options: MergeOptions, on_progress: Callable[[str], None]) -> MergeOutcome:
    """Raises `Problem`, and nothing has changed then."""
    require_owner(project, "`cw merge`")
    outcome = asyncio.run(_merge(project, options, on_progress))
    if outcome.news:
        with contextlib.suppress(Problem):  # as when another kind of run is going; git's own record is enough
            errand = Request("errand", mode="backlog")
            send_starting_engine(project, "mark-merged", None, {"ids": outcome.news}, request=errand)
    return outcome


async def _merge(project: Project, options: MergeOptions, on_progress: Callable[[str], None]) -> MergeOutcome:
    view = await require_backlog(project)
    await require_repository(view.branch.top)
    owners_branch = await require_checked_out_branch(view.branch.top)
    if owners_branch == view.branch.name:
        raise Problem(f"{owners_branch} is the backlog's own branch. Run `git switch {view.record.owners_branch}`.")
    return await _Merge(project, view, owners_branch, options, on_progress).run()


@dataclass
class _Merge:
    project: Project
    view: BacklogView
    owners_branch: str
    options: MergeOptions
    on_progress: Callable[[str], None]
    outcome: MergeOutcome = field(default_factory=MergeOutcome)

    async def run(self) -> MergeOutcome:
        branch = self.view.branch
        owners_tip = await find_commit(branch.top, "HEAD")
        assert owners_tip
        tip = await find_commit(branch.top, branch.ref) or owners_tip
        backlog = await tasks_following_git(self.project, self.view, self.owners_branch)
        held = held_tasks(backlog, ready=self.options.ready)
        base = await last_discarded(branch, tip, self.owners_branch, owners_tip)
        commits = without_tasks(await commits_to_bring(branch.top, tip, owners_tip, base), held)
        known = known_tasks(backlog)  # before the merge, after which an edited line would count as another task
        if commits:
            await self._bring(backlog, commits, tip, owners_tip)
        brought = await self._note_brought(backlog, commits, held)
        self.outcome.lines.insert(0, self._headline(commits, brought))
        merged = backlog.in_state("merged")
        self.outcome.news = [task.id for task in merged if task in backlog.changed]
        if self.options.ticks:
            done, warnings = tick(self.project.root, known, merged, self.view.loaded.settings.backlog.tag)
            self.outcome.lines += done
            self.outcome.warnings += warnings
        self.outcome.lines += _what_is_left(backlog, held)
        return self.outcome

    async def _bring(self, backlog: Backlog, commits: Sequence[LoggedCommit], tip: Commit, owners_tip: Commit) -> None:
        branch = self.view.branch
        services = check_services(self.project, self.view, self.options.config)
        with self._refusing(), spare_workspace(services) as workspace:
            self.on_progress(f"Verifying the merge of {branch.name} into {self.owners_branch}.")
            builder = MergeBuilder(branch, self.owners_branch, workspace, backlog)
            result = await builder.build(commits, owners_tip)
            await self._move_to(owners_tip, result.id).require_room()  # before the wait for the checks
            await builder.require_green(result)
            new_tip = await signed_if_wanted(branch, result.id, owners_tip.id)
            if not await is_ancestor(branch.top, tip.id, (await branch.tip()).id):
                raise Problem(f"Nothing is merged, since {branch.name} was rebuilt meanwhile. Run `cw merge` again.")
            await require_checked_out_branch(branch.top)
            await to_its_end(self._perform(self._move_to(owners_tip, new_tip)))
        self.outcome.warnings += workspace.files.warnings
        commands = listed([f"`{services.secrets(command)}`" for command in workspace.commands], 3, ", ")
        signed = " The commits are signed." if new_tip != result.id else ""
        self.outcome.lines.insert(0, f"{self.owners_branch} is at {new_tip[:7]}, verified with {commands}.{signed}")

    def _move_to(self, owners_tip: Commit, commit: str) -> CheckoutMove:
        top = self.view.branch.top
        task_file = Path(os.path.relpath(self.view.task_file.resolve(), top)).as_posix()
        return CheckoutMove(top, self.owners_branch, owners_tip.id, commit, spared=task_file)

    async def _perform(self, move: CheckoutMove) -> None:
        for path in await move.perform(f"cw merge {self.view.branch.name}"):
            if not await merge_into_file(move.top, path, move.old, move.new):
                self.outcome.warnings.append(f"The merge changes {path} where you have. Your file stays as it was.")
        submodules = await move.moved_submodules()
        if submodules:
            self.outcome.lines.append(f"Run `git submodule update --init` for {listed(submodules, 5, ', ')}.")

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except FilesInTheWay as refusal:
            raise Problem(
                f"Nothing is merged, since it would overwrite uncommitted changes: {listed(refusal.paths, 10, ', ')}. "
                "Commit them or move them away, then run `cw merge` again."
            ) from None
        except BranchMoved:
            raise Problem(
                f"Nothing is merged, since {self.owners_branch} has moved or was left during the verification. "
                "Run `cw merge` again."
            ) from None
        except GitFailed as failure:
            raise Problem(f"Nothing is merged, since git failed: {failure.cause}") from None

    async def _note_brought(self, backlog: Backlog, commits: Sequence[LoggedCommit], held: list[Task]) -> list[Task]:
        """A task that changed nothing has no commit, and goes with the rest."""
        landed = backlog.in_state("landed")
        brought_commits = {None, *(commit.id for commit in commits)}
        for task in landed:
            if task.commit in brought_commits and task not in held:
                backlog.advance(task, "merge")
        await follow_git(backlog, self.view.branch, self.owners_branch)
        return [task for task in landed if task.state == "merged"]

    def _headline(self, commits: Sequence[LoggedCommit], brought: Sequence[Task]) -> str:
        names = f"from {self.view.branch.name} into {self.owners_branch}"
        if brought:
            return f"Merged {named(brought)} {names}."
        if commits:
            return f"Merged {counted(len(commits), 'commit')} {names}."
        return f"There is nothing to merge {names}."


def _what_is_left(backlog: Backlog, held: Sequence[Task]) -> list[str]:
    lines = []
    if held:
        lines.append(f"Left for your review: {named(held)}. `cw inbox` shows why; then run `cw merge` again.")
    parked = backlog.in_state("parked")
    if parked:
        lines.append(f"Parked: {named(parked)}. `cw inbox` has the questions.")
    unfinished = backlog.in_state("waiting", "ready", "working", "landing")
    if unfinished:
        lines.append(f"Still open: {named(unfinished)}. `cw run` goes on with the backlog.")
    return lines
