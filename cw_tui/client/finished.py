"""Whether a request only repeats a run that ended done."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from cw_tui.config.loading import Loaded, from_raw
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.plan.contract import Contract, as_agreed, drift
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.progress import Baseline, Progress, Trail
from cw_tui.engine.checkpoints.retention import BEFORE_A_CHECK, Retention, owners_checkout
from cw_tui.engine.round.evidence import standards_of
from cw_tui.engine.run.opening import settings_for
from cw_tui.engine.run.own_files import log_paths, own_paths
from cw_tui.engine.run.ownership import check_marks
from cw_tui.engine.run.request import Request
from cw_tui.engine.workspace.workplace import checkpoints_for, home_folder, visit_workplace
from cw_tui.store import ledger, runs
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import Run


def finished_run(project: Project, request: Request) -> int | None:
    """Its number. The verify commands run again, since no checkpoint shows an ignored file or a service."""
    if (store := Store.existing(project)) is None:
        return None
    with store:
        run = runs.latest_run(store)
        if run is None or (run["mode"], run["stop_reason"]) != ("plan", Stop.DONE):
            return None
        has_more_to_do = ledger.queued(store) or engine_lock(project).is_held()
        if has_more_to_do or (loaded := _settings_of_the_same_job(store, run, request)) is None:
            return None
        try:
            return run["id"] if asyncio.run(_still_stands(store, run["id"], loaded)) else None
        except Problem:  # the new run names it
            return None


def _settings_of_the_same_job(store: Store, run: Run, request: Request) -> Loaded | None:
    project = store.project
    has_own_job = project.settings_file() or (project.root / AgentEntry().plan).exists()
    if request.config is None and not request.overrides and not has_own_job:
        return from_raw(runs.run_document(store, run["id"], "settings"), "the stored settings")
    if request.config != run["source"]:
        return None
    if request.generated and request.generated != runs.run_document(store, run["id"], "generated"):
        return None
    loaded = settings_for(store, request, run)[0]
    is_same_crew = {agent.name for agent in loaded.agents} == set(runs.enrolled(store, run["id"]))
    return loaded if is_same_crew and all(agent.runtime.exit_on_done for agent in loaded.agents) else None


async def _still_stands(store: Store, run: int, loaded: Loaded) -> bool:
    project = store.project
    places = [(agent, await visit_workplace(project, agent)) for agent in loaded.agents]
    for agent, workplace in places:
        baseline = Baseline.model_validate(runs.load_agent(store, run, agent.name, "baseline"))
        progress = Progress.load(store, run, agent.name)
        not_work = own_paths(project, loaded) + log_paths() + progress.logs
        if not _asks_the_same(baseline, agent, workplace.cwd):
            return False
        if agent.worktree and not await _is_checkout_unchanged(store, run, agent, progress, not_work):
            return False
        checkpoints = checkpoints_for(project, agent.name, workplace.cwd, not_work)
        if await _has_changed(checkpoints, progress.trail):
            return False
        await Retention(store, agent.name, checkpoints).back_up_edits(run, BEFORE_A_CHECK)
    withhold_own_secrets(loaded)
    secrets = Secrets(project.root, loaded)
    for agent, workplace in places:
        runner = workplace.check_runner(agent, check_marks(project, agent.name), secrets)
        for command in agent.evidence.verify:
            if not (await runner.run(command, workplace.cwd)).passed:
                return False
    return True


def _asks_the_same(baseline: Baseline, agent: AgentEntry, cwd: Path) -> bool:
    """The plan is read, since git may ignore it. The agent may have added tasks, but none is open."""
    plan = as_agreed(baseline.contract, read_plan(plan_path(cwd, agent.plan))[1])
    terms = replace(Contract.of(plan), tasks=baseline.contract.tasks, commands=baseline.contract.commands)
    is_same_plan = terms.fingerprint == baseline.contract.fingerprint and not drift(baseline.contract, plan).weakened
    return is_same_plan and not plan.open_tasks and baseline.standards == standards_of(agent)


async def _is_checkout_unchanged(
    store: Store, run: int, agent: AgentEntry, progress: Progress, not_work: list[str]
) -> bool:
    plan_text = read_plan(plan_path(home_folder(store.project, agent), agent.plan))[0]
    is_same_plan = runs.load_agent(store, run, agent.name, "owners_plan") in (None, plan_text)
    return is_same_plan and progress.owners_start == await owners_checkout(store.project, agent, not_work).snapshot()


async def _has_changed(checkpoints: Checkpoints, trail: Trail) -> bool:
    changes = await checkpoints.changes(trail.tree or "", await checkpoints.snapshot())
    return bool(changes.keys() - set(trail.byproducts))
