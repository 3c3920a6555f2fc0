"""The three ways in which a command starts a run: with the panel, in the foreground, or detached."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace

from cw_tui.cli.output import confirm, in_terminal, say, warn
from cw_tui.client.start.run import repeated_run, start_in_background
from cw_tui.engine.request import Request
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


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


def start(project: Project, request: Request, args: argparse.Namespace, *, may_attach: bool = False) -> int:
    """With `may_attach`, the panel opens on an engine that is already running."""
    request = with_start_flags(request, args)
    if args.detach:
        for warning in start_in_background(project, request):
            warn(warning)
        confirm(f"The engine is running in {project.root}. `cw status --watch` shows it, and `cw stop` ends it.")
        return 0
    if wants_panel(args):
        warnings = start_in_background(project, request, may_attach=may_attach)
        return show_panel(project, warnings)
    return run_in_foreground(project, request)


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
    elif status["engine"]["alive"]:
        say("The engine keeps running. `cw status --watch` returns to it, and `cw stop` ends it.")
    return status["exit_code"] or 0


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
