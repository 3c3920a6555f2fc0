"""What `cw doctor` checks. It starts no run, and only `--live` calls a model. Commands run only in a workspace."""

from __future__ import annotations

import asyncio
import os
import platform
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from adapters.agents.contract import Availability
from adapters.agents.programs import ask_version
from adapters.channels.desktop.drivers import desktop_availability
from adapters.errors import Problem
from adapters.notify.network import unset_variables
from adapters.notify.toast import has_desktop
from adapters.ocr.engines import configured, ocr_availability
from adapters.proxies import UnusableProxy, check_proxies
from cw_tui import __version__
from cw_tui.client.look import projects, status_words
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.setup.agent_checks import AgentChecks, Probes
from cw_tui.client.setup.availability import probe_adapters
from cw_tui.client.setup.diagnostics import Diagnostic, Level, adapter_diagnostics, assess_availability
from cw_tui.client.setup.live.cost import LiveCost
from cw_tui.client.setup.sandbox_checks import assess_sandbox
from cw_tui.client.start.meant_backlog import backlog_to_try, continued_run
from cw_tui.client.start.saved_goal import with_saved_goal
from cw_tui.config.loading import LoadedSettings, from_raw, load_settings
from cw_tui.config.notify import NotifySettings
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.config.warnings import warnings
from cw_tui.engine.output.notices import addresses
from cw_tui.engine.own_files import own_paths
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.engine.run.trial_start import trial_start
from cw_tui.rooms.status import room_statuses
from cw_tui.store.project import Project, state_home
from cw_tui.store.status import project_status

NO_GIT = "git is not on PATH. Install it: checkpoints need it, also outside a repository."
_RUN_LEVELS = {status_words.NEEDS_YOU: Level.WARN, status_words.NO_RUN: Level.OFF}


@dataclass(frozen=True)
class Diagnosis:
    diagnostics: list[Diagnostic]
    settings_error: Problem | None
    cost: LiveCost | None = None
    """Of `--live`."""

    def count(self, level: Level) -> int:
        return [diagnostic.level for diagnostic in self.diagnostics].count(level)

    @property
    def exit_code(self) -> int:
        if self.settings_error:
            return self.settings_error.exit_code
        return 1 if self.count(Level.FAIL) else 0


@dataclass(frozen=True)
class _NextRun:
    request: Request
    loaded: LoadedSettings
    continues: bool = False

    @property
    def is_backlog(self) -> bool:
        return self.request.mode == "backlog"

    @property
    def tried_in_a_copy(self) -> list[AgentEntry]:
        """Those of a new plan run whose verify commands will not run as they do for the owner."""
        if self.is_backlog or self.continues:
            return []
        is_confined = self.loaded.settings.sandbox.checks
        return [agent for agent in self.loaded.agents if agent.worktree or (is_confined and agent.evidence.verify)]

    @property
    def agents_to_check(self) -> list[AgentEntry]:
        """Of a backlog's workers that differ only in their names, the first."""
        if not self.is_backlog:
            return list(self.loaded.agents)
        distinct: dict[str, AgentEntry] = {}
        for agent in self.loaded.agents:
            distinct.setdefault(agent.model_dump_json(exclude={"name"}), agent)
        return list(distinct.values())

    def rows_from_workspace(self, agent: AgentEntry) -> Collection[str]:
        if self.is_backlog:
            return ("plan", "verify")
        return ("verify",) if agent in self.tried_in_a_copy and agent.evidence.verify else ()


def diagnose(
    project: Project, read_request: Callable[[], Request], announce: Callable[[str], None], *, is_live: bool = False
) -> Diagnosis:
    """`read_request` may raise too, as for a --config that does not exist. That is one more error in the settings.

    `announce` is told before each slow step.
    """
    settings_error = None
    try:
        run = _next_run(project, read_request())
    except Problem as problem:
        run = _NextRun(Request(), from_raw({}, "the defaults"))
        settings_error = problem
    withhold_own_secrets(run.loaded)
    mask = Secrets(project.root, run.loaded)
    diagnostics = asyncio.run(_check_everything(project, run, settings_error))
    can_start = not settings_error and not any(map(_stops_every_start, diagnostics))
    if can_start and (run.is_backlog or run.tried_in_a_copy):
        announce("Making a workspace and verifying it. In a large project that takes minutes.")
        diagnostics += asyncio.run(_try_workspaces(project, run, mask))
    cost = None
    if is_live and can_start:
        from cw_tui.client.setup.live.checks import live_diagnostics

        live, cost = live_diagnostics(project, run.request, run.loaded, announce)
        diagnostics += live
    elif is_live:
        diagnostics.append(Diagnostic("Live", "turns", Level.OFF, "Nothing was tried. Fix the errors above first."))
    masked = [replace(diagnostic, detail=mask(diagnostic.detail)) for diagnostic in diagnostics]
    return Diagnosis(masked, settings_error, cost)


def _next_run(project: Project, request: Request) -> _NextRun:
    try:
        continues = continued_run(project, request) is not None
        if request.mode != "backlog":
            request = with_saved_goal(project, request)
            request = backlog_to_try(project, request) or request
        run = _NextRun(request, settings_of_request(project, request), continues and not request.fresh)
    except (Problem, sqlite3.Error):
        if _run(project).level is not Level.FAIL:  # a damaged store has a diagnostic of its own
            raise
        run = _NextRun(request, load_settings(project, request.config_file, request.overrides))
    own_paths(project, run.loaded)  # raises if a setting names a file that cw must not overwrite
    return run


def _stops_every_start(diagnostic: Diagnostic) -> bool:
    is_basic = diagnostic.section == "Machine" or diagnostic.name in ("run", "sandbox", "start")
    return is_basic and diagnostic.level is Level.FAIL


async def _try_workspaces(project: Project, run: _NextRun, mask: Secrets) -> list[Diagnostic]:
    from cw_tui.client.setup import workspace_checks  # it imports the backlog's modules

    if run.is_backlog:
        return await workspace_checks.backlog_diagnostics(project, run.request, continues=run.continues)
    return await workspace_checks.copy_diagnostics(project, run.loaded, run.tried_in_a_copy, mask)


async def _check_everything(project: Project, run: _NextRun, settings_error: Problem | None) -> list[Diagnostic]:
    """With `settings_error`, `run` has the defaults, and what depends on the settings is left out."""
    loaded = run.loaded
    adapters = asyncio.ensure_future(probe_adapters(project, loaded.agents))
    machine = asyncio.ensure_future(_machine(loaded))
    last_run = _run(project)
    is_store_readable = last_run.level is not Level.FAIL
    of_project = [*_settings(project, loaded, settings_error), last_run]
    if not settings_error:
        of_project += _notifications(loaded.settings.notify)
        sandbox = assess_sandbox(loaded.settings.sandbox, project.root, is_backlog=run.is_backlog)
        of_project += [Diagnostic("Project", "sandbox", *assessment) for assessment in sandbox]
    if is_store_readable and not settings_error:
        said = {diagnostic.detail for diagnostic in of_project}
        of_project += [row for row in await _start(project, run, adapters) if row.detail not in said]
    if is_store_readable:
        of_project += _rooms(project)
    return [*await machine, *adapter_diagnostics(await adapters), *of_project]


async def _start(project: Project, run: _NextRun, adapters: Probes) -> list[Diagnostic]:
    try:
        async with trial_start(project, run.request) as start:
            checks = AgentChecks(start, adapters, is_running=is_supervising(project_status(project)))
            agents = run.agents_to_check
            rows = await asyncio.gather(
                *(checks.diagnostics(each, left_out=run.rows_from_workspace(each)) for each in agents)
            )
            return [replace(row, detail=start.secrets(row.detail)) for row in chain.from_iterable(rows)]
    except Problem as problem:
        return [Diagnostic("Project", "start", Level.FAIL, str(problem))]


async def _machine(loaded: LoadedSettings) -> list[Diagnostic]:
    ocr_settings = loaded.settings.ocr
    git, desktop, ocr = await asyncio.gather(_git(), desktop_availability(), ocr_availability(ocr_settings))
    without_ocr = Level.WARN if configured(ocr_settings) else Level.OFF
    return [
        Diagnostic("Machine", "cw", Level.OK, f"{__version__} on Python {platform.python_version()}"),
        Diagnostic("Machine", "git", *assess_availability(git, if_unusable=Level.FAIL)),
        _state_folder(),
        *_proxy(),
        Diagnostic("Machine", "desktop", *assess_availability(desktop, if_unusable=Level.OFF)),
        Diagnostic("Machine", "ocr", *assess_availability(ocr, if_unusable=without_ocr)),
    ]


async def _git() -> Availability:
    if not shutil.which("git"):
        return Availability(False, detail=NO_GIT)
    return await ask_version(["git", "--version"], {})


def _state_folder() -> Diagnostic:
    home = state_home()
    nearest = next(folder for folder in (home, *home.parents) if os.path.exists(folder))
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
    if is_writable:
        return Diagnostic("Machine", "state", Level.OK, str(home))
    detail = f"Cannot write to {nearest}. Set CW_STATE_DIR to a folder of yours."
    return Diagnostic("Machine", "state", Level.FAIL, detail)


def _proxy() -> Iterator[Diagnostic]:
    try:
        check_proxies()
    except UnusableProxy as error:
        yield Diagnostic("Machine", "proxy", Level.WARN, f"No hosted service can be reached: {error}.")


def _settings(project: Project, loaded: LoadedSettings, error: Problem | None) -> Iterator[Diagnostic]:
    if error:
        yield Diagnostic("Project", "settings", Level.FAIL, str(error))
    elif os.path.isfile(loaded.origin):
        yield Diagnostic("Project", "settings", Level.OK, loaded.origin)
    else:
        yield Diagnostic("Project", "settings", Level.OFF, f"There are none in {project.root}. `cw init` writes them.")
    for warning in warnings(loaded):
        yield Diagnostic("Project", "settings", Level.WARN, warning)


def _run(project: Project) -> Diagnostic:
    entry = projects.local_entry(project)
    if entry.status is None:
        return Diagnostic("Project", "run", Level.FAIL, entry.headline)
    detail = f"{entry.word}; {entry.headline}" if entry.headline else entry.word
    return Diagnostic("Project", "run", _RUN_LEVELS.get(entry.glyph, Level.OK), detail)


def _notifications(settings: NotifySettings) -> Iterator[Diagnostic]:
    ways = []
    if settings.beep:
        ways.append("bell")
    if settings.toast and has_desktop():
        ways.append("toast")
    for address in addresses(settings):
        unset = unset_variables(address.url)
        if unset:
            yield Diagnostic("Project", "notify", Level.WARN, f"{address.label} needs ${unset[0]}, which is not set.")
        else:
            ways.append(address.label)
    if settings.replies:
        ways.append("notify.replies")
    if ways:
        yield Diagnostic("Project", "notify", Level.OK, f"{', '.join(ways)}; `cw toast --all` tries them")


def _rooms(project: Project) -> Iterator[Diagnostic]:
    for seat in room_statuses(project):
        # A listener that the owner has not started is no error.
        if_down = Level.OFF if seat["state"] == "stopped" else Level.FAIL
        levels = {True: Level.OK, None: Level.OFF, False: if_down}
        section = f"Room {seat['name']}"
        for name, layer in seat["layers"].items():
            yield Diagnostic(section, name, levels[layer["ok"]], layer["evidence"])
        for line in seat["summary"]:
            level = Level.FAIL if line.startswith("set aside") else Level.NOTE
            yield Diagnostic(section, "", level, line)
