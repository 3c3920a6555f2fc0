"""Whether a request only repeats a run that ended done."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path

from adapters.errors import Problem
from adapters.git.checkpoints import Checkpoints
from cw_tui.config.loading import LoadedSettings, from_stored
from cw_tui.config.plan_file import plan_path, read_plan
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.plan.contract import Contract, as_agreed, drift
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.baseline import Baseline, Standards
from cw_tui.engine.assignment.progress import Progress, Trail
from cw_tui.engine.assignment.workplace import Workplace, checkpoints_for, home_folder, visit_workplace
from cw_tui.engine.checkpoints.retention import BEFORE_A_CHECK, Retention, owners_checkout
from cw_tui.engine.own_files import log_paths, own_paths
from cw_tui.engine.ownership import check_marks
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_for
from cw_tui.engine.sandbox.settings import held_to_run, sandbox_for_checks
from cw_tui.store import assignments, ledger, runs, workers
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.runs import Run


def finished_run(project: Project, request: Request) -> int | None:
    """Its number. The verify commands run again, since no checkpoint shows an ignored file or a service."""
    store = Store.existing(project)
    if store is None:
        return None
    with store:
        run = runs.latest_run(store)
        if run is None or not _is_done_for_good(store, run):
            return None
        loaded = _settings_of_the_same_job(store, run, request)
        if loaded is None:
            return None
        try:
            return run["id"] if asyncio.run(_still_stands(store, run["id"], loaded)) else None
        except Problem:  # the new run names it
            return None


def _is_done_for_good(store: Store, run: Run) -> bool:
    if run["mode"] != "plan" or run["stop_reason"] != Stop.DONE:
        return False
    return not ledger.queued(store) and not engine_lock(store.project).is_held()


def _settings_of_the_same_job(store: Store, run: Run, request: Request) -> LoadedSettings | None:
    if _names_no_job(store.project, request):
        return from_stored(runs.run_document(store, run["id"], "settings"))
    if request.config != run["source"]:
        return None
    if request.generated and request.generated != runs.run_document(store, run["id"], "generated"):
        return None
    loaded = held_to_run(store, run["id"], settings_for(store, request, run).loaded)
    has_same_agents = {agent.name for agent in loaded.agents} == set(workers.enrolled(store, run["id"]))
    exits_on_done = all(agent.runtime.exit_on_done for agent in loaded.agents)
    return loaded if has_same_agents and exits_on_done else None


def _names_no_job(project: Project, request: Request) -> bool:
    has_own_job = project.settings_file() or (project.root / AgentEntry().plan).exists()
    return request.config is None and not request.overrides and not has_own_job


async def _still_stands(store: Store, run: int, loaded: LoadedSettings) -> bool:
    project = store.project
    workplaces = [(agent, await visit_workplace(project, agent)) for agent in loaded.agents]
    for agent, workplace in workplaces:
        if not await _is_as_it_was_left(store, run, loaded, agent, workplace):
            return False
    withhold_own_secrets(loaded)
    secrets = Secrets(project.root, loaded)
    for agent, workplace in workplaces:
        runner = workplace.check_runner(
            agent, check_marks(project, agent.name), secrets, sandbox_for_checks(project, loaded)
        )
        for command in agent.evidence.verify:
            check = await runner.run(command, workplace.cwd)
            if not check.passed:
                return False
    return True


async def _is_as_it_was_left(
    store: Store, run: int, loaded: LoadedSettings, agent: AgentEntry, workplace: Workplace
) -> bool:
    """If so, its files are backed up for the checks that follow."""
    baseline = Baseline.load(store, run, agent.name)
    if baseline is None or not _asks_the_same(baseline, agent, workplace.cwd):
        return False
    progress = Progress.load(store, run, agent.name)
    not_work = [*own_paths(store.project, loaded), *log_paths(), *progress.logs]
    if agent.worktree and not await _is_checkout_unchanged(store, run, agent, progress, not_work):
        return False
    checkpoints = checkpoints_for(store.project, agent.name, workplace.cwd, not_work)
    if await _has_changed(checkpoints, progress.trail):
        return False
    await Retention(store, agent.name, checkpoints).back_up_edits(run, BEFORE_A_CHECK)
    return True


def _asks_the_same(baseline: Baseline, agent: AgentEntry, cwd: Path) -> bool:
    """The plan is read, since git may ignore it. The agent may have added tasks, but none is open."""
    contract = baseline.contract
    _, plan = read_plan(plan_path(cwd, agent.plan))
    plan = as_agreed(contract, plan)
    terms = replace(Contract.of(plan), tasks=contract.tasks, commands=contract.commands)
    is_same_plan = terms.fingerprint == contract.fingerprint and not drift(contract, plan).weakened
    return is_same_plan and not plan.open_tasks and baseline.standards == Standards.of(agent)


async def _is_checkout_unchanged(
    store: Store, run: int, agent: AgentEntry, progress: Progress, not_work: list[str]
) -> bool:
    plan_text, _ = read_plan(plan_path(home_folder(store.project, agent), agent.plan))
    if assignments.load(store, run, agent.name, "owners_plan") not in (None, plan_text):
        return False
    checkout = owners_checkout(store.project, agent.name, agent, not_work)
    return progress.owners_start == await checkout.snapshot()


async def _has_changed(checkpoints: Checkpoints, trail: Trail) -> bool:
    changes = await checkpoints.changes(trail.tree or "", await checkpoints.snapshot())
    return bool(changes.keys() - set(trail.byproducts))
