"""The round that a run would play now, with nothing recorded and nothing sent. The verify commands do run."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adapters.git.checkpoints import Checkpoints
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.plan_file import plan_path
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.endings import ending_after
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.verdict import Verdict
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.baseline import Baseline, is_measured
from cw_tui.engine.assignment.overview import Overview
from cw_tui.engine.assignment.progress import Progress
from cw_tui.engine.assignment.workplace import Workplace, checkpoints_for, home_folder, visit_workplace
from cw_tui.engine.checkpoints.retention import BEFORE_A_CHECK, Retention
from cw_tui.engine.own_files import log_paths, own_paths
from cw_tui.engine.ownership import dry_run_marks
from cw_tui.engine.plan.owners_plan import OwnersPlan
from cw_tui.engine.plan.start_checks import plan_warnings
from cw_tui.engine.request import Request
from cw_tui.engine.round.evidence import PlanEvidence, PlanFindings, plans_beside
from cw_tui.engine.round.inheritance import EarlierWork, Predecessor
from cw_tui.engine.round.judges.chain import JudgeChain, earlier_verdicts
from cw_tui.engine.round.plan_source import FixedPlan
from cw_tui.engine.round.recording import check_record, tasks_record
from cw_tui.engine.round.round import RoundInput, RoundResult, play_round
from cw_tui.engine.round.streaks import count_round, streaks_of
from cw_tui.engine.round.whips import WhipWriter
from cw_tui.engine.run.choosing_run import run_to_continue, source_for
from cw_tui.engine.run.quiet_look import last_observation
from cw_tui.engine.sandbox.settings import sandbox_for_dry_run
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.worker.observer import masked_observation
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.workspace import Workspace
from cw_tui.engine.workspace.worktree import require_a_commit
from cw_tui.store import assignments, ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.history import CheckRecord, Tasks
from cw_tui.store.project import Project
from cw_tui.store.runs import Run


@dataclass(frozen=True)
class DryRun:
    verdict: Verdict
    grade: Grade | None
    tasks: Tasks
    verify: list[CheckRecord]
    whip: str | None
    """None where the verdict would end the run."""
    warnings: list[str]


@dataclass
class _Start:
    """What the store gives the round. The defaults are those of an assignment that has not begun."""

    workplace: Workplace
    plan: FixedPlan
    run: int | None = None
    progress: Progress = field(default_factory=Progress)
    baseline: Baseline | None = None
    conversation: dict[str, Any] = field(default_factory=dict)
    latest: ledger.Entry | None = None
    earlier_verdicts: list[str] = field(default_factory=list)
    predecessor: Predecessor | None = None


async def dry_run(
    project: Project, request: Request, loaded: LoadedSettings, agent: AgentEntry, plan_text: str | None = None
) -> DryRun:
    """`plan_text` stands in for the plan file, as the owner's own edit. Raises `Problem`."""
    start = await _load_start(project, request, agent, plan_text)
    start.plan.read()  # a plan that cannot be read is refused before any command runs
    withhold_own_secrets(loaded)
    if start.run or not agent.worktree:
        return await _play(project, loaded, agent, start)
    async with fresh_copy(project, agent) as copy:
        plan = replace(start.plan, path=plan_path(copy.cwd, agent.plan))
        return await _play(project, loaded, agent, replace(start, workplace=copy, plan=plan))


@contextlib.asynccontextmanager
async def fresh_copy(project: Project, agent: AgentEntry) -> AsyncIterator[Workplace]:
    """What the agent's worktree would start as, with no branch and no record in the repository. Raises `Problem`."""
    plan_files = [] if Path(agent.plan).is_absolute() else [agent.plan]
    original = Original(home_folder(project, agent), agent.evidence.verify, sources=plan_files)
    if agent.worktree:
        await require_a_commit(original)
    project.create_state_dir()  # on the disk that the worktree will be on
    with tempfile.TemporaryDirectory(prefix="dry-run-", dir=project.state_dir, ignore_cleanup_errors=True) as home:
        workspace = Workspace(Path(home), original)
        await workspace.reset()
        workspace.cwd.mkdir(parents=True, exist_ok=True)
        relocated = workspace.relocation.in_command
        yield Workplace(
            workspace.cwd, env=workspace.env, relocated=relocated, warnings=workspace.warnings, workspace=workspace
        )


async def _play(project: Project, loaded: LoadedSettings, agent: AgentEntry, start: _Start) -> DryRun:
    cwd = start.workplace.cwd
    secrets = Secrets(project.root, loaded)
    secrets.include(cwd)
    observation = await last_observation(project, agent, cwd, start.conversation, start.latest, start.progress.reserve)
    given = RoundInput(
        _as_after_its_turn(start.progress, start.latest),
        masked_observation(observation, secrets),
        start.latest,
        start.baseline,
        start.predecessor,
        start.earlier_verdicts,
    )
    with tempfile.TemporaryDirectory(prefix="cw-dry-run-") as scratch:
        not_work = [*own_paths(project, loaded), *log_paths(), *start.progress.logs]
        own_store = None if start.baseline else Path(scratch, "checkpoints")
        checkpoints = checkpoints_for(project, agent.name, cwd, not_work, own_store)
        judges = JudgeChain(agent, project.root, checkpoints, secrets, spend=lambda cost, tokens: None)
        sandbox = sandbox_for_dry_run(project, loaded, start.run)
        runner = start.workplace.check_runner(agent, dry_run_marks(project, agent.name), secrets, sandbox)
        state_dir = project.assignment_dir(agent.name)
        other_plans = plans_beside(agent, loaded.agents)
        evidence = PlanEvidence(agent, start.plan, checkpoints, runner, VerifyService(1), state_dir, other_plans)
        if start.run:
            await _back_up_edits(project, start.run, agent.name, checkpoints)
        result = await play_round(evidence, judges, given)
    findings = result.findings
    whips = WhipWriter(agent, start.plan, start.workplace, secrets)
    warnings = [
        *evidence.measurer.warnings,
        *start.workplace.warnings,
        *plan_warnings(agent.evidence, findings.facts.plan, findings.baseline.contract),
    ]
    return DryRun(
        verdict=result.verdict,
        grade=findings.facts.grade,
        tasks=tasks_record(findings.facts),
        verify=[check_record(check) for check in findings.facts.checks],
        whip=None if _would_end(result, given, agent) else whips.whip(result.verdict, findings, given.progress),
        warnings=[*judges.warnings, *map(secrets, warnings), *findings.trail.never_ran.values()],
    )


async def _load_start(project: Project, request: Request, agent: AgentEntry, plan_text: str | None) -> _Start:
    home = Workplace(home_folder(project, agent))
    plan = FixedPlan(Progress().plan_path(home.cwd, agent.plan), plan_text, is_from_sentence=plan_text is not None)
    start = _Start(home, plan)
    store = Store.existing(project)
    if store is None:
        return start
    with store:
        latest = runs.latest_run(store)
        source = source_for(project, request, latest)
        run = _run_to_judge(store, request, latest, source, agent.name) if plan_text is None else None
        if run:
            start = await _start_in(store, run["id"], agent)
        if not request.drops_questions and not is_measured(start.baseline):
            _inherit(start, EarlierWork(store, start.workplace.cwd, own_run=start.run, source=source))
    return start


def _run_to_judge(store: Store, request: Request, latest: Run | None, source: str | None, key: str) -> Run | None:
    """After done, that run's baseline still shows whether the work stands, until the plan asks for something else."""
    run = run_to_continue(store, request, latest, source)
    if run is None and latest and latest["stop_reason"] == Stop.DONE and not request.fresh:
        run = latest
    if run is None or not assignments.load(store, run["id"], key, "baseline"):
        return None
    if run["stop_reason"] != Stop.DONE:
        return run
    plan = Path(Overview.load(store, run["id"], key).plan or "")
    is_unchanged = plan.is_file() and plan.stat().st_mtime <= (run["ended_at"] or 0)
    return run if is_unchanged else None


async def _start_in(store: Store, run: int, agent: AgentEntry) -> _Start:
    key = agent.name
    workplace = await visit_workplace(store.project, agent)
    progress = Progress.load(store, run, key)
    path = progress.plan_path(workplace.cwd.resolve(), agent.plan)
    generated = [store.project.root / name for name in runs.run_document(store, run, "generated")]
    start = _Start(
        workplace=workplace,
        plan=FixedPlan(path, is_from_sentence=path in generated),
        run=run,
        progress=progress,
        baseline=Baseline.load(store, run, key),
        conversation=assignments.load(store, run, key, "conversation"),
        latest=ledger.get(store, progress.dispatch or ""),
        earlier_verdicts=earlier_verdicts(store, run, key),
    )
    edit = OwnersPlan(store, run, key, agent).pending_edit(path)
    if edit and edit.changes_the_copy and start.baseline:
        start.plan = replace(start.plan, text=edit.merged)
        start.baseline = start.baseline.with_contract(edit.added_to(start.baseline.contract))
        progress.briefed = False
    return start


def _inherit(start: _Start, earlier: EarlierWork) -> None:
    start.predecessor = earlier.unsettled()
    if start.baseline is None:
        start.progress.trail.agents_commands = earlier.agents_commands()


def _as_after_its_turn(progress: Progress, latest: ledger.Entry | None) -> Progress:
    """A run would wait for a whip's turn to end, and what that turn wrote into the plan is the agent's."""
    is_in_a_turn = latest is not None and latest["status"] == "running" and latest["kind"] != "mention"
    return progress.model_copy(update={"unjudged": True}) if is_in_a_turn else progress


async def _back_up_edits(project: Project, run: int, key: str, checkpoints: Checkpoints) -> None:
    """A check may overwrite them. While an agent is at work, the changes are its own."""
    with Store(project) as store:
        if not ledger.open_dispatch(store, key):
            await Retention(store, key, checkpoints).back_up_edits(run, BEFORE_A_CHECK)


def _would_end(result: RoundResult[PlanFindings], given: RoundInput, agent: AgentEntry) -> bool:
    progress = given.progress.model_copy()
    count_round(progress, result.findings, result.verdict, given.observation)
    streaks = streaks_of(progress, agent.guard, "plan")
    has_questions = bool(result.findings.facts.questions)
    return ending_after(result.verdict, given.observation, streaks, has_questions=has_questions) is not None
