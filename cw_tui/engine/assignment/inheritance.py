"""What a new run takes over from an unfinished one, so that starting again approves nothing."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.git.checkpoints import Checkpoints, Entry
from cw_tui.core.judging.grades import Grade
from cw_tui.core.plan.contract import lost_terms
from cw_tui.core.plan.plan import Plan
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.changed_checks import changed_checks
from cw_tui.engine.assignment.progress import Baseline, Progress
from cw_tui.engine.proof.record import CheckBaseline
from cw_tui.store import history, runs
from cw_tui.store.database import Store
from cw_tui.store.runs import Run
from cw_tui.store.status import Card, read_status


@dataclass(frozen=True)
class Predecessor:
    """An agent that left its work in the same folder unfinished."""

    run: Run
    card: Card
    baseline: Baseline
    last_tree: str | None
    """None if a turn has worked on since the last checkpoint."""
    is_replaced: bool
    """The new run has the same settings file, so nobody can go back to this one."""

    async def bequeath(self, store: Store, checkpoints: Checkpoints, new: Baseline, plan: Plan) -> Baseline:
        """The new run's baseline, less the changes that the owner never accepted."""
        await checkpoints.copy_from(store.project.agent_dir(self.card["name"]) / "checkpoints")
        last_tree = self.last_tree or new.tree
        if not all(map(checkpoints.has_checkpoint, (self.baseline.tests.tree, last_tree))):
            return new
        changed = await changed_checks(checkpoints, self.baseline, last_tree)
        update: dict[str, Any] = {}
        if changed or self.card["weakened"]:
            update["tests"] = await self._tests(checkpoints, new, last_tree, changed)
        if _has_bare_ticks(self.card):
            update["finished_plan"] = ""
        if self.card["weakened"] and self.is_replaced:
            update["standards"] = self.baseline.standards.model_copy(update={"plan": new.standards.plan})
        if self.card["weakened"] and self._has_left_the_plan_as_it_is(new):
            update["contract"] = new.contract + lost_terms(self.baseline.contract, plan)
        return new.model_copy(update=update)

    async def _tests(
        self, checkpoints: Checkpoints, new: Baseline, last_tree: str, changed: dict[str, str]
    ) -> CheckBaseline:
        """What the owner has done since stays in the baseline, and so do the agent's new tests and code."""
        old, tests = self.baseline.tests, new.tests.model_copy()
        undone: dict[str, Entry | None] = {}
        for path, (how, entry) in (await checkpoints.changed_entries(last_tree, old.tree)).items():
            if how != "D":
                undone[path] = entry
            elif path in changed:
                undone[path] = None
        tests.tree = await checkpoints.with_entries(new.tree, undone)
        tests.unversioned = {path: entry for path, entry in tests.unversioned.items() if path not in changed}
        tests.unversioned |= {path: entry for path, entry in old.unversioned.items() if path in changed}
        checkpoints.pin(tests.unversioned.values())
        asked_by = {*self.baseline.standards.verify, *old.unrun} if changed else set()
        tests.unrun = sorted(asked_by - set(new.standards.verify))
        tests.ignored_code, tests.taken_at = old.ignored_code, old.taken_at
        since = await checkpoints.changes(last_tree, new.tree)
        owner_changed_tests = since.keys() & await changed_checks(checkpoints, self.baseline, new.tree)
        if not owner_changed_tests:
            tests.counts = tests.counts | old.counts
            tests.tests = {
                command: own for command, own in tests.tests.items() if command not in old.counts
            } | old.tests
            tests.skipped = old.skipped
            tests.test_files = sorted({*tests.test_files, *old.test_files})
            tests.failing = [*tests.failing, *old.failing]
            tests.with_red_tests = [*tests.with_red_tests, *old.with_red_tests]
        return tests

    def _has_left_the_plan_as_it_is(self, new: Baseline) -> bool:
        path, ended_at = self.card["plan"], self.run["ended_at"]
        if not (path and ended_at and os.path.exists(path)) or self.baseline.standards.plan != new.standards.plan:
            return False
        return os.path.getmtime(path) <= ended_at


def find_predecessor(store: Store, run: int, folder: Path) -> Predecessor | None:
    """In the run that this one replaces, or else in the last one that worked in the folder."""
    source = runs.get_run(store, run)["source"]
    earlier = [each for each in runs.kept_runs(store) if each["id"] != run and each["mode"] == "plan"]
    same_job = [each for each in earlier if each["source"] == source]
    for candidates in (same_job, earlier):
        if (last := _last_in(store, candidates, folder)) and _is_unsettled(store, *last):
            return _predecessor(store, *last, source)
    return None


def agents_commands(store: Store, run: int, folder: Path) -> list[str]:
    """The `verify:` lines that an agent added to the plan in the last run in this folder."""
    earlier = [each for each in runs.kept_runs(store) if each["id"] != run and each["mode"] == "plan"]
    if not (last := _last_in(store, earlier, folder)):
        return []
    return Progress.load(store, last[0]["id"], last[1]["name"]).trail.agents_commands


def _last_in(store: Store, candidates: list[Run], folder: Path) -> tuple[Run, Card] | None:
    for run in candidates:
        for card in read_status(store, run["id"])["agents"]:
            if card["cwd"] == str(folder) and runs.load_agent(store, run["id"], card["name"], "baseline"):
                return run, card
    return None


def _is_unsettled(store: Store, run: Run, card: Card) -> bool:
    """A green round was proved. A red one was not, so a test may be gone without anybody having been asked."""
    if runs.load_agent(store, run["id"], card["name"], "baseline")["tests"].get("unrun"):
        return True
    if card["stop_reason"] == Stop.DONE:
        return False
    last = history.last_round(store, run["id"], card["name"])
    was_proved = last and last["number"] == card["round"] and all(check["passed"] for check in last["verify"])
    return bool(card["weakened"]) or not was_proved or _has_bare_ticks(card)


def _has_bare_ticks(card: Card) -> bool:
    """The plan may look finished, with no work behind it."""
    return card["evidence"] == Grade.CLAIMED and card["round"] > 0


def _predecessor(store: Store, run: Run, card: Card, source: str | None) -> Predecessor:
    baseline = Baseline.model_validate(runs.load_agent(store, run["id"], card["name"], "baseline"))
    progress = Progress.load(store, run["id"], card["name"])
    is_judged = history.get_round(store, run["id"], card["name"], progress.round) and not progress.unjudged
    return Predecessor(run, card, baseline, progress.trail.tree if is_judged else None, run["source"] == source)
