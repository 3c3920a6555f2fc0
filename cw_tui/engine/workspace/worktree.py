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


class _Left(BaseModel):
    """A worktree as a run left it."""

    number: int
    """Of the branch and the folder in which it is kept."""
    start: str = ""
    head: str = ""
    tip: str = ""
    """Of the agent's branch, which it may have left."""
    files: str = ""
    """These four are commits, or empty."""


class _Runs(BaseModel):
    present: int | None = None
    earlier: dict[int, _Left] = {}


class Worktree:
    def __init__(self, project: Project, agent: str, original: Original) -> None:
        self._agent, self._original, self._top = agent, original, original.top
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
        async with self._alone():
            if not await commit_of(self._top, "HEAD"):
                raise Problem(
                    f"worktree = true needs a git repository with a commit, and {self._original.folder} is in none. "
                    "Commit first."
                )
            runs = _Runs.model_validate(read_record(self._runs_file))
            workspace = await self._present()
            returns_to = runs.earlier.get(run or 0) if not is_new and run != runs.present else None
            if is_new or returns_to:
                workspace = await self._restart(workspace, runs, returns_to)
            elif not await worktrees.belongs_to(self._top, workspace.top):
                workspace = await self._restart(workspace, runs, await self._left_on_the_branch())
            else:
                await workspace.top_up()
                await self._ensure_start(workspace)
            runs.present = run or runs.present
            write_record(self._runs_file, runs.model_dump())
            workspace.cwd.mkdir(parents=True, exist_ok=True)
            self.warnings += workspace.gaps
            return workspace

    async def visit(self) -> Workspace | None:
        """As an engine left it or is using it. None if there is none."""
        async with self._alone():
            workspace = await self._present()
            if not await worktrees.belongs_to(self._top, workspace.top):
                return None
            if not workspace.is_made:
                await workspace.top_up()
            return workspace

    async def add_to_start(self, file: Path) -> None:
        """The owner's edit of it has reached the worktree, and must not go home again as the agent's work."""
        start, file = await commit_of(self._top, self._start_ref), file.resolve()
        if start and file.is_relative_to(self._top):
            name = file.relative_to(self._top).as_posix()
            await worktrees.set_ref(self._top, self._start_ref, await worktrees.commit_one_file(self._top, start, name))

    @contextlib.asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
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

    async def _present(self) -> Workspace:
        is_from_first_release = (self._first_release_top / ".git").exists()
        workspace = Workspace(self._home, self._original, self._first_release_top if is_from_first_release else None)
        if (workspace.top / ".git").exists() and not await worktrees.belongs_to(self._top, workspace.top):
            await worktrees.repair(self._top, workspace.top)
        return workspace

    async def _ensure_start(self, workspace: Workspace) -> None:
        """The work goes home as a diff from it. The first release recorded none, and started from a commit."""
        if await commit_of(self._top, self._start_ref):
            return
        if fork := await worktrees.fork_point(self._top, await commit_of(workspace.top, "HEAD")):
            await worktrees.set_ref(self._top, self._start_ref, fork)

    async def _left_on_the_branch(self) -> _Left | None:
        """The worktree was deleted in mid-run, but the owner may have committed its work first."""
        tip = await commit_of(self._top, f"refs/heads/{self.branch}")
        if not await worktrees.has_commits_beyond(self._top, [tip], ["HEAD"]):
            return None
        return _Left(number=0, start=await commit_of(self._top, self._start_ref), head=tip, files=tip)

    async def _restart(self, old: Workspace, runs: _Runs, returns_to: _Left | None) -> Workspace:
        """From the project as it is now, or from where an earlier run left off."""
        await self._require_free_branch(old)
        left = await self._keep_commits(old, await self._free_number(runs))
        if runs.present:
            runs.earlier[runs.present] = left
        runs.present = None
        write_record(self._runs_file, runs.model_dump())

        workspace = Workspace(self._home, self._original)
        workspace.top.parent.mkdir(parents=True, exist_ok=True)
        if old.top != workspace.top:
            old.top.rename(workspace.top)
            await worktrees.repair(self._top, workspace.top)
        await workspace.reset(keep_in=self._kept_folder(left.number), is_worktree=True)
        head = returns_to.head if returns_to and returns_to.head else await commit_of(self._top, "HEAD")
        async with locked(self._home.with_name(".git-lock")):  # git's own locks fail in place of waiting
            await worktrees.attach(self._top, workspace.top, self.branch, head)
        await self._hide_what_is_not_work(workspace)
        start = await worktrees.commit_files(workspace.top, "Uncommitted changes at the start of a run", [head])
        await self._tell_what_is_kept(left, start)
        if returns_to:
            await self._bring_back(workspace, start, returns_to)
            start = returns_to.start or start
        await worktrees.set_ref(self._top, self._start_ref, start)
        return workspace

    async def _require_free_branch(self, workspace: Workspace) -> None:
        checkout = await worktrees.checkout_of(self._top, self.branch)
        if checkout is None or checkout == workspace.top:
            return
        if checkout.exists():
            raise Problem(
                f"The branch {self.branch} is checked out in {checkout}, and {self._agent} needs it for its worktree. "
                "Run `git switch` to another branch there, or rename the agent."
            )
        await worktrees.forget(self._top, checkout)

    async def _keep_commits(self, old: Workspace, number: int) -> _Left:
        """Puts the old work on a branch before anything is changed."""
        start = await commit_of(self._top, self._start_ref)
        tip = await commit_of(self._top, f"refs/heads/{self.branch}")
        head = await commit_of(old.top, "HEAD") if await worktrees.belongs_to(self._top, old.top) else ""
        files = tip
        if head:
            message = f"Work that {self._agent} left in its worktree"
            files = await worktrees.commit_files(old.top, message, [start, head, tip])
        if files:
            await worktrees.set_ref(self._top, f"refs/heads/{self._kept_branch(number)}", files)
        return _Left(number=number, start=start, head=head or tip, tip=tip, files=files)

    async def _tell_what_is_kept(self, left: _Left, now: str) -> None:
        branch, folder = self._kept_branch(left.number), self._kept_folder(left.number)
        places = []
        if left.files and await self._is_at_home(left, now):
            await worktrees.delete_ref(self._top, f"refs/heads/{branch}")
        elif left.files:
            places.append(f"on the branch {branch}")
        if folder.exists():
            places.append(f"as files in {folder}")
        if places:
            self.warnings.append(
                f"The worktree of {self._agent} was reset for this run. What it held is kept {' and '.join(places)}."
            )

    async def _is_at_home(self, left: _Left, now: str) -> bool:
        """Whether the project has all of that work, be it merged or applied as a patch."""
        if await worktrees.has_commits_beyond(self._top, [left.head, left.tip], [left.start, "HEAD"]):
            return False
        work = await worktrees.differences(self._top, left.start or left.head, left.files)
        return work.isdisjoint(await worktrees.differences(self._top, now, left.files))

    async def _hide_what_is_not_work(self, workspace: Workspace) -> None:
        """Or the agent's `git add -A` would take cw's paths home, and `git checkout .` lead back to the owner's."""
        rewritten = (os.path.relpath(path, workspace.top) for path in workspace.rewritten)
        missing = (os.path.relpath(path, self._top) for path in workspace.unreadable)
        await worktrees.hide(workspace.top, {*rewritten, *missing, *workspace.files.hidden})
        await stage_with_owners_paths(workspace)

    async def _bring_back(self, workspace: Workspace, present: str, left: _Left) -> None:
        if left.files:
            await worktrees.switch_files(workspace.top, present, left.files)
        kept = self._kept_folder(left.number)
        for file in [path for path in kept.rglob("*") if path.is_symlink() or not path.is_dir()]:
            os.renames(file, workspace.root / file.relative_to(kept))

    async def _free_number(self, runs: _Runs) -> int:
        number = 1 + max((left.number for left in runs.earlier.values()), default=0)
        while self._kept_folder(number).exists() or await commit_of(self._top, self._kept_branch(number)):
            number += 1
        return number

    def _kept_branch(self, number: int) -> str:
        return f"cw-kept/{self._name}-{number}"

    def _kept_folder(self, number: int) -> Path:
        return self._home / "kept" / str(number)
