"""The three ways in which a command starts a run: with the panel, in the foreground, or detached."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from cw_tui.cli.output import confirm, in_terminal, is_shown, say, warn
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.start.run import repeated_run, start_in_background
from cw_tui.engine.request import Request
from cw_tui.store.database import Store
from cw_tui.store.project import Project
from cw_tui.store.status import project_status

if TYPE_CHECKING:
    from cw_tui.client.start.work import PreparedWork
    from cw_tui.config.loading import LoadedSettings


def add_start_flags(parser: argparse.ArgumentParser) -> None:
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--headless",
        action="store_true",
        help="no panel: print a line for each event and exit with the run's code (the default without a terminal)",
    )
    how.add_argument("--detach", action="store_true", help="start the engine in the background and return")
    parser.add_argument("--exit-on-pause", action="store_true", help="end the run with code 16 when it is paused")


def wants_panel(args: argparse.Namespace) -> bool:
    return in_terminal() and not (args.headless or args.detach)


def with_start_flags(request: Request, args: argparse.Namespace) -> Request:
    return replace(request, exit_on_pause=args.exit_on_pause)


def start(
    project: Project,
    request: Request,
    args: argparse.Namespace,
    *,
    may_attach: bool = False,
    notices: Sequence[str] = (),
) -> int:
    """With `may_attach`, the panel opens on an engine that is already running. It shows the `notices`."""
    request = with_start_flags(request, args)
    if args.detach:
        for warning in _until_started(project, request, may_attach=False):
            warn(warning)
        confirm(f"The engine is running in {project.root}. `cw status --watch` shows it, and `cw stop` ends it.")
        return 0
    if wants_panel(args):
        warnings = _until_started(project, request, may_attach=may_attach)
        return show_panel(project, [*notices, *warnings])
    return run_in_foreground(project, request)


def start_work(project: Project, work: PreparedWork, args: argparse.Namespace) -> int:
    if not is_supervising(project_status(project)):  # or the start is refused
        show_banner(work)
        announce_workspace(work.loaded)
    return start(project, work.request, args, notices=[*work.warnings, *work.notes])


def show_banner(work: PreparedWork) -> None:
    if is_shown("info", work.loaded.settings.runtime.log_level):
        say("\n".join(map(str, work.choices)))
    for warning in work.warnings:
        warn(warning)


def announce_workspace(loaded: LoadedSettings) -> None:
    if is_shown("info", loaded.settings.runtime.log_level):
        say("Making a workspace and verifying it. In a large project that takes minutes.")


def _until_started(project: Project, request: Request, *, may_attach: bool) -> list[str]:
    try:
        return start_in_background(project, request, may_attach=may_attach)
    except KeyboardInterrupt:
        say("\nThe engine goes on starting. `cw status --watch` shows it, and `cw stop` ends it.")
        raise


def run_in_foreground(project: Project, request: Request) -> int:
    from cw_tui.cli.foreground import run_and_print_events  # it imports the whole engine

    return run_and_print_events(project, request)


def show_panel(project: Project, warnings: Sequence[str] = ()) -> int:
    """The exit code is the run's if it has ended by the time the panel closes."""
    from cw_tui.tui.app import open_panel

    open_panel(project, list(warnings))
    status = project_status(project)
    if status["stop_reason"]:
        say(f"The run has ended: {status['stop_reason']}. `cw report` prints its report.")
        if status["mode"] == "backlog":
            _say_outcome(project, status["run"] or 0)
    elif status["engine"]["alive"]:
        say("The engine keeps running. `cw status --watch` returns to it, and `cw stop` ends it.")
    return status["exit_code"] or 0


def _say_outcome(project: Project, run: int) -> None:
    from cw_tui.store.tasks import load_record

    with Store(project) as store:
        record = load_record(store, run)
    say(f"{record.outcome} {record.advice}".strip())


def report_if_done(project: Project, request: Request) -> bool:
    """True if the request only repeats a run that ended done."""
    run = repeated_run(project, request)
    if run is None:
        return False
    say(
        f"Run {run} ended done, and nothing has changed since: its verify commands still pass. "
        "`cw report` prints its report, and --fresh begins a new run."
    )
    return True
