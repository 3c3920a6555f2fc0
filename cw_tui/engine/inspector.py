"""Gathering a round's facts: the verify commands, the tree, the plan against its contract, and the proof."""

from __future__ import annotations

import asyncio
import difflib
import hashlib
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from cw_tui.config.plan_file import read_plan
from cw_tui.config.settings import AgentEntry
from cw_tui.core.contract import Contract, Drift, drift
from cw_tui.core.evidence import Proof
from cw_tui.core.plan import Plan, parse_plan
from cw_tui.core.secrets import Mask, masked
from cw_tui.core.units import listed
from cw_tui.core.verdict import WEAKENED_CHECK, Facts
from cw_tui.core.whip import briefing
from cw_tui.engine.progress import Baseline, Standards, Trail
from cw_tui.engine.proof.guard import TestGuard
from cw_tui.engine.running.runner import CheckRunner
from cw_tui.engine.verify import Verifier, VerifyRun

# An editor that saves in place leaves the plan short for a moment.
SAVE_SECONDS = 1.0
TREND_LENGTH = 40
MOST_FOLLOWED = 100
DIFF_LIMIT = 20_000
FILES_IN_A_DIFF = 20


@dataclass(frozen=True)
class Findings:
    facts: Facts
    baseline: Baseline
    trail: Trail
    plan_text: str
    diff: str
    """The changes behind `facts.weakened`."""
    run: VerifyRun


def standards_of(settings: AgentEntry) -> Standards:
    evidence, judge = settings.evidence, settings.judge
    return Standards(
        plan=os.path.normpath(os.path.join(settings.cwd, settings.plan)),
        verify=list(dict.fromkeys(evidence.verify)),
        may_change=evidence.may_change,
        test_guard=evidence.test_guard,
        plan_guard=evidence.plan_guard and not (evidence.allow_plan_weakening or judge.rule.allow_plan_weakening),
        trust_agent_done=judge.rule.trust_agent_done,
        review=judge.review,
    )


class Inspector:
    def __init__(
        self,
        settings: AgentEntry,
        plan_path: Path,
        checkpoints: Checkpoints,
        scratch: Path,
        runner: CheckRunner,
        read: Callable[[Path], tuple[str, Plan]] = read_plan,
    ) -> None:
        self._settings, self._plan_path, self._checkpoints = settings, plan_path, checkpoints
        self._mask, self._relocated, self._read = runner.secrets, runner.relocated, read
        self._standards = standards_of(settings)
        self._verifier = Verifier(settings.evidence, checkpoints, runner)
        self._guard = TestGuard(
            checkpoints, scratch, self._standards.verify, may_change=self._standards.may_change, runner=runner
        )

    def briefing(self, plan_text: str) -> str:
        cwd, path = self._checkpoints.root, self._plan_path
        name = path.relative_to(cwd) if path.is_relative_to(cwd) else path
        commands = [self._mask(self._relocated(command)) for command in self._standards.verify]
        return briefing(parse_plan(plan_text).masked(self._mask), str(name), commands)

    async def inspect(
        self, baseline: Baseline | None, trail: Trail, number: int, *, after_turn: bool, fresh: bool = False
    ) -> Findings:
        """Changes nothing that it is given. Without a baseline, the present state becomes one."""
        run = await self._verifier.run_round(trail, use_cache=baseline is not None and not fresh)
        text, plan, drifted = await self._plan_against(baseline)
        guarded = self._standards.plan_guard
        if run.checks and run.green and not plan.open_tasks and not (guarded and drifted.weakened):
            run = await self._verifier.confirmed(run, trail)
            text, plan, drifted = await self._plan_against(baseline)

        is_new = baseline is None
        baseline = baseline or await self._first_baseline(plan, run)
        proof = Proof()
        if run.checks and run.green and self._standards.test_guard and not is_new:
            proof = await self._guard.prove(baseline.tests, run.after, run.checks, run.byproducts)
        worked = trail.tree != run.after
        if trail.tree and run.byproducts:
            worked = bool((await self._checkpoints.changes(trail.tree, run.after)).keys() - run.byproducts)
        trail = _extended(trail, run, plan, number, after_turn=after_turn, worked=worked)
        _follow_added_tasks(trail, baseline.contract, plan, self._mask)
        # What was put back may be asked for again.
        check_stands = bool(proof.shortcuts) or not run.green
        trail.asked = [
            ask for ask in trail.asked if ask in drifted.weakened or (ask == WEAKENED_CHECK and check_stands)
        ]
        plan_name = os.path.relpath(self._plan_path, self._checkpoints.root).replace(os.sep, "/")
        work = await self._checkpoints.changes(baseline.start_tree, run.after)
        tolerated = (*trail.notes, *(() if guarded else drifted.weakened))
        facts = Facts(
            plan=plan.masked(self._mask),
            checks=run.checks,
            weakened_plan=drifted.weakened if guarded else (),
            weakened_settings=masked(baseline.standards.lowered_in(self._standards), self._mask),
            proof=Proof(**masked(vars(proof), self._mask)),
            notes=(*drifted.notes, *(tolerated if self._settings.evidence.plan_guard else ())),
            moving=run.moving,
            changed_files=len(work.keys() - run.byproducts - {plan_name}),
            green_at_start=baseline.green_at_start,
            checklist_is_new=not baseline.contract.tasks,
            broke_in=trail.broke_in,
            asked=trail.asked,
            self_checks=trail.self_checks,
            stalled_rounds=trail.stalled_rounds,
        )
        diff = (_contract_diff(baseline.contract, plan, plan_name) if facts.weakened_plan else "") + proof.diff
        diff = await self._fitted(self._mask(diff), proof.paths, baseline.tests["tree"], run.after)
        return Findings(facts, baseline, trail, text, diff, run)

    async def changed_since(self, findings: Findings) -> tuple[str, ...]:
        """What is no longer as it was found, since a judge or a proof may take long."""
        changes = await self._checkpoints.changes(findings.trail.tree or "", await self._checkpoints.snapshot())
        is_same_plan = (await self._plan_against(findings.baseline))[0] == findings.plan_text
        return (*sorted(changes.keys() - set(findings.trail.byproducts)), *[self._plan_path.name] * (not is_same_plan))

    async def with_the_checks_of(self, findings: Findings) -> Baseline:
        """The baseline, had the tests and their counts been as they were found."""
        run = findings.run
        tests = await self._guard.baseline(run.after, run.checks)
        return findings.baseline.model_copy(update={"tests": tests, "tree": run.after})

    async def _first_baseline(self, plan: Plan, run: VerifyRun) -> Baseline:
        return Baseline(
            contract=Contract.of(plan),
            standards=self._standards,
            tests=await self._guard.baseline(run.after, run.checks),
            tree=run.after,
            start_tree=run.after,
            green_at_start=run.green,
        )

    async def _fitted(self, diff: str, paths: Sequence[str], old: str, new: str) -> str:
        """A diff that is cut ends with a checksum, so that it differs whenever the whole would."""
        if len(diff) <= DIFF_LIMIT and len(paths) <= FILES_IN_A_DIFF:
            return diff
        changed = await self._checkpoints.changed_entries(old, new)
        whole = ascii([diff, [changed.get(path) for path in paths]])
        checksum = hashlib.sha256(whole.encode()).hexdigest()[:12]
        files = f" Its files: {self._mask(listed(paths, 200, ', '))}." if paths else ""
        return f"{diff[:DIFF_LIMIT]}\n[The diff is cut here (checksum {checksum}).{files}]\n"

    async def _plan_against(self, baseline: Baseline | None) -> tuple[str, Plan, Drift]:
        if baseline is None:
            return *await asyncio.to_thread(self._read, self._plan_path), Drift()
        for patience in (True, True, True, False):
            try:
                text, plan = self._read(self._plan_path)
                drifted = drift(baseline.contract, plan, self._mask)
            except Problem as problem:
                cause = (
                    str(problem).rpartition(". ")[0]
                    if self._plan_path.exists()
                    else f"The plan {self._plan_path.name} was deleted"
                )
                text, plan, drifted = "", Plan(), Drift((cause,))
            if not (drifted.weakened and patience) or (age := _age(self._plan_path)) >= SAVE_SECONDS:
                break
            await asyncio.sleep(SAVE_SECONDS - age)
        return text, plan, drifted


def _age(path: Path) -> float:
    """Of a missing file, since its folder last changed."""
    existing = next(each for each in (path, *path.parents) if each.exists())
    return abs(time.time() - existing.stat().st_mtime)


def _extended(earlier: Trail, run: VerifyRun, plan: Plan, number: int, *, after_turn: bool, worked: bool) -> Trail:
    trail = earlier.model_copy(deep=True)
    trail.tree, trail.byproducts, trail.rewritten = run.after, sorted(run.byproducts), sorted(run.rewritten)
    trail.outcome = f"{plan.ticked}/{len(plan.tasks)} {[check.passed for check in run.checks]}"
    if worked or trail.outcome != earlier.outcome:
        trail.stalled_rounds = 0
    elif after_turn:
        trail.stalled_rounds += 1
    trail.history, trail.broke_in = {}, {}
    for check in run.checks:
        past = earlier.history.get(check.command, [])
        if not check.passed and (past[-1:] == [True] or check.command in earlier.broke_in):
            trail.broke_in[check.command] = earlier.broke_in.get(check.command, number)
        # A round that is judged again keeps its one place in the trend.
        is_repeat = not after_turn and past[-1:] == [check.passed]
        trail.history[check.command] = past if is_repeat else [*past, check.passed][-TREND_LENGTH:]
    return trail


def _follow_added_tasks(trail: Trail, contract: Contract, plan: Plan, mask: Mask) -> None:
    """They bind nobody, but the owner may have added one, and should hear if it vanishes undone."""
    trail.notes = [*trail.notes, *drift(Contract((), (), (), trail.added_tasks), plan, mask).weakened][-MOST_FOLLOWED:]
    agreed = tuple(contract.tasks)
    trail.added_tasks = [task for task in plan.open_tasks[:MOST_FOLLOWED] if task and not task.startswith(agreed)]


def _contract_diff(contract: Contract, plan: Plan, name: str) -> str:
    return "".join(difflib.unified_diff(contract.lines, Contract.of(plan).lines, f"a/{name}", f"b/{name}", n=1))
