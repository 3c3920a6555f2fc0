"""An agent in a worktree reads a copy of the plan. The owner's edits of the original are merged into it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from adapters.errors import Problem
from adapters.files import write_atomically
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.core.plan.merge import merge_plans, without_tick
from cw_tui.engine.worker.post import Post
from cw_tui.store.runs import get_run, load_agent, save_agent


class PendingEdit(NamedTuple):
    owners: str
    agents: str
    merged: str


def original_plan_path(post: Post) -> Path:
    return plan_path((post.shared.project.root / post.settings.cwd).resolve(), post.settings.plan)


class OwnersPlan:
    def __init__(self, post: Post, copy: Path) -> None:
        self._store, self._run, self._agent = post.shared.store, post.shared.run, post.name
        self._copy, self._workplace = copy, post.workplace
        self.path = original_plan_path(post)

    async def pass_on_edits(self) -> tuple[str, str] | None:
        """Returns the copy's text before and after, if there were any. Call it between turns."""
        if not (edit := self.pending_edit()):
            return None
        owners, agents, merged = edit
        if merged != agents:
            write_atomically(Path(os.path.realpath(self._copy)), merged)
            if self._workplace.worktree:
                await self._workplace.worktree.add_to_start(self.path)
        save_agent(self._store, self._run, self._agent, "owners_plan", owners)
        return (agents, merged) if merged != agents else None

    def pending_edit(self) -> PendingEdit | None:
        """The edit of the original that the copy has not had yet."""
        if self.path == self._copy:
            return None
        try:
            owners, agents = read_plan(self.path)[0], read_plan(self._copy)[0]
        except Problem:
            return None  # an original may be half-saved, and the round reports a broken copy
        passed_on = load_agent(self._store, self._run, self._agent, "owners_plan")
        if owners == passed_on or not owners.strip():
            return None
        merged = merge_plans(passed_on or self._first_version(owners, agents), owners, agents).text
        return PendingEdit(owners, agents, merged)

    def _first_version(self, owners: str, agents: str) -> str:
        """With no record of it, an original that was edited since the run began is compared with the copy."""
        if self.path.stat().st_mtime <= get_run(self._store, self._run)["started_at"]:
            return owners
        return "\n".join(map(without_tick, agents.split("\n")))
