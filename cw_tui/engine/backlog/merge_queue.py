"""The merge queue. Each candidate is verified on top of those ahead of it, side by side, and they land in order."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from adapters.git.commits import Commit, draft_commit
from adapters.git.merging import apply_change
from cw_tui.engine.backlog.branch import Branch
from cw_tui.engine.backlog.checking import TreeResults

T = TypeVar("T")
ShowPlace = Callable[[int | None], None]
"""Is told a place in the queue, counted from 1, and at last None."""


class Work(NamedTuple):
    base: Commit
    commit: Commit
    """On `base`, or `base` itself if nothing has changed."""


@dataclass(eq=False)
class Candidate:
    """A task's work on a newer base."""

    base: Commit
    commit: Commit
    conflicts: list[str]
    ahead: Candidate | None
    """The one whose commit is its base. None if that is the branch's tip."""
    results: asyncio.Future[TreeResults] = field(default_factory=asyncio.Future)
    """Set if its checks pass."""
    landed_as: asyncio.Future[Commit | None] = field(default_factory=asyncio.Future)
    """None if it has left the queue without landing."""

    @property
    def is_empty(self) -> bool:
        return self.commit.tree == self.base.tree

    @property
    def has_failed(self) -> bool:
        return self.landed_as.done() and self.landed_as.result() is None

    async def base_on_the_branch(self) -> Commit | None:
        """Waits for those ahead. None if one of them has not landed."""
        return await asyncio.shield(self.ahead.landed_as) if self.ahead else self.base

    async def unless_base_fails(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Cancels the work as soon as its result could say nothing."""
        if self.ahead is None:
            return await work
        working = asyncio.ensure_future(work)
        try:
            either: list[asyncio.Future[Any]] = [working, self.ahead.landed_as]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return None if self.ahead.has_failed else await working
        finally:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)


class MergeQueue:
    def __init__(self, branch: Branch) -> None:
        self._branch = branch
        self._line: list[Candidate] = []
        self._place_displays: dict[Candidate, ShowPlace] = {}
        self._entering = asyncio.Lock()

    async def on_tip(self, work: Work) -> Candidate:
        """Outside the queue."""
        return await self._stack(work, await self._branch.tip(), None)

    async def enter(self, work: Work, show_place: ShowPlace) -> Candidate:
        """Work that conflicts with the tip, or adds nothing to it, stays outside. Call `leave` in any case."""
        while True:
            async with self._entering:
                ahead = self._line[-1] if self._line else None
                candidate = await self._stack(work, ahead.commit, ahead) if ahead else await self.on_tip(work)
                if _can_land(candidate) and not (ahead and ahead.has_failed):
                    self._line.append(candidate)
                    self._place_displays[candidate] = show_place
                    show_place(len(self._line))
                    return candidate
            if ahead is None:
                return candidate
            alone = await self.on_tip(work)
            if not _can_land(alone):
                return alone
            await asyncio.shield(ahead.landed_as)  # the trouble is with work that may never land

    def has(self, candidate: Candidate) -> bool:
        return candidate in self._line

    def leave(self, candidate: Candidate, landed_as: Commit | None = None) -> None:
        """Unless it has landed, all behind it have to enter again."""
        if candidate not in self._line:
            return
        place = self._line.index(candidate)
        leaving = [candidate] if landed_as else self._line[place:]
        for each in leaving:
            self._line.remove(each)
            each.landed_as.set_result(landed_as)
        if landed_as:
            candidate.ahead = None  # or the night's candidates would all stay in memory
        for each in leaving:
            self._place_displays.pop(each)(None)
        for number, each in enumerate(self._line[place:], place + 1):
            self._place_displays[each](number)

    async def _stack(self, work: Work, base: Commit, ahead: Candidate | None) -> Candidate:
        if base == work.base:
            return Candidate(base, work.commit, [], ahead)
        top = self._branch.top
        tree, conflicts = await apply_change(top, work.base, work.commit, base)
        commit = base if tree == base.tree else await draft_commit(top, tree, base.id)
        return Candidate(base, commit, conflicts, ahead)


def _can_land(candidate: Candidate) -> bool:
    return not candidate.conflicts and not candidate.is_empty
