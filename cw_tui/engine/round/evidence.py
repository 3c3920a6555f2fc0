"""Gathering a round's facts: the verify commands, the tree, the plan against its contract, the proof and the grade."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.git.checkpoints import Checkpoints
from adapters.git.conflicts import unfinished_merge
from adapters.git.surroundings import surroundings_of
from cw_tui.config.plan_file import read_plan
from cw_tui.config.settings import AgentEntry
from cw_tui.core.agent_logs import logs_named_in
from cw_tui.core.checks import messages
from cw_tui.core.judging.doubts import Proof
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.verdict import ONLY_CLAIMED, Facts
from cw_tui.core.masking.mask import masked
from cw_tui.core.plan.contract import Contract
from cw_tui.core.plan.plan import Plan
from cw_tui.core.whip import Briefing, job_description
from cw_tui.engine.assignment.progress import Baseline, Standards, Trail
from cw_tui.engine.proof.guard import TestGuard
from cw_tui.engine.proof.ignored_work import nested_commits
from cw_tui.engine.proof.record import Mark
from cw_tui.engine.proof.states import States
from cw_tui.engine.round.grader import Grader
from cw_tui.engine.round.plan_reading import PlanReading, read_against
from cw_tui.engine.round.question_diff import contract_diff, fitted
from cw_tui.engine.round.trails import extended, follow_the_plan, unheard_tasks
from cw_tui.engine.round.work_files import WorkFiles
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.verifier import Verifier, VerifyRun


@dataclass(frozen=True)
class Findings:
    facts: Facts
    baseline: Baseline
    trail: Trail
    plan_text: str
    diff: str
    """The changes behind `facts.questions`."""
    run: VerifyRun


def standards_of(settings: AgentEntry) -> Standards:
    evidence, judge = settings.evidence, settings.judge
    return Standards(
        plan=os.path.normpath(os.path.join(settings.cwd, settings.plan)),
        verify=list(dict.fromkeys(evidence.verify)),
        may_change=evidence.may_change,
        known_failures=evidence.known_failures,
        junit=evidence.junit,
        test_guard=evidence.test_guard,
        plan_guard=evidence.plan_guard and not (evidence.allow_plan_weakening or judge.rule.allow_plan_weakening),
        task_commands=evidence.task_commands,
        require=Grade(evidence.require),
        trust_agent_done=judge.rule.trust_agent_done,
        review=judge.review,
        reviewer=judge.reviewer is not None,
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
        crew: Sequence[AgentEntry] = (),
    ) -> None:
        self.plan_path = plan_path
        """It changes if the agent moves the plan."""
        self._settings, self._checkpoints = settings, checkpoints
        self._mask, self._relocated, self._read = runner.secrets, runner.relocated, read
        self._plans_here = {settings.plan, *(agent.plan for agent in crew if agent.cwd == settings.cwd)}
        self._standards = standards = standards_of(settings)
        self._verifier = Verifier(settings.evidence, checkpoints, runner)
        self._states = States(checkpoints, scratch, runner)
        self._guard = TestGuard(self._states, standards.may_change)
        self._grader = Grader(self._states, standards)

    def briefing(self, plan: Plan) -> Briefing:
        """For an agent that has not heard of the job yet."""
        cwd, path = self._checkpoints.root, self.plan_path
        name = path.relative_to(cwd) if path.is_relative_to(cwd) else path
        commands = [self._mask(self._relocated(command)) for command in self._standards.verify]
        return Briefing(job_description(plan.masked(self._mask), str(name)), commands)

    def briefing_after(self, findings: Findings, *, is_first: bool) -> Briefing:
        facts = findings.facts
        first = self.briefing(facts.plan) if is_first else Briefing()
        failing = [self._mask(self._relocated(check.source)) for check in facts.failing]
        commands = list(dict.fromkeys([*first.commands, *failing]))
        return Briefing(first.job, commands, unheard_tasks(findings.trail, facts.plan))

    async def baseline_in_mid_turn(self, tree: str, trail: Trail) -> Baseline:
        """The commands must not run beside the agent's, so the first round learns how they did on this tree."""
        text, plan = await asyncio.to_thread(self._read, self.plan_path)
        return await self._new_baseline(text, plan, trail, tree, None)

    async def inspect(
        self, baseline: Baseline | None, trail: Trail, number: int, *, after_turn: bool, fresh: bool = False
    ) -> Findings:
        """Changes nothing that it is given. Without a baseline, the present state becomes one."""
        is_new = baseline is None
        baseline, run, reading = await self._verified(baseline, trail, fresh=fresh)
        plan, commands = reading.plan, baseline.commands(self._standards)
        is_final = run.is_green_evidence and not plan.open_tasks
        proof = Proof()
        if run.is_green_evidence and self._standards.test_guard and not is_new:
            may_remove = baseline.contract.asks_for_a_removal(plan)
            proof = await self._guard.prove(baseline.tests, commands, run, is_final=is_final, may_remove=may_remove)
            proof = proof.masked(self._mask)
        job = [*baseline.named_logs, *baseline.contract.terms, *commands]
        work = await WorkFiles.of(self._checkpoints, trail, run, self._plan_names, job)
        has_worked = await work.has_moved_on()
        trail = extended(trail, run, plan, number, after_turn=after_turn, has_worked=has_worked)
        work.note_in(trail)
        follow_the_plan(trail, baseline.contract, plan, self._mask, after_turn=after_turn)
        graded = await self._grader.grade(baseline, trail, run, plan, work, proof)
        is_guarded = self._standards.plan_guard
        facts = Facts(
            plan=plan.masked(self._mask),
            checks=run.checks,
            weakened_plan=reading.drift.weakened if is_guarded else (),
            weakened_settings=masked(baseline.standards.lowered_in(self._standards), self._mask),
            proof=proof,
            grade=graded.grade,
            proofs=graded.proofs,
            least_grade=self._standards.least_grade,
            needs_no_work=bool(baseline.finished_plan) and baseline.finished_plan == Contract.of(plan).fingerprint,
            notes=self._notes(trail, run, reading),
            moving=run.moving,
            unfinished_in_git=await self._unfinished_in_git(baseline) if is_final and not is_new else "",
            changed_files=len(await work.since(baseline.start_tree)),
            checklist_is_new=not baseline.contract.tasks,
            broke_in=trail.broke_in,
            self_checks=trail.self_checks,
            stalled_rounds=trail.stalled_rounds,
        )
        _follow_the_questions(trail, facts, reading)
        diff = await self._diff(facts, baseline, plan, run)
        return Findings(replace(facts, asked=trail.asked), baseline, trail, reading.text, diff, run)

    async def changed_since(self, findings: Findings) -> tuple[str, ...]:
        """What is no longer as it was found, since a judge or a proof may take long."""
        changes = await self._checkpoints.changes(findings.trail.tree or "", await self._checkpoints.snapshot())
        changed = sorted(changes.keys() - set(findings.trail.byproducts))
        is_same_plan = (await self._read_plan(findings.baseline.contract)).text == findings.plan_text
        return tuple(changed if is_same_plan else [*changed, self.plan_path.name])

    async def with_the_checks_of(self, findings: Findings) -> Baseline:
        """The baseline, had the tests and their results been as they were found."""
        run, baseline = findings.run, findings.baseline
        tests = await self._guard.baseline(run.after, run.checks, baseline.commands(self._standards))
        not_run = set(baseline.tests.failing) - {check.source for check in run.checks}
        tests.failing += sorted(not_run)
        return baseline.model_copy(update={"tests": tests, "tree": run.after, "start": baseline.mark})

    async def _verified(
        self, baseline: Baseline | None, trail: Trail, *, fresh: bool
    ) -> tuple[Baseline, VerifyRun, PlanReading]:
        """The run has the commands that are due, and is fresh if done may rest on it."""
        if baseline is None or not baseline.is_measured:
            baseline, run = await self._measured(baseline, trail)
            reading = await self._read_plan(baseline.contract)
            run = run.of_only(self._due(baseline, reading.plan))
        else:
            has_task_commands = self._standards.task_commands and baseline.contract.commands
            plan = (await self._read_plan(baseline.contract)).plan if has_task_commands else Plan()
            run = await self._verifier.run_round(self._due(baseline, plan), baseline.tests, trail, use_cache=not fresh)
            reading = await self._read_plan(baseline.contract)
        is_weakened = self._standards.plan_guard and reading.drift.weakened
        if run.is_green_evidence and not reading.plan.open_tasks and not is_weakened:
            run = await self._verifier.confirmed(run, baseline.tests, trail)
            reading = await self._read_plan(baseline.contract)
        if run.commands != self._due(baseline, reading.plan):  # a task was ticked while the commands ran
            run = replace(run, moving=(*run.moving, self.plan_path.name))
        return baseline, run, reading

    async def _measured(self, baseline: Baseline | None, trail: Trail) -> tuple[Baseline, VerifyRun]:
        """Every command runs, also those of open tasks, to learn what fails without the work."""
        if baseline is None:
            text, plan = await asyncio.to_thread(self._read, self.plan_path)
            commands = self._standards.commands_with(trail.owners_terms(plan))
            run = await self._verifier.run_round(commands, None, trail, use_cache=False)
            return await self._new_baseline(text, plan, trail, run.after, run), run
        commands = baseline.commands(self._standards)
        run = await self._verifier.run_round(commands, None, trail, use_cache=False)
        checks = run.checks
        if checks and run.before != baseline.tree:
            checks = await self._states.results_before(baseline.tests, commands, run)
        measured = {"tests": baseline.tests.with_results(checks), "start": Mark.of(baseline.tree, checks)}
        return baseline.model_copy(update={**measured, "is_measured": True}), run

    async def _new_baseline(self, text: str, plan: Plan, trail: Trail, tree: str, run: VerifyRun | None) -> Baseline:
        contract = trail.owners_terms(plan)
        checks = await self._verifier.in_full(run.checks) if run else ()
        is_finished = run is not None and run.green and bool(plan.tasks) and not plan.open_tasks
        return Baseline(
            contract=contract,
            standards=self._standards,
            tests=await self._guard.baseline(tree, checks, self._standards.commands_with(contract)),
            tree=tree,
            start_tree=tree,
            start=Mark.of(tree, checks),
            is_measured=run is not None,
            ticked_at_start=[task.text for task in plan.tasks if task.done],
            nested_commits=await nested_commits(self._checkpoints.root),
            surroundings=await surroundings_of(self._checkpoints.root),
            named_logs=logs_named_in(text),
            finished_plan=Contract.of(plan).fingerprint if is_finished else "",
        )

    def _due(self, baseline: Baseline, plan: Plan) -> list[str]:
        own = baseline.contract.commands_due(plan).values() if self._standards.task_commands else ()
        return list(dict.fromkeys([*self._standards.verify, *own]))

    def _notes(self, trail: Trail, run: VerifyRun, reading: PlanReading) -> tuple[str, ...]:
        notes = list(reading.drift.notes)
        if self._settings.evidence.plan_guard:
            notes += trail.notes
            notes += () if self._standards.plan_guard else reading.drift.weakened
        if known := {id for check in run.checks if check.results for id in check.results.known}:
            notes.append(messages.known_failures(known))
        if trail.flaky:
            notes.append(messages.flaky(trail.flaky))
        if not run.green:
            notes += (f"Waiting for the owner: {doubt}" for doubt in trail.doubts)
        return tuple(notes)

    async def _unfinished_in_git(self, baseline: Baseline) -> str:
        return self._mask(await unfinished_merge(self._checkpoints.root, since=baseline.tests.taken_at or 0))

    async def _diff(self, facts: Facts, baseline: Baseline, plan: Plan, run: VerifyRun) -> str:
        of_plan = contract_diff(baseline.contract, plan, self._plan_names[0]) if facts.weakened_plan else ""
        trees = baseline.tests.tree, run.after
        return await fitted(self._mask(of_plan) + facts.proof.diff, facts.proof.paths, self._checkpoints, *trees)

    async def _read_plan(self, contract: Contract) -> PlanReading:
        with_commands = self._standards.task_commands
        return await read_against(contract, self.plan_path, self._read, self._mask, with_commands=with_commands)

    @property
    def _plan_names(self) -> list[str]:
        """Where it is now, and then the plans that the settings name for this folder."""
        root = self._checkpoints.root
        paths = self.plan_path, *(root / plan for plan in self._plans_here)
        return [os.path.relpath(path, root).replace(os.sep, "/") for path in paths]


def _follow_the_questions(trail: Trail, facts: Facts, reading: PlanReading) -> None:
    """What was put back may be asked for again. No proof is made while a command fails, so there cw cannot tell."""
    if facts.failing:
        trail.asked = [ask for ask in trail.asked if ask in reading.drift.weakened or Proof.has_asked(ask)]
        return
    trail.doubts = facts.proof.sentences()
    standing = {*reading.drift.weakened, *(ask for doubt in facts.proof.doubts for ask in doubt.asks)}
    if facts.grade is Grade.CLAIMED:
        standing.add(ONLY_CLAIMED)
    trail.asked = [ask for ask in trail.asked if ask in standing]
