"""Which states of an agent's folder are kept, for as long as their run is."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from pathlib import Path

from adapters.files import write_atomically
from adapters.git.checkpoints import Checkpoints
from adapters.git.restoring import Extras
from cw_tui.config.settings import AgentEntry
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.workspace.workplace import checkpoints_for, home_folder
from cw_tui.store import backups, history, runs
from cw_tui.store.backups import Backup
from cw_tui.store.database import Store
from cw_tui.store.project import Project

KEPT_CHECKPOINTS = 200
"""Of each run, besides its start."""
BEFORE_A_CHECK = "your files before the verify commands ran again"
_OWNERS_CHECKOUT = "owners-checkout"


class Retention:
    def __init__(self, store: Store, agent: str, checkpoints: Checkpoints) -> None:
        self._store = store
        self._agent = agent
        self._checkpoints = checkpoints
        self._extras = store.project.agent_dir(agent) / "extras"

    async def take_start(self) -> str:
        tree = await self._checkpoints.snapshot()
        await self._keep_extras(tree)
        return tree

    async def back_up_edits(self, run: int, reason: str) -> None:
        """Keeps the folder as it is now, unless `cw rewind` can bring that back already."""
        tree = await self._checkpoints.snapshot()
        if tree in self._round_trees(run) | self._backup_trees():
            return
        await self._keep_extras(tree)
        number, folder = backups.next_number(self._store), str(self._checkpoints.root)
        backups.save(self._store, Backup(number, time.time(), run, self._agent, folder, reason, False, tree))

    def extras_of(self, *trees: str | None) -> Extras:
        """Where they disagree, the last tree's."""
        merged = Extras()
        for tree in trees:
            if (file := self._extras / f"{tree}.json").exists():
                extras = _read(file)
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
                kept |= _read(file).ids
            else:
                file.unlink()
        await self._checkpoints.prune(kept)
        await self._prune_owners_checkout()

    async def _prune_owners_checkout(self) -> None:
        store = self._store.project.agent_dir(self._agent) / _OWNERS_CHECKOUT
        if store.exists():
            of_each_run = [Progress.load(self._store, run["id"], self._agent) for run in runs.kept_runs(self._store)]
            kept = [tree for each in of_each_run for tree in (each.owners_start, each.owners_told) if tree]
            await Checkpoints(self._store.project.root, store).prune(kept)

    async def _keep_extras(self, tree: str) -> None:
        extras = await Extras.of(self._checkpoints, tree)
        if extras != Extras():
            self._extras.mkdir(exist_ok=True)
            write_atomically(self._extras / f"{tree}.json", json.dumps(vars(extras)))

    def _round_trees(self, run: int) -> set[str]:
        return history.trees(self._store, run, self._agent, "tree", KEPT_CHECKPOINTS)

    def _backup_trees(self) -> set[str]:
        return {backup.tree for backup in backups.listed(self._store) if backup.agent == self._agent}

    def _working_trees(self, run: int) -> set[str]:
        """Those that diffs and verdicts are measured from."""
        progress = Progress.load(self._store, run, self._agent)
        baseline = runs.load_agent(self._store, run, self._agent, "baseline")
        trees = [progress.start, progress.base, progress.trail.tree]
        if progress.trail.last_tick:
            trees.append(progress.trail.last_tick.tree)
        if baseline:
            trees += [baseline["tree"], baseline["start_tree"], baseline["tests"]["tree"]]
        return set(filter(None, trees)) | history.trees(self._store, run, self._agent, "base", KEPT_CHECKPOINTS)


def owners_checkout(project: Project, settings: AgentEntry, own_paths: Sequence[str]) -> Checkpoints:
    """Of the checkout that a worktree is made from. They are only compared."""
    store = project.agent_dir(settings.name) / _OWNERS_CHECKOUT
    return checkpoints_for(project, settings.name, home_folder(project, settings), own_paths, store)


def _read(file: Path) -> Extras:
    return Extras(**json.loads(file.read_text()))
