"""What `cw doctor` checks. It starts no run, runs no verify command and calls no model."""

from __future__ import annotations

import asyncio
import os
import platform
import shutil
from collections.abc import Iterator
from dataclasses import replace

from adapters.agents.contract import Availability
from adapters.agents.programs import ask_version
from adapters.channels.desktop.drivers import desktop_availability
from adapters.errors import Problem
from adapters.notify.network import unset_variables
from adapters.notify.toast import has_desktop
from adapters.ocr.engines import configured, ocr_availability
from adapters.proxies import UnusableProxy, check_proxies
from cw_tui import __version__
from cw_tui.client import glance, projects
from cw_tui.client.availability import probe_adapters
from cw_tui.client.findings import Finding, Level, adapter_findings, of_availability
from cw_tui.client.readiness import agent_findings
from cw_tui.config.loading import Loaded
from cw_tui.config.notify import NotifySettings
from cw_tui.config.secrets import Secrets, withhold_own_secrets
from cw_tui.config.warnings import warnings
from cw_tui.engine.output.notices import addresses
from cw_tui.rooms.status import room_statuses
from cw_tui.store.project import Project, state_home


async def check_up(project: Project, loaded: Loaded, settings_fault: Problem | None = None) -> list[Finding]:
    """With `settings_fault`, `loaded` holds the defaults, and what depends on the settings is left out."""
    withhold_own_secrets(loaded)
    mask = Secrets(project.root, loaded)
    findings = await _findings(project, loaded, settings_fault, mask)
    return [replace(finding, detail=mask(finding.detail)) for finding in findings]


async def _findings(project: Project, loaded: Loaded, settings_fault: Problem | None, mask: Secrets) -> list[Finding]:
    adapters = asyncio.ensure_future(probe_adapters(project, loaded.agents))
    agents = [] if settings_fault else loaded.agents
    git, desktop, ocr, per_agent = await asyncio.gather(
        _git(),
        desktop_availability(),
        ocr_availability(loaded.settings.ocr),
        asyncio.gather(*(agent_findings(project, loaded, agent, adapters, mask) for agent in agents)),
    )
    run = _run(project)
    return [
        Finding("Machine", "cw", Level.OK, f"{__version__} on Python {platform.python_version()}"),
        git,
        _state_folder(),
        *_proxy(),
        of_availability("Machine", "desktop", desktop, Level.OFF),
        of_availability("Machine", "ocr", ocr, Level.WARN if configured(loaded.settings.ocr) else Level.OFF),
        *adapter_findings(await adapters),
        *_settings(project, loaded, settings_fault),
        run,
        *(() if settings_fault else _notifications(loaded.settings.notify)),
        *(finding for findings in per_agent for finding in findings),
        *(() if run.level is Level.FAIL else _rooms(project)),
    ]


async def _git() -> Finding:
    missing = Availability(
        False, detail="git is not on PATH. Install it: checkpoints need it, also outside a repository."
    )
    found = await ask_version(["git", "--version"], {}) if shutil.which("git") else missing
    return of_availability("Machine", "git", found, Level.FAIL)


def _state_folder() -> Finding:
    home = state_home()
    nearest = next(folder for folder in (home, *home.parents) if os.path.exists(folder))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding("Machine", "state", Level.OK, str(home))
    return Finding("Machine", "state", Level.FAIL, f"Cannot write to {nearest}. Set CW_STATE_DIR to a folder of yours.")


def _proxy() -> Iterator[Finding]:
    try:
        check_proxies()
    except UnusableProxy as fault:
        yield Finding("Machine", "proxy", Level.WARN, f"No hosted service can be reached: {fault}.")


def _settings(project: Project, loaded: Loaded, fault: Problem | None) -> Iterator[Finding]:
    if fault:
        yield Finding("Project", "settings", Level.FAIL, str(fault))
    elif os.path.isfile(loaded.origin):
        yield Finding("Project", "settings", Level.OK, loaded.origin)
    else:
        yield Finding("Project", "settings", Level.OFF, f"There are none in {project.root}. `cw init` writes them.")
    yield from (Finding("Project", "settings", Level.WARN, warning) for warning in warnings(loaded))


def _run(project: Project) -> Finding:
    entry = projects.local_entry(project)
    if entry.status is None:
        return Finding("Project", "run", Level.FAIL, entry.news)
    level = {glance.NEEDS_YOU: Level.WARN, glance.NO_RUN: Level.OFF}.get(entry.glyph, Level.OK)
    return Finding("Project", "run", level, "; ".join(filter(None, (entry.word, entry.news))))


def _notifications(settings: NotifySettings) -> Iterator[Finding]:
    ways = ["bell"] * settings.beep + ["toast"] * bool(settings.toast and has_desktop())
    for address in addresses(settings):
        if unset := unset_variables(address.url):
            yield Finding("Project", "notify", Level.WARN, f"{address.label} needs ${unset[0]}, which is not set.")
        else:
            ways.append(address.label)
    if ways:
        yield Finding("Project", "notify", Level.OK, f"{', '.join(ways)}; `cw toast --all` tries them")


def _rooms(project: Project) -> Iterator[Finding]:
    for seat in room_statuses(project):
        # A listener that the owner has not started is no fault.
        levels = {True: Level.OK, None: Level.OFF, False: Level.OFF if seat["state"] == "stopped" else Level.FAIL}
        section = f"Room {seat['name']}"
        for name, layer in seat["layers"].items():
            yield Finding(section, name, levels[layer["ok"]], layer["evidence"])
        for line in seat["summary"]:
            yield Finding(section, "", Level.FAIL if line.startswith("set aside") else Level.NOTE, line)
