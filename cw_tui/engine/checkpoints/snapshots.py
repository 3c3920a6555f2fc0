"""Taking an assignment's checkpoints and backups while it is worked on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from adapters.git.checkpoints import Checkpoints
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import checkpoints_for
from cw_tui.engine.checkpoints.retention import KEPT_CHECKPOINTS, Retention, owners_checkout
from cw_tui.store import history


class Snapshots:
    def __init__(self, assignment: Assignment, cwd: Path, own_paths: Sequence[str], log_paths: Sequence[str]) -> None:
        self._assignment = assignment
        self._own_paths = own_paths
        self._log_paths = log_paths
        progress = assignment.progress
        logs_here = [path for path in log_paths if path.startswith(str(cwd))]
        progress.logs = sorted({*progress.logs, *logs_here})
        project = assignment.store.project
        self.checkpoints = checkpoints_for(project, assignment.key, cwd, [*own_paths, *progress.logs])
        self._retention = Retention(assignment.store, assignment.key, self.checkpoints)

    def owners_checkout(self) -> Checkpoints:
        assignment = self._assignment
        not_work = [*self._own_paths, *self._log_paths]
        return owners_checkout(assignment.store.project, assignment.key, assignment.settings, not_work)

    async def take_start(self) -> None:
        """Before the first verify command, which may rewrite files too."""
        progress = self._assignment.progress
        if progress.has_begun:
            return
        if self._assignment.settings.worktree:
            progress.owners_start = await self.owners_checkout().snapshot()
        progress.start = await self._retention.take_start()
        self._assignment.save()

    async def back_up_edits(self) -> None:
        """What the owner wrote since the last checkpoint, before a turn or a check can overwrite it."""
        reason = f"your files before round {self._assignment.progress.round + 1}"
        await self._retention.back_up_edits(self._assignment.run, reason)

    async def has_changed_files(self) -> bool:
        """Since the last round."""
        return await self.checkpoints.snapshot() != self._assignment.progress.trail.tree

    async def before_round(self) -> None:
        """A round that is judged again takes no other checkpoint, so what has changed since needs a backup."""
        assignment = self._assignment
        if history.get_round(assignment.store, assignment.run, assignment.key, assignment.progress.round):
            await self.back_up_edits()

    async def after_round(self) -> None:
        if self._assignment.progress.round % KEPT_CHECKPOINTS == 0:
            await self._retention.prune()
