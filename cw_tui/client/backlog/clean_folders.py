"""The working copies and task folders in a project's state directory."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from adapters.file_locks import try_lock
from adapters.git.removing import remove_tree
from adapters.process.ending import end_family
from cw_tui.client.backlog.clean_receipt import Receipt
from cw_tui.core.backlog.task import Task
from cw_tui.core.states.task import HAS_LANDED
from cw_tui.engine.backlog.checking import workspaces_folder
from cw_tui.engine.ownership import worker_mark
from cw_tui.engine.workspace.commit_workspace import CommitWorkspace, Setup
from cw_tui.engine.workspace.original import Original
from cw_tui.store.project import Project


@dataclass(frozen=True)
class FolderCleaner:
    project: Project
    top: Path
    tasks: Mapping[str, Task]
    """By the keys of their attempts, of any run, and each as it is now."""
    receipt: Receipt

    async def clean_workspaces(self) -> None:
        folder = workspaces_folder(self.project)
        for home in sorted([*folder.glob("*/"), *folder.glob(".spare/*/")]):
            if home.name != ".spare" and await self._may_go(home):
                await self._remove(home, "workspace")

    async def clean_plan_runs(self) -> None:
        """A worktree is the only place that has its agent's work, until the next run keeps that on a branch."""
        state = self.project.state_dir
        for home in [*state.glob("agents/*/proof/*/"), *state.glob("agents/*/review/*/")]:
            await self._remove(home, "proof workspace")
        for home in sorted([*state.glob("workspaces/[!.]*/"), *state.glob("worktrees/*/")]):
            self.receipt.kept.append(f"the worktree of {home.name}, from a plan run, in {home}")

    def clean_task_folders(self) -> None:
        for key, task in self.tasks.items():
            folder = self.project.assignment_dir(key)
            copies = folder / "kept"
            if copies.exists() and self.receipt.gives_up(f"files of task {task.id} that no commit holds, in {copies}"):
                remove_tree(copies)
            if task.state in HAS_LANDED and folder.exists() and not copies.exists():
                remove_tree(folder)
                self.receipt.removed["task folder"] += 1

    async def _may_go(self, home: Path) -> bool:
        for task in self.tasks.values():
            if task.attempt and task.attempt.is_with_agent and task.attempt.worker == home.name:
                if not self.receipt.gives_up(f"the work in progress on task {task.id}, in {home}"):
                    return False
                # A turn outlives an engine that was killed.
                await asyncio.to_thread(end_family, None, worker_mark(self.project, home.name))
                break
        return True

    async def _remove(self, home: Path, noun: str) -> None:
        lock = try_lock(home / "lock")
        if lock is None:
            self.receipt.kept.append(f"{home}, which another cw command is using")
            return
        try:
            await CommitWorkspace(home, Original(self.top, ()), Setup()).remove()
        finally:
            lock.release()
        self.receipt.removed[noun] += 1
