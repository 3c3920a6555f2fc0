"""An agent in a worktree reads a copy of the plan. The owner's edits of the original are merged into it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from adapters.errors import Problem
from adapters.files import write_atomically
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.settings import AgentEntry
from cw_tui.core.plan.contract import Contract, added_by_edit
from cw_tui.core.plan.merge import merge_plans, without_tick
from cw_tui.core.plan.plan import parse_plan
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.store import assignments
from cw_tui.store.database import Store
from cw_tui.store.runs import get_run


class PendingEdit(NamedTuple):
    owners: str
    agents: str
    merged: str

    @property
    def changes_the_copy(self) -> bool:
        return self.merged != self.agents

    def added_to(self, contract: Contract) -> Contract:
        """What the owner adds binds the agent. A removal takes an accept, as an agent could reach that file too."""
        return contract + added_by_edit(contract, parse_plan(self.agents), parse_plan(self.merged))


@dataclass(frozen=True)
class OwnersPlan:
    store: Store
    run: int
    key: str
    settings: AgentEntry

    @property
    def path(self) -> Path:
        return plan_path((self.store.project.root / self.settings.cwd).resolve(), self.settings.plan)

    def pending_edit(self, copy: Path) -> PendingEdit | None:
        """The edit of the original that the copy has not had yet."""
        if self.path == copy:
            return None
        try:
            owners, _ = read_plan(self.path)
            agents, _ = read_plan(copy)
        except Problem:
            return None  # an original may be half-saved, and the round reports a broken copy
        passed_on = assignments.load(self.store, self.run, self.key, "owners_plan")
        if owners == passed_on or not owners.strip():
            return None
        base = passed_on or self._first_version(owners, agents)
        return PendingEdit(owners, agents, merge_plans(base, owners, agents).text)

    async def pass_on(self, edit: PendingEdit, copy: Path, workplace: Workplace) -> None:
        """Call it between turns."""
        if edit.changes_the_copy:
            write_atomically(Path(os.path.realpath(copy)), edit.merged)
            if workplace.worktree:
                await workplace.worktree.add_to_start(self.path)
        assignments.save(self.store, self.run, self.key, "owners_plan", edit.owners)

    def _first_version(self, owners: str, agents: str) -> str:
        """With no record of it, an original that was edited since the run began is compared with the copy."""
        if self.path.stat().st_mtime <= get_run(self.store, self.run)["started_at"]:
            return owners
        return "\n".join(map(without_tick, agents.split("\n")))
