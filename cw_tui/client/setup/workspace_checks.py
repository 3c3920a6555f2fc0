"""Trying the working copy that a run would use. Here the verify commands do run."""

from __future__ import annotations

import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from adapters.errors import Problem
from adapters.text import one_line
from cw_tui.client.setup.diagnostics import COMMAND_LIMIT, Assessment, Diagnostic, Level
from cw_tui.client.start.work import PreparedWork, prepare_set_up
from cw_tui.config.backlog import task_file_of
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.secrets import Secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.core.backlog.backlog import Backlog
from cw_tui.core.backlog.outcome import counts_of
from cw_tui.core.checks.results.unrunnable import why_it_cannot_run
from cw_tui.core.judging.evidence import CheckResult
from cw_tui.core.units import counted, listed
from cw_tui.engine.assignment.workplace import checkpoints_for, home_folder
from cw_tui.engine.backlog.history import follow_git
from cw_tui.engine.backlog.trial import Trial, read_tasks
from cw_tui.engine.ownership import dry_run_marks
from cw_tui.engine.request import Request
from cw_tui.engine.run.dry_run import fresh_copy
from cw_tui.engine.sandbox.settings import sandbox_for_checks
from cw_tui.engine.verify.runner import CheckRunner
from cw_tui.engine.verify.service import VerifyService
from cw_tui.engine.verify.verifier import EarlierRuns, Verifier
from cw_tui.engine.workspace.original import Original
from cw_tui.engine.workspace.worktree import Worktree
from cw_tui.store.project import Project

Row = tuple[str, Level, str]


async def backlog_diagnostics(project: Project, request: Request, *, continues: bool) -> list[Diagnostic]:
    return [Diagnostic("Backlog", *row) async for row in _backlog_rows(project, request, continues=continues)]


async def copy_diagnostics(
    project: Project, loaded: LoadedSettings, agents: Sequence[AgentEntry], mask: Secrets
) -> list[Diagnostic]:
    """Agents with the same folder and commands are tried once."""
    alike: dict[tuple[str, ...], list[AgentEntry]] = {}
    for agent in agents:
        alike.setdefault((_kind_of_copy(agent), agent.cwd, *agent.evidence.verify), []).append(agent)
    diagnostics = [row for agent in agents if agent.worktree for row in await _own_branch(project, agent)]
    for group in alike.values():
        section = f"{_kind_of_copy(group[0])} of {listed([agent.name for agent in group], 3, ', ')}"
        diagnostics += [Diagnostic(section, *row) async for row in _copy_rows(project, loaded, group[0], mask)]
    return diagnostics


def _kind_of_copy(agent: AgentEntry) -> str:
    return "Worktree" if agent.worktree else "Sandbox"


async def _own_branch(project: Project, agent: AgentEntry) -> list[Diagnostic]:
    try:
        await Worktree(project, agent.name, Original(home_folder(project, agent), ())).require_free_branch()
    except Problem as problem:
        return [Diagnostic(f"Worktree of {agent.name}", "branch", Level.FAIL, str(problem))]
    return []


async def _backlog_rows(project: Project, request: Request, *, continues: bool) -> AsyncIterator[Row]:
    try:
        work = await prepare_set_up(project, request, from_head=continues)
    except Problem as problem:
        yield "start", Level.FAIL, str(problem)
        return
    trial = Trial(project, work.loaded, work.branch, work.owners_branch)
    yield "branch", Level.OK, f"{work.branch.name}, on top of {work.owners_branch}"
    for warning in work.warnings:
        yield "start", Level.WARN, warning
    tasks, assessments = await _tasks(project, work, is_meant="plan" in request.overrides)
    for level, detail in assessments:
        yield "tasks", level, detail
    try:
        tried = await trial.try_workspace(tasks)
    except Problem as problem:
        yield "workspace", Level.FAIL, str(problem)
        return
    setup = work.loaded.settings.backlog.setup
    after_setup = f", after `{one_line(trial.mask(setup), COMMAND_LIMIT)}`" if setup else ""
    yield "workspace", Level.OK, f"at {tried.commit.id[:7]}{after_setup}"
    for warning in tried.workplace.warnings:
        yield "workspace", Level.WARN, warning
    for check in tried.results.checks:
        if check.passed:
            outcome = "runs there" if tried.results.failing else "passes there"
            yield "verify", Level.OK, f"{_shown(check)} {outcome}"
    for failure in tried.results.warnings_at_start:
        yield "verify", Level.WARN, failure


async def _tasks(project: Project, work: PreparedWork, *, is_meant: bool) -> tuple[Backlog, list[Assessment]]:
    path = task_file_of(project.root, work.loaded)
    is_named = is_meant or path.name != AgentEntry().plan
    if not (is_named or os.path.lexists(path)):
        return Backlog(), [(Level.OFF, "No task file is named. `cw doctor --plan FILE` reads one.")]
    try:
        tried = read_tasks(project, work.loaded, is_fresh=False)
    except Problem as problem:
        return Backlog(), [(Level.FAIL, str(problem))]
    await follow_git(tried.tasks, work.branch, work.owners_branch)
    counts = counts_of(tried.tasks)
    summary = f"{counts['done']} of {counted(counts['total'], 'task')} landed, {len(tried.tasks.ready())} ready"
    warnings = [(Level.WARN, warning) for warning in tried.task_list.warnings]
    return tried.tasks, [(Level.OK, f"{path.name}: {summary}"), *warnings]


async def _copy_rows(project: Project, loaded: LoadedSettings, agent: AgentEntry, mask: Secrets) -> AsyncIterator[Row]:
    try:
        async with fresh_copy(project, agent) as copy:
            mask.include(copy.cwd)
            sandbox = sandbox_for_checks(project, loaded)
            runner = copy.check_runner(agent, dry_run_marks(project, agent.name), mask, sandbox)
            checks, warnings = await _first_results(project, agent, copy.cwd, runner)
    except Problem as problem:
        yield "workspace", Level.FAIL, str(problem)
        return
    yield "workspace", Level.OK, "a fresh working copy can be made"
    for warning in [*copy.warnings, *warnings]:
        yield "workspace", Level.WARN, warning
    for check in checks:
        yield "verify", *_assess(check)


async def _first_results(
    project: Project, agent: AgentEntry, cwd: Path, runner: CheckRunner
) -> tuple[Sequence[CheckResult], list[str]]:
    """With the warnings. Raises `Problem` for tests that pass only outside the sandbox."""
    commands = agent.evidence.verify
    if runner.sandbox is None:
        return [await runner.run(command, cwd) for command in commands], []
    from cw_tui.engine.round.sandbox_trial import SandboxTrial

    with tempfile.TemporaryDirectory(prefix="cw-checkpoints-") as store:
        checkpoints = checkpoints_for(project, agent.name, cwd, (), Path(store))
        none_earlier = EarlierRuns(None, frozenset(), frozenset(), lambda command: ())
        run = await Verifier(VerifyService(1), checkpoints, runner).verify(commands, none_earlier, fresh=True)
        trial = SandboxTrial(runner, checkpoints)
        await trial.require_same_outside(run)
        return run.checks, trial.warnings


def _assess(check: CheckResult) -> Assessment:
    if check.passed:
        return Level.OK, f"{_shown(check)} passes there"
    cause = why_it_cannot_run(check)
    if cause:
        return Level.FAIL, f"{_shown(check)} cannot run there ({cause}). Install what it needs, or correct it."
    tests = f": {listed(sorted(check.failed_tests), 10, ', ')}" if check.failed_tests else ""
    return Level.WARN, f"{_shown(check)} {check.outcome} at the start{tests}."


def _shown(check: CheckResult) -> str:
    return f"`{one_line(check.command, COMMAND_LIMIT)}`"
