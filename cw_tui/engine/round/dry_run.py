"""Judging one round as the engine would, while recording and sending nothing. The verify commands do run."""

from __future__ import annotations

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from adapters.agents import registry
from adapters.agents.contract import Agent, Dispatch, Observation, State, Unavailable
from adapters.agents.support.standalone import standalone_context
from adapters.git.checkpoints import Checkpoints
from adapters.text import plain
from cw_tui.config.loading import Loaded
from cw_tui.config.plan_file import read_plan
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.judging.grades import Grade
from cw_tui.core.judging.markers import declaration
from cw_tui.core.judging.verdict import Status, Verdict
from cw_tui.core.plan.plan import parse_plan
from cw_tui.core.whip import compose
from cw_tui.engine.assignment.plan_assignment import about_task_commands, manner_of
from cw_tui.engine.assignment.progress import Baseline, Progress
from cw_tui.engine.assignment.recording import check_record
from cw_tui.engine.checkpoints.retention import BEFORE_A_CHECK, Retention
from cw_tui.engine.round.evidence import Inspector
from cw_tui.engine.round.judges.chain import Bench
from cw_tui.engine.run.own_files import log_paths, own_paths
from cw_tui.engine.worker.choosing import choose_adapter
from cw_tui.engine.worker.connection import settings_for_context
from cw_tui.engine.workspace.workplace import Workplace, checkpoints_for, home_folder, visit_workplace
from cw_tui.store import ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.history import CheckRecord, Tasks
from cw_tui.store.project import Project

LOOK_SECONDS = 10


@dataclass(frozen=True)
class Rehearsal:
    verdict: Verdict
    grade: Grade | None
    tasks: Tasks
    verify: list[CheckRecord]
    whip: str | None
    """None where the verdict would end the run."""
    warnings: list[str]


@dataclass(frozen=True)
class Standing:
    """Where one agent stands in the latest run; the defaults are those of a run that has not begun."""

    progress: Progress
    memory: dict[str, object]
    baseline: Baseline | None = None
    latest: ledger.Entry | None = None
    cwd: Path | None = None
    generated: tuple[Path, ...] = ()


async def rehearse(
    project: Project, loaded: Loaded, agent: AgentEntry, plan_text: str | None = None, *, fresh: bool = False
) -> Rehearsal:
    """`plan_text` stands in for the plan file, as the owner's own edit. Raises `Problem`."""
    standing = standing_of(project, agent.name) if plan_text is None and not fresh else Standing(Progress(), {})
    workplace = await visit_workplace(project, agent) if standing.cwd else Workplace(home_folder(project, agent))
    cwd = workplace.cwd
    path = standing.progress.plan_path(cwd, agent.plan)
    read = read_plan if plan_text is None else lambda _: (plan_text, parse_plan(plan_text))
    read(path)
    withhold_own_secrets(loaded)
    redact = Secrets(project.root, loaded)
    redact.include(cwd)
    observation = await last_words(project, agent, cwd, standing)
    progress, env = standing.progress, {"CW_PROJECT": str(project.root), "CW_AGENT": agent.name}
    with tempfile.TemporaryDirectory(prefix="cw-rehearsal-") as scratch:
        private = None if standing.baseline else Path(scratch, "checkpoints")
        not_work = own_paths(project, loaded) + log_paths() + progress.logs
        checkpoints = checkpoints_for(project, agent.name, cwd, not_work, private)
        bench = Bench(agent, project.root, checkpoints, redact, lambda cost, tokens: None, None)
        runner = workplace.check_runner(agent, env, redact)
        inspector = Inspector(
            agent, path, checkpoints, project.agent_dir(agent.name) / "proof", runner, read, loaded.agents
        )
        if standing.baseline:
            await _back_up_edits(project, agent.name, checkpoints)
        findings = await inspector.inspect(standing.baseline, progress.trail, progress.round, after_turn=False)
        answer = redact(plain(observation.answer))
        declared = declaration(answer, [standing.latest["text"] if standing.latest else "", findings.plan_text])
        facts = replace(
            findings.facts, declared=declared, from_sentence=plan_text is not None or path in standing.generated
        )
        verdict = await bench.judge(
            replace(findings, facts=facts), replace(observation, answer=answer), progress.round, []
        )
    briefing = inspector.briefing_after(findings, is_first=not progress.briefed)
    task_commands = redact(about_task_commands(findings.baseline.contract, are_run=agent.evidence.task_commands))
    whips = verdict.status in (Status.CONTINUE, Status.BLOCKED)
    return Rehearsal(
        verdict,
        facts.grade,
        {"done": facts.plan.ticked, "total": len(facts.plan.tasks)},
        [check_record(check) for check in facts.checks],
        compose(verdict, facts, progress.round + 1, manner_of(agent.whip, redact), briefing) if whips else None,
        list(filter(None, [bench.warning, *facts.plan.slips, *findings.trail.never_ran.values(), task_commands])),
    )


async def _back_up_edits(project: Project, name: str, checkpoints: Checkpoints) -> None:
    """A check may overwrite them. While an agent is at work, the changes are its own."""
    with Store(project) as store:
        if (run := runs.latest_run(store)) and not ledger.in_flight(store, name):
            await Retention(store, name, checkpoints).back_up_edits(run["id"], BEFORE_A_CHECK)


def standing_of(project: Project, name: str) -> Standing:
    """After done, that run's baseline still shows whether the work stands, until the plan asks for something else."""
    if (store := Store.existing(project)) is None:
        return Standing(Progress(), {})
    with store:
        run = runs.latest_run(store)
        stored = run and runs.load_agent(store, run["id"], name, "baseline")
        if run is None or not stored:
            return Standing(Progress(), {})
        progress = Progress.load(store, run["id"], name)
        card = runs.load_agent(store, run["id"], name, "card")
        standing = Standing(
            progress,
            runs.load_agent(store, run["id"], name, "memory"),
            Baseline.model_validate(stored),
            ledger.get(store, progress.dispatch or ""),
            Path(card["cwd"]),
            tuple(project.root / each for each in runs.run_document(store, run["id"], "generated")),
        )
    if run["stop_reason"] == "done" and not (card["plan"] and _unchanged_since(card["plan"], run["ended_at"] or 0)):
        return Standing(Progress(), {}, cwd=standing.cwd)
    return standing


async def last_words(project: Project, settings: AgentEntry, cwd: Path, standing: Standing) -> Observation:
    """What the agent last said, where that can be read without disturbing it."""
    with contextlib.suppress(Unavailable, TimeoutError):
        name = settings.adapter
        if name == "auto":
            bound = standing.memory.get("bound as")
            name = (
                bound[0] if isinstance(bound, list) else (await choose_adapter(project, cwd, settings.session)).adapter
            )
        async with asyncio.timeout(LOOK_SECONDS), looking_at(project, settings, name, cwd, standing.memory) as agent:
            if agent:
                latest = standing.latest
                return await agent.observe(latest and Dispatch(ledger.wire_id(latest), latest["text"]))
    return Observation(State.UNKNOWN)


@contextlib.asynccontextmanager
async def looking_at(
    project: Project, settings: AgentEntry, adapter: str, cwd: Path, memory: Mapping[str, object]
) -> AsyncIterator[Agent | None]:
    """The agent, connected only to be observed. None where that would disturb it. Raises `Unavailable`."""
    if adapter not in registry.QUIET:
        yield None
        return
    fields = settings_for_context(settings) | {"project": project.root, "memory": dict(memory), "reading_only": True}
    agent = registry.load(adapter)(standalone_context(cwd, project.agent_dir(settings.name), **fields))
    try:
        await agent.connect()
        yield agent
    finally:
        await agent.close()


def _unchanged_since(path: str, moment: float) -> bool:
    return os.path.exists(path) and os.path.getmtime(path) <= moment
