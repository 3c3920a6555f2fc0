"""Which states of an assignment's folder are kept, for as long as their run is."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from pathlib import Path

from adapters.files import write_atomically
from adapters.git.checkpoints import Checkpoints
from adapters.git.restoring import CheckpointExtras
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.assignment.workplace import checkpoints_for, home_folder
from cw_tui.store import assignments, backups, history, runs
from cw_tui.store.backups import Backup
from cw_tui.store.database import Store
from cw_tui.store.project import Project

KEPT_CHECKPOINTS = 200
"""Of each run, besides its start."""
BEFORE_A_CHECK = "your files before the verify commands ran again"
OWNERS_CHECKOUT = "owners-checkout"


class Retention:
    def __init__(self, store: Store, key: str, checkpoints: Checkpoints) -> None:
        self._store = store
        self._key = key
        self._checkpoints = checkpoints
        self._extras = store.project.assignment_dir(key) / "extras"

    async def take_start(self) -> str:
        tree = await self._checkpoints.snapshot()
        await self._keep_extras(tree)
        return tree

    async def back_up_edits(self, run: int, reason: str) -> None:
        """Keeps the folder as it is now, unless `cw rewind` can restore that already."""
        tree = await self._checkpoints.snapshot()
        if tree in self._round_trees(run) | self._backup_trees():
            return
        await self._keep_extras(tree)
        backup = Backup(
            number=backups.next_number(self._store),
            at=time.time(),
            run=run,
            assignment=self._key,
            folder=str(self._checkpoints.root),
            reason=reason,
            can_undo=False,
            tree=tree,
        )
        backups.save(self._store, backup)

    def extras_of(self, *trees: str | None) -> CheckpointExtras:
        """Where they disagree, the last tree's."""
        merged = CheckpointExtras()
        for tree in trees:
            file = self._extras / f"{tree}.json"
            if file.exists():
                extras = _read_extras(file)
                merged.permissions |= extras.permissions
                merged.folders |= extras.folders
                merged.large |= extras.large
        return merged

    async def prune(self) -> None:
        """Frees the checkpoints that no command can reach any more."""
        kept = self._backup_trees()
        for run in runs.kept_runs(self._store):
            kept |= self._round_trees(run["id"]) | self._working_trees(run["id"])
        for file in self._extras.glob("*.json"):
            if file.stem in kept:
                kept |= _read_extras(file).ids
            else:
                file.unlink()
        await self._checkpoints.prune(kept)
        await self._prune_owners_checkout()

    async def _prune_owners_checkout(self) -> None:
        folder = self._store.project.assignment_dir(self._key) / OWNERS_CHECKOUT
        if not folder.exists():
            return
        kept = []
        for run in runs.kept_runs(self._store):
            progress = Progress.load(self._store, run["id"], self._key)
            kept += [tree for tree in (progress.owners_start, progress.owners_told) if tree]
        await Checkpoints(self._store.project.root, folder).prune(kept)

    async def _keep_extras(self, tree: str) -> None:
        extras = await CheckpointExtras.of(self._checkpoints, tree)
        if extras != CheckpointExtras():
            self._extras.mkdir(exist_ok=True)
            write_atomically(self._extras / f"{tree}.json", json.dumps(vars(extras)))

    def _round_trees(self, run: int) -> set[str]:
        return history.trees(self._store, run, self._key, "tree", KEPT_CHECKPOINTS)

    def _backup_trees(self) -> set[str]:
        return {backup.tree for backup in backups.listed(self._store) if backup.assignment == self._key}

    def _working_trees(self, run: int) -> set[str]:
        """Those that diffs and verdicts are measured from."""
        progress = Progress.load(self._store, run, self._key)
        trees = [progress.start, progress.base, progress.trail.tree]
        if progress.trail.last_tick:
            trees.append(progress.trail.last_tick.tree)
        baseline = assignments.load(self._store, run, self._key, "baseline")
        if baseline:
            trees += [baseline["tree"], baseline["start_tree"], baseline["tests"]["tree"]]
        round_bases = history.trees(self._store, run, self._key, "base", KEPT_CHECKPOINTS)
        return {tree for tree in trees if tree} | round_bases


def owners_checkout(project: Project, key: str, settings: AgentEntry, own_paths: Sequence[str]) -> Checkpoints:
    """Of the checkout that a worktree is made from. They are only compared."""
    folder = project.assignment_dir(key) / OWNERS_CHECKOUT
    return checkpoints_for(project, key, home_folder(project, settings), own_paths, folder)


def _read_extras(file: Path) -> CheckpointExtras:
    return CheckpointExtras(**json.loads(file.read_text()))
