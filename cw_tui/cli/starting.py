"""The three ways in which a command starts a run: with the panel, in the foreground, or detached."""

from __future__ import annotations

import argparse
from dataclasses import replace

from cw_tui.cli.common import config_of, confirm, in_terminal, overrides_of, project_of, say, warn
from cw_tui.engine.run.request import AlreadyRunning, Request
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


def request_of(args: argparse.Namespace) -> Request:
    config, default = config_of(args), project_of(args).settings_file()
    if default and config == default.resolve():  # the same job, however it is named
        config = None
    fresh = getattr(args, "fresh", False)
    return Request(
        fresh=fresh, drops_questions=fresh, config=str(config) if config else None, overrides=overrides_of(args)
    )


def is_done_already(project: Project, request: Request) -> bool:
    """Says so if it is."""
    from cw_tui.client.finished import finished_run

    if request.drops_questions or (run := finished_run(project, request)) is None:
        return False
    say(
        f"Run {run} ended done, and nothing has changed since: its verify commands still pass. "
        "`cw report` prints its report, and --fresh begins a new run."
    )
    return True


def start(project: Project, request: Request, args: argparse.Namespace, *, may_attach: bool = False) -> int:
    request = replace(request, exit_on_pause=args.exit_on_pause)
    if args.headless or not (args.detach or in_terminal()):
        from cw_tui.cli.foreground import run_in_foreground

        return run_in_foreground(project, request)
    from cw_tui.client.launch import start_engine

    try:
        warnings = start_engine(project, request)
    except AlreadyRunning:
        if args.detach or not may_attach or request.fresh:
            raise
        asks_for_more = bool(request.overrides or request.config or request.exit_on_pause)
        warnings = ["The engine was already running, with the settings and flags that it started with."] * asks_for_more
    if args.detach:
        for warning in warnings:
            warn(warning)
        confirm(f"The engine is running in {project.root}. `cw status --watch` shows it, and `cw stop` ends it.")
        return 0
    return watch(project, warnings)


def watch(project: Project, warnings: list[str]) -> int:
    """Opens the panel. The exit code is the run's if it has ended by the time the panel closes."""
    from cw_tui.tui.app import open_panel

    open_panel(project, warnings)
    status = project_status(project)
    if status["stop_reason"]:
        say(f"The run has ended: {status['stop_reason']}. `cw report` prints its report.")
    elif status["engine"]["alive"]:
        say("The engine goes on. `cw status --watch` returns to it, and `cw stop` ends it.")
    return status["exit_code"] or 0
