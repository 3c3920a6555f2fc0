"""What a new run takes over from an unfinished one, so that starting again approves nothing."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.git.checkpoints import Checkpoints
from adapters.git.trees import TreeEntry
from cw_tui.core.judging.grades import Grade
from cw_tui.core.plan.contract import lost_terms
from cw_tui.core.plan.plan import Plan
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import load_ending
from cw_tui.engine.assignment.baseline import Baseline
from cw_tui.engine.assignment.overview import Overview
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.proof.stored import CheckBaseline
from cw_tui.engine.round.changed_checks import changed_checks
from cw_tui.store import assignments, history, runs
from cw_tui.store.database import Store
from cw_tui.store.history import Round
from cw_tui.store.runs import Run


@dataclass(frozen=True)
class Predecessor:
    """The assignment that an earlier run had in the same folder."""

    run: Run
    overview: Overview
    progress: Progress
    baseline: Baseline
    is_done: bool
    last_round: Round | None
    """None unless the round of its last whip was judged."""
    checkpoints_dir: Path
    is_replaced: bool
    """The new run has the same settings file, so nobody can go back to this one."""

    @property
    def is_unsettled(self) -> bool:
        """A green round was proved. A red one was not, so a test may be gone without anybody having been asked."""
        if self.baseline.tests.unrun:
            return True
        if self.is_done:
            return False
        was_proved = self.last_round is not None and all(check["passed"] for check in self.last_round["verify"])
        return bool(self.overview.questions) or not was_proved or self._has_bare_ticks

    async def pass_on(self, checkpoints: Checkpoints, new: Baseline, plan: Plan) -> Baseline:
        """The new run's baseline, less the changes that the owner never accepted."""
        await checkpoints.copy_from(self.checkpoints_dir)
        last_tree = self._last_checkpoint or new.tree
        if not (checkpoints.has_checkpoint(self.baseline.tests.tree) and checkpoints.has_checkpoint(last_tree)):
            return new
        changed = await changed_checks(checkpoints, self.baseline, last_tree)
        update = self._terms_in_question(new, plan) if self.overview.questions else {}
        if changed or self.overview.questions:
            update["tests"] = await self._tests(checkpoints, new, last_tree, changed)
        if self._has_bare_ticks:
            update["finished_plan"] = ""
        return new.model_copy(update=update)

    @property
    def _last_checkpoint(self) -> str | None:
        """None if a turn has worked on since."""
        return self.progress.trail.tree if self.last_round and not self.progress.unjudged else None

    @property
    def _has_bare_ticks(self) -> bool:
        """The plan may look finished, with no work behind it."""
        return self.overview.evidence == Grade.CLAIMED and self.progress.round > 0

    def _terms_in_question(self, new: Baseline, plan: Plan) -> dict[str, Any]:
        update: dict[str, Any] = {}
        if self.is_replaced:
            update["standards"] = self.baseline.standards.model_copy(update={"plan": new.standards.plan})
        if self._has_left_the_plan_as_it_is(new):
            update["contract"] = new.contract + lost_terms(self.baseline.contract, plan)
        return update

    async def _tests(
        self, checkpoints: Checkpoints, new: Baseline, last_tree: str, changed: dict[str, str]
    ) -> CheckBaseline:
        """What the owner has done since stays in the baseline, and so do the agent's new tests and code."""
        old = self.baseline.tests
        tests = new.tests.model_copy()
        tests.tree = await checkpoints.with_entries(new.tree, await self._undoing(checkpoints, last_tree, changed))
        tests.unversioned = {path: entry for path, entry in tests.unversioned.items() if path not in changed}
        tests.unversioned |= {path: entry for path, entry in old.unversioned.items() if path in changed}
        checkpoints.pin(tests.unversioned.values())
        old_commands = {*self.baseline.standards.verify, *old.unrun} if changed else set()
        tests.unrun = sorted(old_commands - set(new.standards.verify))
        tests.ignored_code = old.ignored_code
        tests.taken_at = old.taken_at
        owners_edits = await checkpoints.changes(last_tree, new.tree)
        checks_changed_by_now = await changed_checks(checkpoints, self.baseline, new.tree)
        if owners_edits.keys().isdisjoint(checks_changed_by_now):
            _add_results(tests, old)
        return tests

    async def _undoing(
        self, checkpoints: Checkpoints, last_tree: str, changed: dict[str, str]
    ) -> dict[str, TreeEntry | None]:
        """The entries that restore the old files. Of the agent's new files, only those that change a check go."""
        entries: dict[str, TreeEntry | None] = {}
        way_back = await checkpoints.changed_entries(last_tree, self.baseline.tests.tree)
        for path, (change, entry) in way_back.items():
            if change != "D":
                entries[path] = entry
            elif path in changed:
                entries[path] = None
        return entries

    def _has_left_the_plan_as_it_is(self, new: Baseline) -> bool:
        path = self.overview.plan
        ended_at = self.run["ended_at"]
        if self.baseline.standards.plan != new.standards.plan or not path or not ended_at:
            return False
        return os.path.exists(path) and os.path.getmtime(path) <= ended_at


class EarlierWork:
    """What other runs have done in one folder."""

    def __init__(self, store: Store, folder: Path, *, own_run: int | None, source: str | None) -> None:
        self._store = store
        self._folder = folder
        self._source = source
        self._runs = [run for run in runs.kept_runs(store) if run["id"] != own_run and run["mode"] == "plan"]

    def unsettled(self) -> Predecessor | None:
        """In the run that this one replaces, or else in the last one that worked in the folder."""
        of_same_job = [run for run in self._runs if run["source"] == self._source]
        for candidates in (of_same_job, self._runs):
            last = self._last_of(candidates)
            if last and last.is_unsettled:
                return last
        return None

    def agents_commands(self) -> list[str]:
        """The `verify:` lines that an agent added to the plan in the last run."""
        last = self._last_of(self._runs)
        return last.progress.trail.agents_commands if last else []

    def _last_of(self, candidates: list[Run]) -> Predecessor | None:
        for run in candidates:
            for key in assignments.workers_by_key(self._store, run["id"]):
                predecessor = self._load(run, key)
                if predecessor:
                    return predecessor
        return None

    def _load(self, run: Run, key: str) -> Predecessor | None:
        """None if that assignment was in another folder, or never began."""
        store = self._store
        overview = Overview.load(store, run["id"], key)
        baseline = Baseline.load(store, run["id"], key) if overview.cwd == str(self._folder) else None
        if baseline is None:
            return None
        progress = Progress.load(store, run["id"], key)
        ending = load_ending(store, run["id"], key)
        return Predecessor(
            run=run,
            overview=overview,
            progress=progress,
            baseline=baseline,
            is_done=ending is not None and ending.stop is Stop.DONE,
            last_round=history.get_round(store, run["id"], key, progress.round),
            checkpoints_dir=store.project.checkpoints_dir(key),
            is_replaced=run["source"] == self._source,
        )


def _add_results(tests: CheckBaseline, old: CheckBaseline) -> None:
    of_new_commands = {command: results for command, results in tests.tests.items() if command not in old.counts}
    tests.tests = of_new_commands | old.tests
    tests.counts = tests.counts | old.counts
    tests.skipped = old.skipped
    tests.test_files = sorted({*tests.test_files, *old.test_files})
    tests.failing = [*tests.failing, *old.failing]
    tests.with_red_tests = [*tests.with_red_tests, *old.with_red_tests]
