"""Moving the branch to a candidate that was verified."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from adapters.git.commits import Commit, owners_commit
from adapters.git.worktrees import delete_ref
from cw_tui.core.backlog.commit_message import commit_message
from cw_tui.core.backlog.task import Landing, Task
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.known_results import KnownResults
from cw_tui.engine.backlog.merge_queue import Candidate, MergeQueue
from cw_tui.engine.backlog.stored_backlog import StoredBacklog
from cw_tui.engine.backlog.task_work import WorkKeeper

T = TypeVar("T")

CHECKED_OUT_SECONDS = 0.5


@dataclass(frozen=True)
class Lander:
    stored: StoredBacklog
    branch: Branch
    queue: MergeQueue
    known: KnownResults
    keeper: WorkKeeper

    async def land(
        self, task: Task, candidate: Candidate, landing: Landing, commands: Sequence[str], display: ActivityDisplay
    ) -> None:
        """Call it once those ahead have landed. It does nothing if the branch no longer has the candidate's base."""
        await self._until_not_checked_out(display)
        async with self.branch.moving:
            tip = await self.branch.tip()
            await self.stored.follow_branch(self.branch, tip)
            if tip.tree != candidate.base.tree:
                return
            message = commit_message(self.stored.tasks.group_of(task), landing, commands)
            commit = await owners_commit(self.branch.top, candidate.commit.tree, tip.id, message)
            if task.state == "landing":  # unless the owner has withdrawn it meanwhile
                await to_its_end(self._move(task, candidate, landing, tip, commit))

    async def _move(self, task: Task, candidate: Candidate, landing: Landing, tip: Commit, commit: Commit) -> None:
        attempt = task.attempt
        assert attempt
        # Stored first: after a kill, the commit's trailers tell whether the branch has moved.
        landing.commit = commit.id
        self.stored.tasks.update(task, landing=landing)
        self.stored.save()
        if not await self.branch.move(tip.id, commit.id):
            return
        attempt.base = tip.id
        attempt.commit = commit.id
        attempt.size = landing.size
        self.stored.tasks.land(task, landing)
        self.stored.save()
        self.known.remember(commit.tree, candidate.results.result())
        self.keeper.byproducts.note(candidate.results.result())
        self.queue.leave(candidate, commit)
        await delete_ref(self.branch.top, attempt.ref)

    async def _until_not_checked_out(self, display: ActivityDisplay) -> None:
        while folder := await self.branch.checked_out_in():
            detail = f"The task is verified, but {self.branch.name} is checked out in {folder}."
            advice = "Switch to another branch there, and it lands."
            display.alert(Activity("waiting", detail, advice, uses_time=False))
            await asyncio.sleep(CHECKED_OUT_SECONDS)


async def to_its_end(work: Coroutine[Any, Any, T]) -> T:
    """A cancellation waits for it."""
    working = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(working)
    except asyncio.CancelledError:
        await asyncio.wait([working])
        raise
