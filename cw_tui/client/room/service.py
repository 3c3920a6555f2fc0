"""Installing and finding a project's services, and what a service does at each start."""

from __future__ import annotations

import math
import os
import time
from pathlib import Path
from typing import Any

from adapters.errors import UsageProblem
from adapters.services.launchd import FINAL_EXIT_CODES
from adapters.services.manager import ServiceManager, ServiceSpec
from cw_tui.client.start.run import prepare_run
from cw_tui.core.stops import Stop
from cw_tui.engine.request import Request
from cw_tui.rooms import services
from cw_tui.rooms.services import ServiceJob
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.runs import Run, latest_run

COMMANDS = {"room": ("room", "serve", "--headless"), "run": ("run", "--headless")}
TERMINATED = 130


def command_words(project: Project, kind: str, config: Path | None, flags: list[str]) -> list[str]:
    """What a service of this kind runs, without the `cw`."""
    config_flag = [f"--config={config}"] if config else []
    return [*COMMANDS[kind], *config_flag, *flags, f"--cwd={project.root}"]


def prepare_run_service(project: Project, request: Request) -> str:
    """Checks the flags and the settings now, while the owner is there. Returns the service's name."""
    if request.fresh or prepare_run(project, request).loaded.is_dry_run:
        raise UsageProblem("A service continues the run after each restart, so it takes no --fresh and no dry run.")
    return services.name_of(project, None)


def save_service(project: Project, name: str, kind: str, words: list[str]) -> ServiceSpec:
    """Stores the command, and returns the unit for a manager to install."""
    service = services.service_for(project, name, kind)
    services.save_job(project, name, ServiceJob(words))
    return service


def installed_services(project: Project, manager: ServiceManager, which: str | None) -> list[str]:
    """`which` is a kind or a unit's name. None is all of the project's."""
    prefix = services.prefix_of(project)
    names = []
    for name in manager.installed(prefix):
        kind = name.removeprefix(prefix).partition("-")[0]
        if which in (None, name, kind):
            names.append(name)
    return names


def uninstall_service(project: Project, manager: ServiceManager, name: str) -> None:
    manager.uninstall(name)
    services.forget_job(project, name)


def service_status(project: Project, manager: ServiceManager, name: str) -> dict[str, Any]:
    report = manager.report(name)
    return {
        "name": name,
        "manager": manager.title,
        "running": report.running,
        "detail": report.detail,
        "unit": str(manager.file(name)),
        "logs": manager.logs(name, services.service_log(project, name)),
    }


def seat_of_service(name: str) -> str:
    return name.rpartition("-")[2]


def request_for_start(project: Project, name: str, job: ServiceJob, request: Request) -> Request | None:
    """The first start is the owner's `cw run`. A later one continues that run, and never begins another.

    None if that run is done.
    """
    with Store(project) as store:
        run = latest_run(store)
    if job.started_at is None:
        services.save_job(project, name, job._replace(started_at=time.time()))
        return request
    if run is None or not _was_supervised_since(run, job.started_at):
        return request
    if run["stop_reason"] == Stop.DONE:
        return None
    return Request("revive", mode=None, overrides=request.overrides)


def exit_code_for_manager(exit_code: int) -> int:
    """0 for a stop, and for what a restart would not fix if the manager (launchd) cannot tell exit codes apart."""
    final_codes = map(int, os.environ.get(FINAL_EXIT_CODES, "").split())
    return 0 if exit_code in (TERMINATED, *final_codes) else exit_code


def _was_supervised_since(run: Run, moment: float) -> bool:
    ended_at = run["ended_at"] or math.inf
    return run["mode"] != "errand" and ended_at > moment
