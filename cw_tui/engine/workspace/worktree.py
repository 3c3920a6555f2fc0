"""A workspace that is a git worktree on an agent's own branch, and that never loses what was done in it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from pydantic import BaseModel

from adapters.errors import Problem
from adapters.git import worktrees
from adapters.git.plumbing import GitFailed
from adapters.git.worktrees import commit_of
from cw_tui.engine.workspace.locks import locked
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.records import read_record, write_record
from cw_tui.engine.workspace.rewritten import stage_with_owners_paths
from cw_tui.engine.workspace.workspace import Workspace
from cw_tui.store.project import Project


class _SavedWork(BaseModel):
    """A worktree as a run left it. Every field but `number` is a commit, or empty."""

    number: int
    """Of the branch and the folder in which the work is kept."""
    start: str = ""
    """What the run started from."""
    head: str = ""
    tip: str = ""
    """Of the agent's branch. It differs from `head` if the agent switched to another."""
    files: str = ""
    """All that git saw in the worktree, committed or not."""


class _WorktreeRuns(BaseModel):
    present: int | None = None
    """The run whose work is in the worktree now."""
    earlier: dict[int, _SavedWork] = {}


async def require_a_commit(original: Original) -> None:
    if not await commit_of(original.top, "HEAD"):
        raise Problem(
            f"worktree = true needs a git repository with a commit, and {original.folder} is in none. Commit first."
        )


class Worktree:
    def __init__(self, project: Project, agent: str, original: Original) -> None:
        self._agent = agent
        self._original = original
        self._top = original.top
        self._name = agent.replace(" ", "-")
        self.branch = f"cw/{self._name}"
        self._start_ref = f"refs/cw/start/{self._name}"
        state = project.state_dir.resolve()
        self._home = state / "workspaces" / agent
        self._first_release_top = state / "worktrees" / agent
        self._runs_file = self._home / "runs.json"
        self.warnings: list[str] = []

    async def open(self, run: int | None, *, is_new: bool) -> Workspace:
        """For a run, or with None for a poke or a whip, which take the worktree as it is. Raises `Problem`."""
        async with self._locked():
            await require_a_commit(self._original)
            runs = _WorktreeRuns.model_validate(read_record(self._runs_file))
            workspace = await self._prepare(runs, run, is_new=is_new)
            runs.present = run or runs.present
            write_record(self._runs_file, runs.model_dump())
            workspace.cwd.mkdir(parents=True, exist_ok=True)
            self.warnings += workspace.warnings
            return workspace

    async def visit(self) -> Workspace | None:
        """As an engine left it or is using it. None if there is none."""
        async with self._locked():
            workspace = await self._current_workspace()
            if not await self._is_attached(workspace):
                return None
            if not workspace.is_filled:
                await workspace.refresh()
            return workspace

    async def add_to_start(self, file: Path) -> None:
        """The owner's edit of this file has reached the worktree, and must not count as the agent's work."""
        start = await commit_of(self._top, self._start_ref)
        file = file.resolve()
        if start and file.is_relative_to(self._top):
            name = file.relative_to(self._top).as_posix()
            new_start = await worktrees.commit_one_file(self._top, start, name)
            await worktrees.set_ref(self._top, self._start_ref, new_start)

    @contextlib.asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        try:
            async with locked(self._home):
                yield
        except GitFailed as failure:
            raise Problem(
                f"git cannot set up the worktree of {self._agent}: {failure.cause}. Fix that, then run `cw run`."
            ) from failure
        except OSError as error:
            raise Problem(
                f"cw cannot set up the worktree of {self._agent} ({error}). "
                "Check the free disk space and the permissions, then run `cw run`."
            ) from error

    async def _prepare(self, runs: _WorktreeRuns, run: int | None, *, is_new: bool) -> Workspace:
        workspace = await self._current_workspace()
        if is_new:
            return await self._reset(workspace, runs, None)
        if run != runs.present and run in runs.earlier:  # another run has used the worktree since
            return await self._reset(workspace, runs, runs.earlier[run])
        if not await self._is_attached(workspace):
            return await self._reset(workspace, runs, await self._work_on_the_branch())
        await workspace.refresh()
        await self._ensure_start_ref(workspace)
        return workspace

    async def _current_workspace(self) -> Workspace:
        is_from_first_release = (self._first_release_top / ".git").exists()
        workspace = Workspace(self._home, self._original, self._first_release_top if is_from_first_release else None)
        has_moved = (workspace.top / ".git").exists() and not await self._is_attached(workspace)
        if has_moved:
            await worktrees.repair(self._top, workspace.top)
        return workspace

    async def _is_attached(self, workspace: Workspace) -> bool:
        return await worktrees.belongs_to(self._top, workspace.top)

    async def _branch_tip(self) -> str:
        return await commit_of(self._top, f"refs/heads/{self.branch}")

    async def _ensure_start_ref(self, workspace: Workspace) -> None:
        """The owner applies the work as a diff from it. The first release recorded none, and started from a commit."""
        if await commit_of(self._top, self._start_ref):
            return
        fork = await worktrees.fork_point(self._top, await commit_of(workspace.top, "HEAD"))
        if fork:
            await worktrees.set_ref(self._top, self._start_ref, fork)

    async def _work_on_the_branch(self) -> _SavedWork | None:
        """The worktree was deleted in mid-run, but the owner may have committed its work first."""
        tip = await self._branch_tip()
        if not await worktrees.has_commits_beyond(self._top, [tip], ["HEAD"]):
            return None
        start = await commit_of(self._top, self._start_ref)
        return _SavedWork(number=0, start=start, head=tip, files=tip)

    async def _reset(self, old: Workspace, runs: _WorktreeRuns, to_restore: _SavedWork | None) -> Workspace:
        """Saves the old work. Then starts from the project as it is now, or from where an earlier run left off."""
        await self._free_branch(old)
        saved = await self._save_on_a_branch(old, await self._free_number(runs))
        if runs.present:
            runs.earlier[runs.present] = saved
        runs.present = None
        write_record(self._runs_file, runs.model_dump())

        workspace = await self._move_to_usual_place(old)
        await workspace.reset(keep_in=self._kept_folder(saved.number), is_worktree=True)
        head = await self._attach(workspace, to_restore)
        await self._hide_what_is_not_work(workspace)
        start = await worktrees.commit_files(workspace.top, "Uncommitted changes at the start of a run", [head])
        await self._report_saved_work(saved, start)
        if to_restore:
            await self._restore(workspace, start, to_restore)
            start = to_restore.start or start
        await worktrees.set_ref(self._top, self._start_ref, start)
        return workspace

    async def require_free_branch(self) -> None:
        checkout = await worktrees.checkout_of(self._top, self.branch)
        if checkout is None or checkout.is_relative_to(self._home) or checkout == self._first_release_top:
            return
        if checkout.exists():
            raise Problem(
                f"The branch {self.branch} is checked out in {checkout}, and {self._agent} needs it for its worktree. "
                "Run `git switch` to another branch there, or rename the agent."
            )

    async def _free_branch(self, workspace: Workspace) -> None:
        """From a checkout that was deleted."""
        await self.require_free_branch()
        checkout = await worktrees.checkout_of(self._top, self.branch)
        if checkout and checkout != workspace.top:
            await worktrees.forget(self._top, checkout)

    async def _save_on_a_branch(self, old: Workspace, number: int) -> _SavedWork:
        start = await commit_of(self._top, self._start_ref)
        tip = await self._branch_tip()
        head = ""
        if await self._is_attached(old):
            head = await commit_of(old.top, "HEAD")
        files = tip
        if head:
            message = f"Work that {self._agent} left in its worktree"
            files = await worktrees.commit_files(old.top, message, [start, head, tip])
        if files:
            await worktrees.set_ref(self._top, f"refs/heads/{self._kept_branch(number)}", files)
        return _SavedWork(number=number, start=start, head=head or tip, tip=tip, files=files)

    async def _move_to_usual_place(self, old: Workspace) -> Workspace:
        """The first release kept its worktrees elsewhere."""
        workspace = Workspace(self._home, self._original)
        workspace.top.parent.mkdir(parents=True, exist_ok=True)
        if old.top != workspace.top:
            old.top.rename(workspace.top)
            await worktrees.repair(self._top, workspace.top)
        return workspace

    async def _attach(self, workspace: Workspace, to_restore: _SavedWork | None) -> str:
        """Returns the commit that the branch is now on."""
        if to_restore and to_restore.head:
            head = to_restore.head
        else:
            head = await commit_of(self._top, "HEAD")
        async with locked(self._home.with_name(".git-lock")):  # git's own locks fail instead of waiting
            await worktrees.attach(self._top, workspace.top, self.branch, head)
        return head

    async def _hide_what_is_not_work(self, workspace: Workspace) -> None:
        """Or the agent's `git add -A` would commit cw's paths, and `git checkout .` would bring back the owner's."""
        rewritten = (os.path.relpath(path, workspace.top) for path in workspace.rewritten)
        missing = (os.path.relpath(path, self._top) for path in workspace.unreadable)
        await worktrees.hide(workspace.top, {*rewritten, *missing, *workspace.files.hidden})
        await stage_with_owners_paths(workspace)

    async def _report_saved_work(self, saved: _SavedWork, project_files: str) -> None:
        """A branch that holds nothing new is deleted instead."""
        branch = self._kept_branch(saved.number)
        folder = self._kept_folder(saved.number)
        places = []
        if saved.files:
            if await self._is_in_the_project(saved, project_files):
                await worktrees.delete_ref(self._top, f"refs/heads/{branch}")
            else:
                places.append(f"on the branch {branch}")
        if folder.exists():
            places.append(f"as files in {folder}")
        if places:
            self.warnings.append(
                f"The worktree of {self._agent} was reset for this run. What it held is kept {' and '.join(places)}."
            )

    async def _is_in_the_project(self, saved: _SavedWork, project_files: str) -> bool:
        """Whether the project has all of that work, merged or applied as a patch. `project_files` is a commit."""
        if await worktrees.has_commits_beyond(self._top, [saved.head, saved.tip], [saved.start, "HEAD"]):
            return False
        changed_by_agent = await worktrees.differing_files(self._top, saved.start or saved.head, saved.files)
        different_in_project = await worktrees.differing_files(self._top, project_files, saved.files)
        return changed_by_agent.isdisjoint(different_in_project)

    async def _restore(self, workspace: Workspace, current_files: str, saved: _SavedWork) -> None:
        if saved.files:
            await worktrees.switch_files(workspace.top, current_files, saved.files)
        kept = self._kept_folder(saved.number)
        files = [path for path in kept.rglob("*") if path.is_symlink() or not path.is_dir()]
        for file in files:
            os.renames(file, workspace.root / file.relative_to(kept))

    async def _free_number(self, runs: _WorktreeRuns) -> int:
        number = 1 + max((saved.number for saved in runs.earlier.values()), default=0)
        while self._kept_folder(number).exists() or await commit_of(self._top, self._kept_branch(number)):
            number += 1
        return number

    def _kept_branch(self, number: int) -> str:
        return f"cw-kept/{self._name}-{number}"

    def _kept_folder(self, number: int) -> Path:
        return self._home / "kept" / str(number)
