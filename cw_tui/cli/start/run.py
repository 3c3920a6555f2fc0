"""`cw run`."""

from __future__ import annotations

import argparse

from cw_tui.cli.dry_run import show_dry_run, show_next_round
from cw_tui.cli.flags import project_of
from cw_tui.cli.setting_flags import add_overrides, request_of
from cw_tui.cli.starting import (
    add_start_flags,
    announce_workspace,
    report_if_done,
    show_panel,
    start,
    start_work,
    wants_panel,
    with_start_flags,
)
from cw_tui.client.look.status_words import is_supervising
from cw_tui.client.start.run import is_already_under_way, prepare_run
from cw_tui.engine.request import Request
from cw_tui.store.project import Project
from cw_tui.store.status import project_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "In a terminal this starts the engine in the background and opens the panel; closing the panel stops nothing. "
        "An unfinished run continues with its baseline and its spent budget. "
        "After a backlog, with no other plan in sight, it is `cw work` with the same file and flags."
    )
    parser.add_argument("--fresh", action="store_true", help="begin a new run, with a new baseline and budget")
    add_start_flags(parser)
    add_overrides(parser)


def main(args: argparse.Namespace) -> int:
    project = project_of(args)
    request = with_start_flags(request_of(args), args)
    if wants_panel(args) and is_already_under_way(project, request):
        return show_panel(project)

    from cw_tui.client.start.meant_backlog import continued_backlog, next_night
    from cw_tui.client.start.saved_goal import with_saved_goal

    run = prepare_run(project, with_saved_goal(project, request))
    night = next_night(project, run.request)
    if run.loaded.is_dry_run:
        is_backlog = night or continued_backlog(project, run.request)
        show = show_dry_run if is_backlog else show_next_round
        show(run, args)
        return 0
    if night:
        return _start_night(project, night, args)
    if report_if_done(project, run.request):
        return 0
    if continued_backlog(project, run.request) and not is_supervising(project_status(project)):
        announce_workspace(run.loaded)
    return start(project, run.request, args, may_attach=True)


def _start_night(project: Project, request: Request, args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.start.work import prepare_work

    return start_work(project, asyncio.run(prepare_work(project, request, from_head=False)), args)
