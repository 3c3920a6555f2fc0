"""The start of a night: the file is read, git is asked what has landed, and the branch catches up with the owner."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.errors import Problem
from adapters.git.commits import Commit, find_commit, is_ancestor
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.units import listed
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.catching_up import caught_up, is_on_top_of
from cw_tui.engine.backlog.checking import CheckServices, spare_workspace
from cw_tui.engine.backlog.known_results import KnownResults, OwnersStart
from cw_tui.engine.backlog.rebuilding import Rebuilder
from cw_tui.engine.backlog.requirements import require_checked_out_branch, require_repository, require_workers
from cw_tui.engine.backlog.stored_backlog import StoredBacklog
from cw_tui.engine.request import Request


@dataclass(frozen=True)
class NightOpening:
    stored: StoredBacklog
    branch: Branch
    known: KnownResults
    services: CheckServices

    async def open(self, request: Request, *, is_new: bool) -> list[str]:
        """Returns the warnings. Raises `Problem`."""
        stored = self.stored
        await require_repository(self.branch.top)
        require_workers(self.services.loaded)
        await self.branch.require_ours()
        is_owners_start = request.intent == "run" or not stored.record.start
        if is_owners_start:
            await self._note_owners_branch()
        warnings = self._read_file(is_new=is_new)
        stored.inherit(with_dropped=not request.fresh)
        warnings += await stored.follow_git(self.branch)
        if is_owners_start:
            warnings += await self._catch_up()
        else:
            self.known.untried = OwnersStart(stored.record.start, stored.tasks.open_commands())
        if is_new:
            warnings += _about_repeats(stored.tasks)
        with stored.store.transaction():
            stored.save_record()
            stored.save()
        return warnings

    async def _note_owners_branch(self) -> None:
        """A run stays with the branch that it began on, for as long as there is one of that name."""
        record = self.stored.record
        checked_out = await require_checked_out_branch(self.branch.top)
        if not (record.owners_branch and await self._owners_tip()):
            record.owners_branch = checked_out
        if record.owners_branch == self.branch.name:
            raise Problem(f"{self.branch.name} is checked out, and tasks are to land on it. Switch to your own branch.")

    def _read_file(self, *, is_new: bool) -> list[str]:
        try:
            return self.stored.open_file()
        except Problem as problem:
            if is_new or problem.exit_code != Problem.exit_code:
                raise
            return [f"{problem} The run goes on with the tasks as they were."]

    async def _catch_up(self) -> list[str]:
        branch = self.branch
        owners_tip = await self._owners_tip()
        assert owners_tip
        self.known.untried = OwnersStart(owners_tip.id, self.stored.tasks.open_commands())
        warnings = []
        if await branch.exists():
            warnings = await self._put_on_top_of(owners_tip)
        else:
            await branch.start_anew()
        self.stored.record.start = owners_tip.id
        await branch.stand_on(owners_tip)
        return warnings

    async def _put_on_top_of(self, owners_tip: Commit) -> list[str]:
        branch = self.branch
        owners_branch = self.stored.record.owners_branch
        tip = await branch.tip()
        if await is_on_top_of(branch, tip, owners_branch, owners_tip):
            return []
        with spare_workspace(self.services) as workspace:
            rebuilder = Rebuilder(workspace, self.known, self.stored.tasks)
            new_tip = await caught_up(branch, tip, owners_branch, owners_tip, rebuilder)
        if not await is_ancestor(branch.top, tip.id, new_tip.id):
            await branch.keep_tip(tip.id)
        self.stored.save()  # what only the old tip shows to be merged
        if not await branch.move(tip.id, new_tip.id):
            raise Problem(f"{branch.name} has moved meanwhile. Start again.")
        return await self.stored.follow_git(branch)

    async def _owners_tip(self) -> Commit | None:
        return await find_commit(self.branch.top, f"refs/heads/{self.stored.record.owners_branch}")


def _about_repeats(tasks: Backlog) -> list[str]:
    ids = [task.id for task in tasks.in_state("merged")]
    if not ids:
        return []
    return [
        f"Merged before, so not done again: task {listed(ids, 10, ', ')}. `cw merge` ticks it. Reword it to repeat it."
    ]
