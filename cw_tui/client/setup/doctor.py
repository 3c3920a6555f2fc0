"""What `cw doctor` checks. It starts no run and calls no model. Verify commands run only in a workspace."""

from __future__ import annotations

import asyncio
import os
import platform
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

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
from cw_tui.client.setup.agent_checks import agent_diagnostics
from cw_tui.client.setup.availability import probe_adapters
from cw_tui.client.setup.diagnostics import Diagnostic, Level, adapter_diagnostics, assess_availability
from cw_tui.client.start.meant_backlog import backlog_to_try, continued_run
from cw_tui.config.loading import LoadedSettings, from_raw, load_settings
from cw_tui.config.notify import NotifySettings
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.settings import AgentEntry
from cw_tui.config.warnings import warnings
from cw_tui.engine.output.notices import addresses
from cw_tui.engine.request import Request
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.rooms.status import room_statuses
from cw_tui.store.project import Project, state_home

NO_GIT = "git is not on PATH. Install it: checkpoints need it, also outside a repository."
_RUN_LEVELS = {status_words.NEEDS_YOU: Level.WARN, status_words.NO_RUN: Level.OFF}


@dataclass(frozen=True)
class Diagnosis:
    diagnostics: list[Diagnostic]
    settings_error: Problem | None

    def count(self, level: Level) -> int:
        return [diagnostic.level for diagnostic in self.diagnostics].count(level)

    @property
    def exit_code(self) -> int:
        if self.settings_error:
            return self.settings_error.exit_code
        return 1 if self.count(Level.FAIL) else 0


@dataclass(frozen=True)
class _Trials:
    """The working copies that the next run would make."""

    backlog: Request | None = None
    continues: bool = False
    in_worktrees: Sequence[AgentEntry] = ()

    def rows_for(self, agent: AgentEntry) -> Collection[str]:
        if self.backlog:
            return ("plan", "verify")
        return ("verify",) if agent in self.in_worktrees and agent.evidence.verify else ()


def diagnose(project: Project, read_request: Callable[[], Request], before_trial: Callable[[], None]) -> Diagnosis:
    """`read_request` may raise too, as for a --config that does not exist. That is one more error in the settings."""
    settings_error = None
    try:
        loaded, trials = _next_run(project, read_request())
    except Problem as problem:
        loaded = from_raw({}, "the defaults")
        trials = _Trials()
        settings_error = problem
    withhold_own_secrets(loaded)
    mask = Secrets(project.root, loaded)
    diagnostics = asyncio.run(_check_everything(project, loaded, settings_error, trials, mask))
    is_machine_sound = not any(each.section == "Machine" and each.level is Level.FAIL for each in diagnostics)
    if is_machine_sound and (trials.backlog or trials.in_worktrees):
        before_trial()
        diagnostics += asyncio.run(_try_workspaces(project, trials, mask))
    masked = [replace(diagnostic, detail=mask(diagnostic.detail)) for diagnostic in diagnostics]
    return Diagnosis(masked, settings_error)


def _next_run(project: Project, request: Request) -> tuple[LoadedSettings, _Trials]:
    try:
        backlog = backlog_to_try(project, request)
        continues = continued_run(project, request) is not None
        loaded = settings_of_request(project, backlog or request)
    except (Problem, sqlite3.Error):  # a damaged store has a diagnostic of its own
        return load_settings(project, request.config_file, request.overrides), _Trials()
    if backlog or continues:
        return loaded, _Trials(backlog, continues)
    return loaded, _Trials(in_worktrees=[agent for agent in loaded.agents if agent.worktree])


async def _try_workspaces(project: Project, trials: _Trials, mask: Secrets) -> list[Diagnostic]:
    from cw_tui.client.setup import workspace_checks  # it imports most of the engine

    if trials.backlog:
        return await workspace_checks.backlog_diagnostics(project, trials.backlog, continues=trials.continues)
    return await workspace_checks.worktree_diagnostics(project, trials.in_worktrees, mask)


def _agents_to_check(loaded: LoadedSettings, trials: _Trials) -> list[AgentEntry]:
    """Of a backlog's workers that differ only in their names, the first."""
    if not trials.backlog:
        return list(loaded.agents)
    distinct: dict[str, AgentEntry] = {}
    for agent in loaded.agents:
        distinct.setdefault(agent.model_dump_json(exclude={"name"}), agent)
    return list(distinct.values())


async def _check_everything(
    project: Project, loaded: LoadedSettings, settings_error: Problem | None, trials: _Trials, mask: Secrets
) -> list[Diagnostic]:
    """With `settings_error`, `loaded` holds the defaults, and what depends on the settings is left out."""
    adapters = asyncio.ensure_future(probe_adapters(project, loaded.agents))
    agents = [] if settings_error else _agents_to_check(loaded, trials)
    agent_checks = [
        agent_diagnostics(project, loaded, agent, adapters, mask, left_out=trials.rows_for(agent)) for agent in agents
    ]
    diagnostics, per_agent = await asyncio.gather(_machine(loaded), asyncio.gather(*agent_checks))
    diagnostics += adapter_diagnostics(await adapters)
    diagnostics += _settings(project, loaded, settings_error)
    run = _run(project)
    diagnostics.append(run)
    if not settings_error:
        diagnostics += _notifications(loaded.settings.notify)
    for of_agent in per_agent:
        diagnostics += of_agent
    is_store_readable = run.level is not Level.FAIL
    if is_store_readable:
        diagnostics += _rooms(project)
    return diagnostics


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
