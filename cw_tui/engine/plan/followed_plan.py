"""The plan file of an assignment, followed through edits, moves and deletions."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from adapters.agents.contract import Watcher
from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from adapters.text import one_line
from cw_tui.config.plan_file import path_for_agent, read_plan
from cw_tui.core.masking.mask import Mask
from cw_tui.core.plan.contract import as_agreed
from cw_tui.core.plan.plan import Plan
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.baseline import is_measured
from cw_tui.engine.output.generated import GeneratedFiles
from cw_tui.engine.plan.editable_copy import EditableCopy
from cw_tui.engine.plan.missing_plan import PlanFinder
from cw_tui.store import ledger

TITLE_LIMIT = 200


class FollowedPlan:
    def __init__(
        self,
        assignment: Assignment,
        checkpoints: Checkpoints,
        generated: GeneratedFiles,
        watcher: Watcher,
        mask: Mask,
        on_edit: Callable[[], None],
    ) -> None:
        self._assignment = assignment
        self._cwd = checkpoints.root
        self._generated = generated
        self._watcher = watcher
        self._mask = mask
        self._on_edit = on_edit
        self._finder = PlanFinder(checkpoints, assignment.state_dir / "plan.md")
        self.path = self._expected_path()
        self.text: str | None = None
        """As last seen. None until `open`."""
        self._unwatch = [watcher.watch([self.path], self.notice_edit)]
        copy = self._editable_copy()
        if copy:
            self._unwatch.append(watcher.watch([copy.copy], self._notice_edit_of_copy))

    @property
    def is_from_sentence(self) -> bool:
        return self.path in self._generated

    def read(self) -> tuple[str, Plan]:
        if not self.path.exists():
            self._generated.restore()
        return read_plan(self.path)

    async def open(self) -> Plan:
        """Returns it as the contract reads it. Raises `Problem`."""
        await self.find()
        self.text, plan = self.read()
        self._finder.keep(self.text)
        return self._as_agreed(plan)

    async def find(self) -> None:
        """Only after a turn. A plan that the owner has taken away stays away."""
        progress = self._assignment.progress
        self.path = self._expected_path()
        since = progress.trail.tree or progress.start
        if self.path.exists() or self.is_from_sentence or not (since and self._has_had_a_turn()):
            return
        found = await self._finder.find(self.path, since)
        if found != self.path:
            self._follow_move(found)
        elif found.exists():
            warning = f"{found.name} was deleted, and no commit holds it, so cw has written it again."
            self._assignment.journal.note("warning", warning)

    def take_edits_of_copy(self) -> None:
        """Raises `Problem`."""
        copy = self._editable_copy()
        is_copy_of_this_run = self._assignment.baseline is not None
        if copy and is_copy_of_this_run:
            copy.take_edits()

    def hand_out_copy(self) -> None:
        """Call it between turns."""
        copy = self._editable_copy()
        if copy:
            copy.hand_out()

    def notice_edit(self) -> None:
        try:
            text, plan = read_plan(self.path)
        except Problem:
            return  # perhaps half-saved; the next round will tell
        if self.text is None or text == self.text or not text.strip():
            return
        self.text = text
        self._generated.keep(self.path, text)
        self._finder.keep(text)
        self.show(self._as_agreed(plan))
        tasks = self._assignment.overview.tasks
        summary = f"The plan changed: {tasks['done']}/{tasks['total']} tasks."
        self._assignment.journal.note("plan-reload", summary, tasks=tasks)
        self._on_edit()

    def show(self, plan: Plan) -> None:
        tasks = {"done": plan.ticked, "total": len(plan.tasks)}
        title = self._mask(plan.title)[:TITLE_LIMIT]
        task = one_line(self._mask(next(iter(plan.open_tasks), "")), TITLE_LIMIT)
        self._assignment.update_overview(plan=str(self.path), title=title, task=task, tasks=tasks)

    def close(self) -> None:
        for unwatch in self._unwatch:
            unwatch()

    def _notice_edit_of_copy(self) -> None:
        """At once, so that a tick stays with its work if the owner stops the turn and resets the files."""
        with contextlib.suppress(Problem):  # the round reports it
            self.take_edits_of_copy()

    def _editable_copy(self) -> EditableCopy | None:
        path = path_for_agent(self.path, self._cwd, self._assignment.worker)
        if path == self.path:
            return None
        return EditableCopy(self.path, path, self._assignment.store.project.handed_out_plan(self._assignment.key))

    def _expected_path(self) -> Path:
        return self._assignment.progress.plan_path(self._cwd, self._assignment.settings.plan)

    def _has_had_a_turn(self) -> bool:
        assignment = self._assignment
        was_joined_in_mid_turn = not is_measured(assignment.baseline)
        is_in_a_turn = ledger.open_dispatch(assignment.store, assignment.key) is not None
        return assignment.progress.unjudged or is_in_a_turn or was_joined_in_mid_turn

    def _follow_move(self, path: Path) -> None:
        assignment = self._assignment
        self.path = path
        self._unwatch.append(self._watcher.watch([path], self.notice_edit))
        assignment.progress.moved_plan = os.path.relpath(path, self._cwd)
        summary = f"The agent moved the plan to {assignment.progress.moved_plan}."
        assignment.journal.note("plan-reload", summary, tasks=assignment.overview.tasks)
        assignment.save()

    def _as_agreed(self, plan: Plan) -> Plan:
        baseline = self._assignment.baseline
        return as_agreed(baseline.contract, plan) if baseline else plan
