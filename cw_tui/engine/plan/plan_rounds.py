"""The rounds of an assignment that has a plan."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from adapters.agents.contract import Observation, State, Watcher
from adapters.errors import Problem
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.judging.verdict import Verdict, VerdictStatus
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.states.dispatch import DispatchKind
from cw_tui.core.units import listed
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.baseline import Baseline, is_measured
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.checkpoints.snapshots import Snapshots
from cw_tui.engine.output.generated import GeneratedFiles
from cw_tui.engine.ownership import check_marks
from cw_tui.engine.plan.acceptance import Acceptance, Changes
from cw_tui.engine.plan.followed_plan import FollowedPlan
from cw_tui.engine.plan.newer_checks import stop_for_newer_checks
from cw_tui.engine.plan.plan_edits import PlanEdits
from cw_tui.engine.plan.start_checks import plan_warnings, require_priced_judge, require_same_plan
from cw_tui.engine.request import Request
from cw_tui.engine.round.evidence import PlanEvidence, PlanFindings, plans_beside
from cw_tui.engine.round.inheritance import EarlierWork
from cw_tui.engine.round.judges.chain import JudgeChain, earlier_verdicts
from cw_tui.engine.round.judges.human import HumanJudge, ReadLine
from cw_tui.engine.round.judges.reviewer import reviewer_for
from cw_tui.engine.round.recording import Recorder
from cw_tui.engine.round.round import RoundInput, RoundResult, play_round
from cw_tui.engine.round.whips import WhipWriter, note_heard_tasks
from cw_tui.engine.sandbox.settings import RunSandbox
from cw_tui.engine.verify.service import VerifyService
from cw_tui.store.runs import get_run


@dataclass(frozen=True)
class PlanServices:
    """What the plans of one run have in common."""

    request: Request
    agents: Sequence[AgentEntry]
    verifying: VerifyService
    generated: GeneratedFiles
    watcher: Watcher
    secrets: Secrets
    sandbox: RunSandbox | None
    read_line: ReadLine | None
    on_plan_edit: Callable[[Assignment], None]


@dataclass(frozen=True)
class _LastRound:
    result: RoundResult[PlanFindings]
    answer: str
    baseline: Baseline | None


class PlanRounds:
    whip_kind: DispatchKind = "whip"

    def __init__(
        self,
        assignment: Assignment,
        workplace: Workplace,
        snapshots: Snapshots,
        display: ActivityDisplay,
        services: PlanServices,
    ) -> None:
        """Raises `Problem` if the judges' settings cannot work."""
        self.workplace = workplace
        self._assignment = assignment
        self._snapshots = snapshots
        self._display = display
        self._request = services.request
        self._mask = services.secrets
        settings = assignment.settings
        project = assignment.store.project
        checkpoints = snapshots.checkpoints

        self.human = HumanJudge(assignment, display, services.watcher, services.read_line)
        self._reviewer = reviewer_for(assignment, workplace, checkpoints, display, self._mask)
        self._judges = JudgeChain(
            settings, project.root, checkpoints, self._mask, assignment.spending.spend, self.human.ask, self._reviewer
        )
        on_edit = partial(services.on_plan_edit, assignment)
        self._plan = FollowedPlan(assignment, checkpoints, services.generated, services.watcher, self._mask, on_edit)
        marks = check_marks(project, assignment.worker)
        runner = workplace.check_runner(settings, marks, services.secrets, services.sandbox)
        other_plans = plans_beside(settings, services.agents)
        self._evidence = PlanEvidence(
            settings, self._plan, checkpoints, runner, services.verifying, assignment.state_dir, other_plans
        )
        self._whips = WhipWriter(settings, self._plan, workplace, self._mask)
        self._recorder = Recorder(assignment, self._mask)
        self._edits = PlanEdits(assignment, self._plan, workplace, self._recorder)
        self._acceptance = Acceptance(assignment, self._evidence, checkpoints, self._recorder, self._reviewer)
        self._last: _LastRound | None = None
        self._one_at_a_time = asyncio.Lock()

    async def start(self) -> list[str]:
        assignment = self._assignment
        trail = assignment.progress.trail
        self._last = None
        plan = await self._plan.open()
        if assignment.baseline is None and not self._request.drops_questions:
            trail.agents_commands = self._earlier_work().agents_commands()
        require_same_plan(assignment, plan, self._plan.path.name)
        self._plan.show(plan)
        require_priced_judge(assignment, self._judges.model)
        if self._reviewer:
            await self._reviewer.prepare()
        if self._request.intent == "run":
            await stop_for_newer_checks(assignment, self._snapshots, self._mask)
        contract = assignment.baseline.contract if assignment.baseline else trail.owners_terms(plan)
        return [*self._judges.warnings, *plan_warnings(assignment.settings.evidence, plan, contract)]

    async def take_start(self) -> None:
        await self._snapshots.take_start()

    async def join_turn(self) -> None:
        """What the rest of this turn does is the agent's work, and is held to the baseline like any other."""
        progress = self._assignment.progress
        async with self._one_at_a_time:
            if self._assignment.baseline is None and progress.start:
                baseline = await self._evidence.measurer.baseline_in_mid_turn(progress.start, progress.trail)
                self._assignment.set_baseline(baseline, "The turn is joined")
                self._assignment.save()

    async def back_up_edits(self) -> None:
        await self._snapshots.back_up_edits()

    async def judge(self, given: RoundInput) -> Verdict:
        await self._snapshots.before_round()
        async with self._one_at_a_time:
            await self._plan.find()
            self._plan.take_edits_of_copy()
            await self._edits.pass_on_to_worktree()
            self._plan.hand_out_copy()
            if self._last and await self._still_stands(self._last, given.observation):
                return self._last.result.verdict
            self._display.show(Activity("verifying"))
            given = self._with_history(given)
            result = await play_round(self._evidence, self._judges, given, partial(self._show_findings, given))
            self._record(result, given.observation)
            await self._snapshots.after_round()
            return result.verdict

    def whip(self, verdict: Verdict) -> str:
        assert self._last
        findings = self._last.result.findings
        text = self._whips.whip(verdict, findings, self._assignment.progress)
        note_heard_tasks(self._assignment.progress.trail, findings.facts.plan)
        return text

    async def has_changed_files(self) -> bool:
        return await self._snapshots.has_changed_files()

    def brief(self) -> str:
        return self._whips.briefing(parse_plan(self._plan.text or "")).text

    async def accept(self, shown: Changes | None) -> Changes:
        """Takes what was `shown`, or else the present state. Returns what it took."""
        async with self._one_at_a_time:
            await self._edits.pass_on_to_worktree()
            self._plan.read()  # a missing plan is refused, and never accepted
            await self._snapshots.back_up_edits()
            between_turns = self._assignment.progress.model_copy(update={"unjudged": False})
            given = self._with_history(RoundInput(between_turns, Observation(State.IDLE)))
            findings = await self._evidence.gather(given, fresh=True)
            if shown:
                return await self._acceptance.accept_as_shown(findings, shown)
            return await self._acceptance.accept_all(findings)

    async def edit_plan(self, opened: str, edited: str) -> None:
        async with self._one_at_a_time:
            self._edits.save_from_editor(opened, edited)

    def close(self) -> None:
        self._plan.close()

    def _earlier_work(self) -> EarlierWork:
        store = self._assignment.store
        run = get_run(store, self._assignment.run)
        return EarlierWork(store, self.workplace.cwd, own_run=run["id"], source=run["source"])

    def _with_history(self, given: RoundInput) -> RoundInput:
        assignment = self._assignment
        inherits = not is_measured(assignment.baseline) and not self._request.drops_questions
        verdicts = earlier_verdicts(assignment.store, assignment.run, assignment.key) if self._judges.model else []
        return replace(
            given,
            baseline=assignment.baseline,
            predecessor=self._earlier_work().unsettled() if inherits else None,
            earlier_verdicts=verdicts,
        )

    async def _still_stands(self, last: _LastRound, observation: Observation) -> bool:
        """After a pause with nothing changed, there is no need to run the checks, or ask a judge, again."""
        has_new_turn = self._assignment.progress.unjudged or observation.answer != last.answer
        has_new_baseline = self._assignment.baseline is not last.baseline
        if has_new_turn or has_new_baseline or last.result.verdict.status is VerdictStatus.DONE:
            return False
        findings = last.result.findings
        try:
            plan_text, _ = self._plan.read()
            return (
                plan_text == findings.plan_text and await self._snapshots.checkpoints.snapshot() == findings.trail.tree
            )
        except Problem:
            return False

    def _show_findings(self, given: RoundInput, findings: PlanFindings) -> None:
        self._plan.notice_edit()
        self._plan.show(findings.facts.plan)
        if self._assignment.settings.judge.kind == "human":  # the owner must see the round that they are asked about
            self._recorder.preview(findings, self._judges.by_rule(findings.facts), given.observation)

    def _record(self, result: RoundResult[PlanFindings], observation: Observation) -> None:
        assignment = self._assignment
        with assignment.store.transaction(durable=False):  # the booking or the ending that follows flushes it
            if not is_measured(assignment.baseline):
                self._record_baseline(result.findings)
            self._recorder.record(result.findings, result.verdict, observation)
            self._tell_of_waiting_questions(result)
        self._last = _LastRound(result, observation.answer, assignment.baseline)

    def _record_baseline(self, findings: PlanFindings) -> None:
        journal = self._assignment.journal
        if findings.inherited_from:
            summary = f"The changes to the checks that run {findings.inherited_from} left open are still judged."
            journal.note("guard", summary)
        self._assignment.set_baseline(findings.baseline, "The contract is taken")
        for warning in findings.trail.never_ran.values():
            journal.note("warning", f"{warning} The run continues, in case the agent is meant to write it.")
        for warning in self._evidence.measurer.warnings:
            journal.note("warning", warning)

    def _tell_of_waiting_questions(self, result: RoundResult[PlanFindings]) -> None:
        assignment = self._assignment
        proof = result.findings.facts.proof
        agent_was_asked = result.verdict.status is VerdictStatus.CONTINUE and not result.verdict.asks
        if not (proof.doubts and agent_was_asked) or assignment.progress.has_told_owner:
            return
        assignment.progress.has_told_owner = True
        assignment.save()
        text = f"{listed(proof.sentences(), 3, '. ')}. The agent continues with the rest meanwhile."
        assignment.journal.note("guard", f"A question waits for the owner. {text}")
        assignment.journal.notify_during_run("has a question", text)
