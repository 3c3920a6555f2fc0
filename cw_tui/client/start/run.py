"""Whether a request starts an engine, attaches to a running one, or has nothing left to do.

The engine's modules are imported late: attaching, and a hook's call, need none of them.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cw_tui.client.launch import start_engine
from cw_tui.client.look.status_words import is_supervising
from cw_tui.engine.request import AlreadyRunning, Request
from cw_tui.store.project import Project
from cw_tui.store.status import project_status

if TYPE_CHECKING:
    from cw_tui.config.loading import LoadedSettings

KEEPS_ITS_SETTINGS = "The engine was already running, with the settings and flags that it started with."


@dataclass(frozen=True)
class PreparedRun:
    project: Project
    request: Request
    loaded: LoadedSettings
    """The settings that an engine would use, which may be an unfinished run's own."""


def run_request(project: Project, config: Path | None, overrides: dict[str, Any], *, fresh: bool = False) -> Request:
    default = project.settings_file()
    if default and config == default.resolve():  # the same job, whether or not its settings file is named
        config = None
    return Request(fresh=fresh, drops_questions=fresh, config=str(config) if config else None, overrides=overrides)


def prepare_run(project: Project, request: Request) -> PreparedRun:
    from cw_tui.engine.run.choosing_run import settings_of_request

    return PreparedRun(project, request, settings_of_request(project, request))


def is_already_under_way(project: Project, request: Request) -> bool:
    """True if a running engine already does all that the request asks for."""
    if request.fresh or _has_own_settings(request):
        return False
    return is_supervising(project_status(project))


def repeated_run(project: Project, request: Request) -> int | None:
    """The number of the run that ended done, if the request would only repeat it."""
    from cw_tui.client.start.finished import finished_run

    if request.drops_questions:  # --fresh
        return None
    return finished_run(project, request)


def start_in_background(project: Project, request: Request, *, may_attach: bool = False) -> list[str]:
    """Returns the warnings. With `may_attach`, an engine that is already running is no error."""
    try:
        return start_engine(project, request)
    except AlreadyRunning:
        if request.fresh or not may_attach:
            raise
    if _has_own_settings(request):
        return [KEEPS_ITS_SETTINGS]
    return []


def _has_own_settings(request: Request) -> bool:
    return bool(request.overrides or request.config or request.exit_on_pause)
