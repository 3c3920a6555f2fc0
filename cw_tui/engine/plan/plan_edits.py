"""The owner's edits of a plan while its run is unfinished, and what they do to the contract."""

from __future__ import annotations

from dataclasses import dataclass

from adapters.errors import Problem
from adapters.text import plain
from cw_tui.config.plan_file import read_plan_text, write_plan_text
from cw_tui.core.plan.contract import added_by_edit, dropped_by_edit
from cw_tui.core.plan.merge import merge_plans
from cw_tui.core.plan.plan import Plan, parse_plan
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.plan.followed_plan import FollowedPlan
from cw_tui.engine.plan.owners_plan import OwnersPlan
from cw_tui.engine.round.recording import Recorder

_EDITED = "The owner edited the plan"


@dataclass(frozen=True)
class PlanEdits:
    assignment: Assignment
    plan: FollowedPlan
    workplace: Workplace
    recorder: Recorder

    async def pass_on_to_worktree(self) -> None:
        assignment = self.assignment
        owners_plan = OwnersPlan(assignment.store, assignment.run, assignment.key, assignment.settings)
        edit = owners_plan.pending_edit(self.plan.path)
        if edit is None:
            return
        await owners_plan.pass_on(edit, self.plan.path, self.workplace)
        baseline = assignment.baseline
        if baseline and edit.changes_the_copy:
            assignment.set_baseline(baseline.with_contract(edit.added_to(baseline.contract)), _EDITED)
            assignment.progress.briefed = False

    def save_from_editor(self, opened: str, edited: str) -> None:
        """Approves the owner's edit alone. What the agent did to the plan, before or meanwhile, is judged as ever."""
        path = self.plan.path
        present = read_plan_text(path) if path.exists() else opened
        merged = merge_plans(opened, edited, plain(present)).text
        fault = parse_plan(merged).error
        if fault:
            raise Problem(f"The plan {fault}")
        write_plan_text(path, merged)
        self.plan.notice_edit()
        self._change_contract(parse_plan(opened), parse_plan(edited))

    def _change_contract(self, opened: Plan, edited: Plan) -> None:
        baseline = self.assignment.baseline
        if baseline is None:
            return
        dropped = dropped_by_edit(baseline.contract, opened, edited)
        added = added_by_edit(baseline.contract, opened, edited)
        self.assignment.set_baseline(baseline.with_contract(baseline.contract - dropped + added), _EDITED)
        self.recorder.record_accepted([f'"{text}" was dropped in the editor' for text in dropped.terms])
