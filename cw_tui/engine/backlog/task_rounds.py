"""The rounds of one task: take the work from the agent, verify it on the branch, and land it or hand it back."""

from __future__ import annotations

from dataclasses import dataclass, replace

from adapters.agents.contract import Watcher
from adapters.git.commits import Commit, draft_commit, log
from adapters.git.merging import files_with_new_markers
from cw_tui.core.backlog.answers import decisions_in, summary_of
from cw_tui.core.backlog.briefing import as_plan, task_brief
from cw_tui.core.backlog.task import Doubts, Landing, Task
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.judging.task_rules import keys_of, sort_doubts
from cw_tui.core.judging.verdict import Facts, Verdict, VerdictStatus
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.states.dispatch import DispatchKind
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.backlog import task_whips
from cw_tui.engine.backlog.checking import CheckServices, TreeResults
from cw_tui.engine.backlog.lander import Lander
from cw_tui.engine.backlog.merge_queue import Candidate, Work
from cw_tui.engine.backlog.task_evidence import TaskEvidence, TaskTerms
from cw_tui.engine.backlog.task_judge import TaskJudge
from cw_tui.engine.plan.start_checks import require_priced_judge
from cw_tui.engine.round.evidence import PlanFindings
from cw_tui.engine.round.judges.chain import JudgeChain
from cw_tui.engine.round.judges.human import HumanJudge, ReadLine
from cw_tui.engine.round.judges.reviewer import reviewer_for
from cw_tui.engine.round.plan_source import FixedPlan
from cw_tui.engine.round.recording import WHOLE_ANSWER, Recorder
from cw_tui.engine.round.round import Findings, RoundInput, RoundResult, declared_in, play_round
from cw_tui.engine.round.whips import manner_of
from cw_tui.store import ledger

_KEPT = 20


@dataclass(frozen=True)
class TaskServices:
    checking: CheckServices
    lander: Lander
    watcher: Watcher
    read_line: ReadLine | None


class TaskRounds:
    whip_kind: DispatchKind = "whip"

    def __init__(self, task: Task, assignment: Assignment, display: ActivityDisplay, services: TaskServices) -> None:
        assert task.attempt
        self._task = task
        self._attempt = task.attempt
        self._assignment = assignment
        self._display = display
        self._mask = services.checking.secrets
        self._lander = lander = services.lander
        self._stored = lander.stored
        self._keeper = lander.keeper
        self._queue = lander.queue
        self._top = lander.branch.top
        self._group = self._stored.tasks.group_of(task)
        self._workspace = self._keeper.workspace_of(assignment.worker)
        self._workspace.task_id = task.id
        self._plan = as_plan(self._stored.terms, self._group)
        file = FixedPlan(self._workspace.files.cwd / self._stored.name)
        terms = TaskTerms(self._plan, file, [member.command for member in self._group if member.command])
        self._evidence = TaskEvidence(self._workspace, terms, lander.known, self._queue, services.checking.verifying)
        self._recorder = Recorder(assignment, self._mask)
        self.human = HumanJudge(assignment, display, services.watcher, services.read_line)
        self._last: RoundResult[Findings] | None = None
        self._last_baseline = ""

    @property
    def workplace(self) -> Workplace:
        return self._workspace.workplace

    async def start(self) -> list[str]:
        assignment = self._assignment
        results = None
        if assignment.baseline is None or not self._keeper.is_in_its_workspace(self._attempt):
            results = await self._move_in()
        assignment.update_overview(cwd=str(self._workspace.files.cwd))
        await self._set_up_judges()
        await self._lander.branch.create()
        return [*self._judges.warnings, *_about_failures(results)]

    async def take_start(self) -> None:
        """`start` has taken it."""

    async def join_turn(self) -> None:
        """Its conversation is always one that cw began."""

    async def back_up_edits(self) -> None:
        """The owner edits no workspace."""

    async def judge(self, given: RoundInput) -> Verdict:
        """Raises `Ended` once the task has landed."""
        given = replace(given, baseline=self._assignment.baseline)
        if given.progress.unjudged:
            self._note_answer(given)
        obstacle = await self._take_back(given)
        work = await self._keeper.work_of(self._attempt)
        is_as_judged = not (given.progress.unjudged or self._evidence.has_new_work)
        if self._last and is_as_judged:
            await self._keeper.lend(self._task, work)
            return self._last.verdict
        result, work = await self._play(given, work, obstacle)
        self._record(result, given)
        if self._task.state == "landed":
            raise Ended(Scope.ASSIGNMENT, Stop.DONE, result.verdict.reason)
        self._set_landing(is_landing=False)
        await self._keeper.lend(self._task, work)
        return result.verdict

    def whip(self, verdict: Verdict) -> str:
        assert self._last
        facts = self._last.findings.facts
        progress = self._assignment.progress
        relocated = self.workplace.relocated
        commands = [check.source for check in facts.failing] if progress.briefed else self._evidence.commands
        return task_whips.task_whip(
            replace(verdict, instruction=relocated(verdict.instruction)),
            facts,
            progress.round + 1,
            manner_of(self._assignment.settings.whip, self._mask),
            brief="" if progress.briefed else self.brief(),
            commands=[self._mask(relocated(command)) for command in commands],
        )

    def brief(self) -> str:
        waited_for = self._stored.tasks.waited_for(self._group)
        is_answer_on_its_way = self._attempt.awaits_whip(self._assignment.progress.round)
        answers = self._task.answers[:-1] if is_answer_on_its_way else self._task.answers
        return self.workplace.relocated(task_brief(self._stored.terms, self._group, waited_for, answers))

    def close(self) -> None:
        """It watches nothing."""

    async def _move_in(self) -> TreeResults | None:
        tip = await self._lander.branch.tip()
        await self._keeper.clear_workspace(self._attempt, tip)
        base = await self._evidence.measure_base(tip)
        if base.results:
            self._keeper.note_byproducts(base.results)
        self._assignment.set_baseline(await self._evidence.take_baseline(base), "The task's baseline is taken")
        self._assignment.use_checkpoints(self._workspace.home / "checkpoints")
        self._keeper.note_holder(self._attempt)
        if not self._attempt.base:
            await self._keeper.keep(self._task, Work(tip, tip))
        return base.results

    async def _set_up_judges(self) -> None:
        assignment = self._assignment
        checkpoints = self._workspace.checkpoints
        reviewer = reviewer_for(assignment, self.workplace, checkpoints, self._display, self._mask)
        root = assignment.store.project.root
        self._judges = JudgeChain(
            assignment.settings, root, checkpoints, self._mask, assignment.spending.spend, self.human.ask, reviewer
        )
        require_priced_judge(assignment, self._judges.model)
        if reviewer:
            await reviewer.prepare()
        self._judge = TaskJudge(self._judges, self._attempt)

    def _note_answer(self, given: RoundInput) -> None:
        attempt = self._attempt
        answer = given.observation.answer
        attempt.last_answer = answer[-WHOLE_ANSWER:]
        attempt.decisions = list(dict.fromkeys([*attempt.decisions, *decisions_in(answer)]))[-_KEPT:]
        has_only_resolved = attempt.conflict_round == given.progress.round - 1 and attempt.summary
        if not has_only_resolved:
            attempt.summary = summary_of(answer) or attempt.summary

    async def _take_back(self, given: RoundInput) -> str:
        """Returns what keeps the work from being committed, if anything does."""
        attempt = self._attempt
        if not attempt.is_with_agent:
            return ""
        self._display.show(Activity("verifying"))
        lent = await self._keeper.work_of(attempt)
        captured = await self._keeper.capture(attempt)
        self._evidence.has_new_work = captured.tree != lent.commit.tree
        markers = await files_with_new_markers(self._top, lent.base.tree, captured.tree, attempt.conflict_paths)
        formatter = self._workspace.formatter
        if formatter and self._evidence.has_new_work and not markers:
            await self._format(formatter)
            captured = await self._keeper.capture(attempt)
        await self._keeper.take_back(self._task, captured)
        if captured.stranded:
            names = listed(captured.stranded, 3, ", ")
            return f"There are changes in {names}, which is a repository of its own"
        return ""

    async def _format(self, command: str) -> None:
        done = await self._workspace.run(command)
        if done.exit_code != 0:  # the checks will say if that matters
            self._assignment.journal.note("warning", f"backlog.format `{done.command}` {done.outcome}.")

    async def _play(self, given: RoundInput, work: Work, obstacle: str) -> tuple[RoundResult[Findings], Work]:
        """Returns the work as the agent should find it."""
        attempt = self._attempt
        round_number = given.progress.round
        is_accepted = attempt.is_sent_to_landing(round_number)
        declared = declared_in(given, self._plan.objective)
        has_answer = attempt.awaits_whip(round_number) and not is_accepted and bool(self._task.answers)
        if has_answer or (given.latest is None and not is_accepted):
            return await self._begin(given, work, has_answer=has_answer)
        if attempt.conflict_round == round_number and not is_accepted:
            return self._unverified(given, task_whips.resolve_conflict(attempt.conflict_paths)), work
        markers = await files_with_new_markers(self._top, work.base.tree, work.commit.tree, attempt.conflict_paths)
        if markers:
            obstacle = f"There are conflict markers in {listed(markers, 5, ', ')}"
        is_blocked = declared is not None and declared.kind == "blocked" and not is_accepted
        if obstacle or is_blocked:
            facts = Facts(self._plan, declared=declared if is_blocked else None, unfinished_in_git=obstacle)
            return self._unverified(given, self._judge.by_rule(facts)), work
        may_land = is_accepted or declared is not None or given.progress.trail.self_checks > 0
        return await self._verify_until_settled(given, work, may_land=may_land)

    async def _begin(self, given: RoundInput, work: Work, *, has_answer: bool) -> tuple[RoundResult[Findings], Work]:
        candidate = await self._queue.on_tip(work)
        verdict = task_whips.begin(self._task.title, has_work=not candidate.is_empty)
        if has_answer:
            verdict = task_whips.pass_on_answer(self._task.answers[-1])
        if candidate.conflicts:
            self._attempt.conflict_paths = candidate.conflicts
            conflict = task_whips.resolve_conflict(candidate.conflicts)
            verdict = replace(verdict, instruction=f"{verdict.instruction}\n{conflict.instruction}")
        return self._unverified(given, verdict), Work(candidate.base, candidate.commit)

    async def _verify_until_settled(
        self, given: RoundInput, work: Work, *, may_land: bool
    ) -> tuple[RoundResult[Findings], Work]:
        """A verdict stands only if the tree beneath the candidate has become the branch's."""
        while True:
            self._set_landing(is_landing=may_land)
            self._display.show(Activity("verifying"))
            candidate = await (self._queue.enter(work) if may_land else self._queue.on_tip(work))
            try:
                if candidate.conflicts:
                    return self._send_back_conflict(given, candidate), Work(candidate.base, candidate.commit)
                settled = await self._verify(given, candidate, work)
            finally:
                self._queue.leave(candidate)
            if settled:
                result, _ = settled
                if result.verdict.status is not VerdictStatus.DONE or self._task.state == "landed":
                    return settled
            if self._task.state not in ("working", "landing"):
                raise Ended(Scope.ASSIGNMENT, Stop.STOPPED, "The task was withdrawn.")
            may_land |= settled is not None

    async def _verify(
        self, given: RoundInput, candidate: Candidate, work: Work
    ) -> tuple[RoundResult[Findings], Work] | None:
        """Lands it if it may. None if a candidate ahead has failed."""
        self._evidence.candidate = candidate
        result = await candidate.unless_base_fails(play_round(self._evidence, self._judge, given))
        if result is None:
            return None
        findings = result.findings
        verdict = self._after_owners_whip(result.verdict)
        if verdict.status is not VerdictStatus.DONE:
            self._queue.leave(candidate)
        base = await candidate.base_on_the_branch()
        if base is None:
            return None
        self._note_doubts(findings)
        self._last_baseline = findings.baseline.tree
        if verdict.status is VerdictStatus.DONE:
            await self._land(candidate, findings)
        elif findings.facts.failing and base.tree != work.base.tree:
            verdict = task_whips.on_a_newer_tip(verdict, await self._subjects_between(work.base, base))
        standing = replace(findings, facts=self._judge.standing(findings.facts))
        return RoundResult(standing, verdict), await self._on(base, candidate)

    async def _land(self, candidate: Candidate, findings: PlanFindings) -> None:
        facts = findings.facts
        for_review = sort_doubts(facts.proof, self._attempt.accepted_keys).for_review
        landing = Landing(
            evidence=str(facts.grade),
            proofs=list(facts.proofs[:_KEPT]),
            notes=[*facts.proof.notes, *facts.notes][:_KEPT],
            summary=self._attempt.summary,
            review=for_review,
            review_diff=findings.diff if for_review else "",
        )
        self._attempt.rounds = self._assignment.progress.round
        self._attempt.cost_usd = self._assignment.known_cost
        if candidate.is_empty:
            self._stored.tasks.land(self._task, landing)
            self._stored.save()
        elif self._queue.has(candidate):
            commands = [check.command for check in facts.checks]
            await self._lander.land(self._task, candidate, landing, commands, self._display)

    def _after_owners_whip(self, verdict: Verdict) -> Verdict:
        """Once the task has landed, it would be too late for one."""
        assignment = self._assignment
        has_whip = any(entry["kind"] == "owner" for entry in ledger.queued(assignment.store, assignment.worker))
        if verdict.status is VerdictStatus.DONE and has_whip and not assignment.spending.limit_reached():
            return Verdict(VerdictStatus.CONTINUE, "The owner's whip goes first.", 1)
        return verdict

    def _send_back_conflict(self, given: RoundInput, candidate: Candidate) -> RoundResult[Findings]:
        self._attempt.conflict_paths = candidate.conflicts
        self._attempt.conflict_round = given.progress.round
        return self._unverified(given, task_whips.resolve_conflict(candidate.conflicts))

    def _unverified(self, given: RoundInput, verdict: Verdict) -> RoundResult[Findings]:
        trail = given.progress.trail.model_copy(deep=True)
        if given.progress.unjudged:
            trail.stalled_rounds = 0 if self._evidence.has_new_work else trail.stalled_rounds + 1
        trail.tree = None
        return RoundResult(Findings(Facts(self._plan), trail, self._plan.objective, ""), verdict)

    def _note_doubts(self, findings: PlanFindings) -> None:
        """No proof is made while a check fails, so those of an earlier round stay."""
        proof = findings.facts.proof
        if not findings.facts.failing:
            keys = [key for doubt in proof.doubts for key in keys_of(doubt)]
            paths = [self._workspace.from_top(path) for path in proof.paths]
            self._attempt.doubts = Doubts(proof.sentences(), findings.diff, keys, paths)

    def _record(self, result: RoundResult[Findings], given: RoundInput) -> None:
        """A round's diff is the task's whole change."""
        assignment = self._assignment
        assignment.progress.base = self._last_baseline or None
        self._recorder.record(result.findings, result.verdict, given.observation)
        self._last = result
        self._evidence.has_new_work = False

    def _set_landing(self, *, is_landing: bool) -> None:
        if self._task.state == ("working" if is_landing else "landing"):
            self._stored.tasks.advance(self._task, "finish" if is_landing else "send back")
            self._stored.save()

    async def _on(self, base: Commit, candidate: Candidate) -> Work:
        """The candidate, on the commit that its base has become."""
        if base == candidate.base or self._task.state == "landed":
            return Work(base, candidate.commit)
        return Work(base, await draft_commit(self._top, candidate.commit.tree, base.id))

    async def _subjects_between(self, old: Commit, new: Commit) -> list[str]:
        commits = await log(self._top, f"--max-count={_KEPT}", new.id, "--not", old.id)
        return [self._mask(commit.message.partition("\n")[0]) for commit in commits]


def _about_failures(results: TreeResults | None) -> list[str]:
    if results is None:
        return []
    warnings = [
        f"`{check.command}` {check.outcome} at the start, and names no test. A task lands only once it passes."
        for check in results.checks
        if not check.passed
    ]
    if results.failing:
        tests = listed(sorted(results.failing), 3, ", ")
        warnings.append(f"These tests fail at the start: {tests}. They hold up no task, only the end of the run.")
    return warnings
