"""The start of a night: the file is read, git is asked what has landed, and the branch catches up with the owner."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.errors import Problem
from adapters.git.commits import Commit, find_commit, is_ancestor
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.checking import CheckServices, spare_workspace
from cw_tui.engine.backlog.history import follow_git, has_all_of, unmerged_commits
from cw_tui.engine.backlog.known_results import KnownResults
from cw_tui.engine.backlog.rebuilding import CannotRebuild, rebuild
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
        if is_new:
            stored.inherit(with_dropped=not request.fresh)
        warnings += await self._follow_git()
        if is_owners_start:
            await self._catch_up()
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

    async def _follow_git(self) -> list[str]:
        lost = await follow_git(self.stored.tasks, self.branch, self.stored.record.owners_branch)
        return [f"Task {task.id} had landed, but no branch has its work now, so it is open again." for task in lost]

    async def _catch_up(self) -> None:
        branch = self.branch
        owners_tip = await self._owners_tip()
        assert owners_tip
        if await branch.exists():
            await self._put_on_top_of(owners_tip)
        else:
            await branch.start_anew()
        self.stored.record.start = owners_tip.id
        branch.start = owners_tip.id

    async def _put_on_top_of(self, owners_tip: Commit) -> None:
        branch = self.branch
        tip = await branch.tip()
        if await is_ancestor(branch.top, owners_tip.id, tip.id):
            return
        folder = await branch.checked_out_in()
        if folder:
            raise Problem(f"{branch.name} lacks your newer commits, and is checked out in {folder}. Switch away there.")
        new_tip = await self._rebuilt(tip, owners_tip)
        if not await is_ancestor(branch.top, tip.id, new_tip.id):
            await branch.keep_tip(tip.id)
        await self._follow_git_across(tip, new_tip)

    async def _rebuilt(self, tip: Commit, owners_tip: Commit) -> Commit:
        top = self.branch.top
        if await has_all_of(top, owners_tip, tip):
            return owners_tip
        commits = await unmerged_commits(top, tip.id, owners_tip.id)
        try:
            with spare_workspace(self.services) as workspace:
                return await rebuild(commits, owners_tip, workspace, self.known)
        except CannotRebuild as cause:
            names = f"{self.stored.record.owners_branch} {self.branch.name}"
            raise Problem(
                f"{self.branch.name} cannot go on top of your newer commits: {cause} "
                f"Give that task up with `cw drop ID`, or settle it yourself with `git rebase {names}`."
            ) from None

    async def _follow_git_across(self, tip: Commit, new_tip: Commit) -> None:
        self.stored.save()  # what only the old tip shows to be merged
        if not await self.branch.move(tip.id, new_tip.id):
            raise Problem(f"{self.branch.name} has moved meanwhile. Start again.")
        await self._follow_git()

    async def _owners_tip(self) -> Commit | None:
        return await find_commit(self.branch.top, f"refs/heads/{self.stored.record.owners_branch}")
