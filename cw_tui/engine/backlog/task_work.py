"""Keeping a task's work: in a workspace while its agent has it, and otherwise as a commit under `refs/cw/`."""

from __future__ import annotations

import asyncio
import contextlib
import shutil
import time
from pathlib import Path

from adapters.errors import Problem
from adapters.files import write_atomically
from adapters.git.commits import Commit, draft_commit, find_commit
from adapters.git.sizes import size_between_commits
from adapters.git.worktrees import differing_files, set_ref
from cw_tui.core.backlog.task import Attempt, Task
from cw_tui.core.change_size import ChangeSize
from cw_tui.engine.backlog.byproducts import Byproducts
from cw_tui.engine.backlog.checking import CheckingWorkspace, CheckServices, SetupFailed, workspaces_folder
from cw_tui.engine.backlog.merge_queue import Work
from cw_tui.engine.backlog.stored_backlog import StoredBacklog
from cw_tui.engine.workspace.commit_workspace import CapturedWork


class WorkKeeper:
    def __init__(self, stored: StoredBacklog, services: CheckServices, top: Path) -> None:
        self._stored = stored
        self._services = services
        self._top = top
        self.byproducts = Byproducts(stored, top)
        self._workspaces: dict[str, CheckingWorkspace] = {}

    def workspace_of(self, worker: str) -> CheckingWorkspace:
        """Also of a worker that has left the settings."""
        if worker not in self._workspaces:
            names = [agent.name for agent in self._services.loaded.agents]
            position = names.index(worker) if worker in names else 0
            home = workspaces_folder(self._services.project) / worker
            self._workspaces[worker] = CheckingWorkspace(self._services, home, position)
        return self._workspaces[worker]

    def is_in_its_workspace(self, attempt: Attempt) -> bool:
        """Whether no other task has been there since, so that its ignored files are still there too."""
        workspace = self.workspace_of(attempt.worker)
        holder = _holder_file(workspace)
        return workspace.files.cwd.is_dir() and holder.is_file() and holder.read_text() == attempt.key

    async def clear_workspace(self, attempt: Attempt, commit: Commit) -> None:
        for other in self._stored.tasks:
            if other.attempt and other.attempt.worker == attempt.worker:
                await self.take_back(other)
        workspace = self.workspace_of(attempt.worker)
        _holder_file(workspace).unlink(missing_ok=True)
        await workspace.reset(commit)

    def note_holder(self, attempt: Attempt) -> None:
        write_atomically(_holder_file(self.workspace_of(attempt.worker)), attempt.key)
        attempt.moved_in_at = time.time()

    async def has_work(self, attempt: Attempt) -> bool:
        """Git may have pruned it after `cw clean --force`."""
        if attempt.commit == attempt.base:
            return False
        return await find_commit(self._top, attempt.commit) is not None

    async def work_of(self, attempt: Attempt) -> Work:
        base = await find_commit(self._top, attempt.base)
        commit = base if attempt.commit == attempt.base else await find_commit(self._top, attempt.commit)
        if base is None or commit is None:
            raise Problem(f"The work under {attempt.ref} is gone from the repository. `cw drop` gives the task up.")
        return Work(base, commit)

    async def lend(self, task: Task, work: Work) -> None:
        """To the agent. From here on the workspace has the truth."""
        assert task.attempt
        workspace = self.workspace_of(task.attempt.worker)
        await workspace.show(work.commit, work.base)
        with contextlib.suppress(SetupFailed):  # the agent may be about to fix that
            await workspace.set_up()
        await self.keep(task, work, is_with_agent=True)

    async def capture(self, attempt: Attempt) -> CapturedWork:
        files = self.workspace_of(attempt.worker).files
        left_out = await self.byproducts.left_out(files.top, attempt.base)
        if self._stored.path.resolve().is_relative_to(self._top):
            left_out.append(self._stored.path.resolve().relative_to(self._top).as_posix())
        return await files.capture(attempt.base, left_out)

    async def take_back(self, task: Task, captured: CapturedWork | None = None) -> None:
        """From the agent, if it has the work."""
        attempt = task.attempt
        if attempt is None or not attempt.is_with_agent:
            return
        if not self.is_in_its_workspace(attempt):  # the owner has deleted it
            attempt.is_with_agent = False
            return
        captured = captured or await self.capture(attempt)
        attempt.stranded = captured.stranded
        attempt.empty_folders = await self.workspace_of(attempt.worker).files.remove_empty_folders()
        await asyncio.to_thread(self._copy_aside, attempt)
        await self.keep(task, await self._with_tree(attempt, await self.work_of(attempt), captured.tree))

    async def keep(self, task: Task, work: Work, *, is_with_agent: bool = False) -> None:
        attempt = task.attempt
        assert attempt
        size = await self.size_of(attempt, work)
        if work.commit.id not in (attempt.commit, work.base.id):
            await set_ref(self._top, attempt.ref, work.commit.id)
        attempt.base = work.base.id
        attempt.commit = work.commit.id
        attempt.size = size
        attempt.is_with_agent = is_with_agent
        if is_with_agent:
            self.workspace_of(attempt.worker).forget_files()
        self._stored.tasks.changed.add(task)
        self._stored.save()

    async def size_of(self, attempt: Attempt, work: Work) -> ChangeSize:
        is_as_kept = (work.base.id, work.commit.id) == (attempt.base, attempt.commit)
        if is_as_kept and attempt.size:
            return attempt.size
        return await size_between_commits(self._top, work.base.tree, work.commit.tree)

    def folder_for_copies(self, attempt: Attempt) -> Path:
        return self._services.project.assignment_dir(attempt.key) / "kept"

    def _copy_aside(self, attempt: Attempt) -> None:
        """The work that no commit holds, before the workspace is used for something else."""
        top = self.workspace_of(attempt.worker).files.top
        for path in [*attempt.stranded, *attempt.doubts.ignored_files]:
            copy = self.folder_for_copies(attempt) / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            if (top / path).is_dir():
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(top / path, copy, symlinks=True)
            elif (top / path).is_file():
                shutil.copy2(top / path, copy)

    async def _with_tree(self, attempt: Attempt, work: Work, tree: str) -> Work:
        if tree == work.commit.tree:
            return work
        if attempt.accepted:
            touched = await differing_files(self._top, work.commit.tree, tree)
            if not touched.isdisjoint(attempt.accepted.paths):  # it is no longer what the owner saw
                attempt.accepted = None
        if tree == work.base.tree:
            return Work(work.base, work.base)
        return Work(work.base, await draft_commit(self._top, tree, work.base.id))


def _holder_file(workspace: CheckingWorkspace) -> Path:
    return workspace.home / "holder"
