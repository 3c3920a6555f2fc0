"""Whether a request only repeats a run that ended done."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from adapters.errors import Problem
from cw_tui.config.loading import Loaded, from_raw
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.contract import Contract, drift
from cw_tui.core.stops import Stop
from cw_tui.engine.inspector import standards_of
from cw_tui.engine.opening import settings_for
from cw_tui.engine.own_files import log_paths, own_paths
from cw_tui.engine.ownership import check_marks
from cw_tui.engine.progress import Baseline, Progress
from cw_tui.engine.request import Request
from cw_tui.engine.workplace import Workplace, checkpoints_for, home_folder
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
    for agent in loaded.agents:
        if not await _is_unchanged(store, run, loaded, agent):
            return False
    withhold_own_secrets(loaded)
    secrets = Secrets(store.project.root, loaded)
    for agent in loaded.agents:
        workplace = Workplace(home_folder(store.project, agent))
        runner = workplace.check_runner(agent, check_marks(store.project, agent.name), secrets)
        for command in agent.evidence.verify:
            if not (await runner.run(command, workplace.cwd)).passed:
                return False
    return True


async def _is_unchanged(store: Store, run: int, loaded: Loaded, agent: AgentEntry) -> bool:
    project, cwd = store.project, home_folder(store.project, agent)
    baseline = Baseline.model_validate(runs.load_agent(store, run, agent.name, "baseline"))
    progress = Progress.model_validate(runs.load_agent(store, run, agent.name, "progress"))
    if agent.worktree or baseline.standards != standards_of(agent):
        return False
    plan = read_plan(plan_path(cwd, agent.plan))[1]
    terms = replace(Contract.of(plan), tasks=baseline.contract.tasks)
    if plan.open_tasks or drift(baseline.contract, plan).weakened or terms.fingerprint != baseline.contract.fingerprint:
        return False
    checkpoints = checkpoints_for(project, agent.name, cwd, own_paths(project, loaded) + log_paths() + progress.logs)
    changes = await checkpoints.changes(progress.trail.tree or "", await checkpoints.snapshot())
    return changes.keys() <= set(progress.trail.byproducts)
