"""The rounds of one task: take the work from the agent, verify it on the branch, and land it or hand it back."""

from __future__ import annotations

from dataclasses import dataclass, replace

from adapters.agents.contract import State, Watcher
from adapters.git.merging import files_with_new_markers
from adapters.git.worktrees import differing_files
from cw_tui.core.backlog.answers import decisions_in, summary_of
from cw_tui.core.backlog.briefing import as_plan, task_brief
from cw_tui.core.backlog.task import Task
from cw_tui.core.endings import Ended, Scope
from cw_tui.core.judging.verdict import Facts, Verdict
from cw_tui.core.states.activity import Activity, ActivityDisplay
from cw_tui.core.states.dispatch import DispatchKind
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.backlog import task_whips
from cw_tui.engine.backlog.checking import CheckServices, TreeResults
from cw_tui.engine.backlog.known_results import require_formatter
from cw_tui.engine.backlog.lander import Lander
from cw_tui.engine.backlog.landing_round import LandingRound, Played
from cw_tui.engine.backlog.merge_queue import Work
from cw_tui.engine.backlog.task_evidence import TaskEvidence, TaskTerms
from cw_tui.engine.backlog.task_judge import TaskJudge
from cw_tui.engine.backlog.unfit_work import objection_to
from cw_tui.engine.plan.start_checks import require_priced_judge
from cw_tui.engine.round.judges.chain import JudgeChain
from cw_tui.engine.round.judges.human import HumanJudge, ReadLine
from cw_tui.engine.round.judges.reviewer import reviewer_for
from cw_tui.engine.round.plan_source import FixedPlan
from cw_tui.engine.round.recording import WHOLE_ANSWER, Recorder
from cw_tui.engine.round.round import Findings, RoundInput, RoundResult, declared_in
from cw_tui.engine.round.whips import manner_of

_DECISIONS_KEPT = 20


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
        lander = services.lander
        self._lander = lander
        self._stored = lander.stored
        self._keeper = lander.keeper
        self._group = self._stored.tasks.group_of(task)
        self._workspace = self._keeper.workspace_of(assignment.worker)
        self._workspace.task_id = task.id
        self._plan = as_plan(self._stored.terms, self._group)
        file = FixedPlan(self._workspace.files.cwd / self._stored.name)
        terms = TaskTerms(self._plan, file, [member.command for member in self._group if member.command])
        self._evidence = TaskEvidence(self._workspace, terms, lander.known, lander.queue, services.checking.verifying)
        self._recorder = Recorder(assignment, self._mask)
        self.human = HumanJudge(assignment, display, services.watcher, services.read_line)
        self._last: RoundResult[Findings] | None = None
        self._turns_files: list[str] | None = None
        """What the last turn has changed, from the top of the repository, until its round is recorded."""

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
        return [*self._judges.warnings, *(results.warnings_at_start if results else ())]

    async def take_start(self) -> None:
        """`start` has taken it."""

    async def join_turn(self) -> None:
        """Its conversation is always one that cw began."""

    async def back_up_edits(self) -> None:
        """The owner edits no workspace."""

    async def has_changed_files(self) -> bool:
        lent = await self._keeper.work_of(self._attempt)
        captured = await self._keeper.capture(self._attempt)
        return captured.tree != lent.commit.tree or bool(captured.stranded)

    async def judge(self, given: RoundInput) -> Verdict:
        """Raises `Ended` once the task has landed."""
        given = replace(given, baseline=self._assignment.baseline)
        if given.progress.unjudged:
            self._note_answer(given)
        await self._take_back()
        work = await self._keeper.work_of(self._attempt)
        if given.progress.unjudged:
            self._attempt.has_only_failed = given.observation.state is State.ERROR and work.commit == work.base
        if self._attempt.has_only_failed:  # the whip may never have reached the model
            given.progress.briefed = False
        is_as_judged = not (given.progress.unjudged or self._evidence.has_new_work)
        if self._last and is_as_judged:
            await self._keeper.lend(self._task, work)
            return self._last.verdict
        played = await self._play(given, work)
        await self._record(played, given)
        if self._task.state == "landed":
            raise Ended(Scope.ASSIGNMENT, Stop.DONE, played.verdict.reason)
        await self._keeper.lend(self._task, played.work)
        return played.verdict

    def whip(self, verdict: Verdict) -> str:
        assert self._last
        facts = self._last.findings.facts
        progress = self._assignment.progress
        relocated = self.workplace.relocated
        remembers_task = progress.briefed and bool(self._assignment.overview.session)
        commands = [check.source for check in facts.failing] if remembers_task else self._evidence.commands
        return task_whips.task_whip(
            replace(verdict, instruction=relocated(verdict.instruction)),
            facts,
            progress.round + 1,
            manner_of(self._assignment.settings.whip, self._mask),
            brief="" if remembers_task else self.brief(),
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
        is_first_in_its_workspace = self._workspace.resets == 1
        if is_first_in_its_workspace:
            await require_formatter(self._workspace)
        if base.results:
            self._keeper.byproducts.note(base.results)
        self._assignment.set_baseline(await self._evidence.take_baseline(base), "The task's baseline is taken")
        self._assignment.use_checkpoints(self._workspace.home / "checkpoints")
        self._keeper.note_holder(self._attempt)
        if not await self._keeper.has_work(self._attempt):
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
        judge = TaskJudge(self._judges, self._attempt)
        self._landing = LandingRound(
            self._task, self._attempt, assignment, self._workspace, self._evidence, judge, self._lander, self._display
        )

    def _note_answer(self, given: RoundInput) -> None:
        attempt = self._attempt
        answer = given.observation.answer
        attempt.last_answer = answer[-WHOLE_ANSWER:]
        attempt.decisions = list(dict.fromkeys([*attempt.decisions, *decisions_in(answer)]))[-_DECISIONS_KEPT:]
        has_only_resolved = attempt.conflict_round == given.progress.round - 1 and attempt.summary
        if not has_only_resolved:
            attempt.summary = summary_of(answer) or attempt.summary

    async def _take_back(self) -> None:
        attempt = self._attempt
        if not attempt.is_with_agent:
            return
        self._display.show(Activity("verifying"))
        lent = await self._keeper.work_of(attempt)
        if self._keeper.byproducts.in_doubt(self._workspace.files.top):
            await self._sort_out_byproducts()
        captured = await self._keeper.capture(attempt)
        self._evidence.has_new_work = captured.tree != lent.commit.tree
        formatter = self._workspace.formatter if self._evidence.has_new_work else None
        top = self._lander.branch.top
        if formatter and not await files_with_new_markers(top, lent.base.tree, captured.tree, attempt.conflict_paths):
            await self._format(formatter)
            captured = await self._keeper.capture(attempt)
        await self._keeper.take_back(self._task, captured)
        if self._assignment.progress.unjudged:
            self._turns_files = sorted(await differing_files(top, lent.commit.tree, captured.tree))

    async def _sort_out_byproducts(self) -> None:
        await self._keeper.take_back(self._task)
        await self._keeper.byproducts.find_out(self._workspace)
        await self._keeper.lend(self._task, await self._keeper.work_of(self._attempt))

    async def _format(self, command: str) -> None:
        done = await self._workspace.run(command)
        if done.exit_code != 0:  # the checks will say if that matters
            self._assignment.journal.note("warning", f"backlog.format `{done.command}` {done.outcome}.")

    async def _play(self, given: RoundInput, work: Work) -> Played:
        attempt = self._attempt
        if attempt.is_sent_to_landing(given.progress.round):
            return await self._verify(given, work, may_land=True)
        has_answer = attempt.awaits_whip(given.progress.round) and bool(self._task.answers)
        if has_answer or given.latest is None:
            return await self._begin(work, has_answer=has_answer)
        if attempt.conflict_round == given.progress.round:
            return Played(task_whips.resolve_conflict(attempt.conflict_paths), work)
        declared = declared_in(given, self._plan.objective)
        if declared and declared.kind == "blocked":
            return Played(self._judges.by_rule(Facts(self._plan, declared=declared)), work)
        if attempt.stranded:
            return Played(task_whips.do_without(attempt.stranded, self._keeper.folder_for_copies(attempt)), work)
        may_land = declared is not None or given.progress.trail.self_checks > 0
        return await self._verify(given, work, may_land=may_land)

    async def _begin(self, work: Work, *, has_answer: bool) -> Played:
        candidate = await self._lander.queue.on_tip(work)
        if has_answer:
            verdict = task_whips.pass_on_answer(self._task.answers[-1])
        else:
            verdict = task_whips.begin(self._task.title, has_work=not candidate.is_empty)
        if candidate.conflicts:
            self._attempt.conflict_paths = candidate.conflicts
            conflict = task_whips.resolve_conflict(candidate.conflicts)
            verdict = replace(verdict, instruction=f"{verdict.instruction}\n{conflict.instruction}")
        return Played(verdict, Work(candidate.base, candidate.commit))

    async def _verify(self, given: RoundInput, work: Work, *, may_land: bool) -> Played:
        objection = await objection_to(work, self._attempt, self._workspace)
        return Played(objection, work) if objection else await self._landing.play(given, work, may_land=may_land)

    async def _record(self, played: Played, given: RoundInput) -> None:
        """A round's diff is the task's whole change."""
        findings = played.findings or await self._without_evidence(given, played.work)
        findings = replace(findings, files=self._turns_files)
        self._turns_files = None
        self._assignment.progress.base = played.findings.baseline.tree if played.findings else None
        self._recorder.record(findings, played.verdict, given.observation)
        self._attempt.last_verdict = self._mask(played.verdict.reason)
        self._last = RoundResult(findings, played.verdict)
        self._evidence.has_new_work = False

    async def _without_evidence(self, given: RoundInput, work: Work) -> Findings:
        changed = await differing_files(self._lander.branch.top, work.base.tree, work.commit.tree)
        trail = given.progress.trail.model_copy(deep=True)
        trail.tree = None
        if given.progress.unjudged:
            has_new_conflict = self._attempt.conflict_round == given.progress.round
            trail.stalled_rounds = 0 if self._evidence.has_new_work or has_new_conflict else trail.stalled_rounds + 1
        return Findings(Facts(self._plan, changed_files=len(changed)), trail, self._plan.objective, "")
