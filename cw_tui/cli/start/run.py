"""`cw run`."""

from __future__ import annotations

import argparse

from cw_tui.cli.dry_run import show_dry_run
from cw_tui.cli.flags import project_of
from cw_tui.cli.setting_flags import add_overrides, request_of
from cw_tui.cli.starting import add_start_flags, report_if_done, show_panel, start, wants_panel, with_start_flags
from cw_tui.client.start.run import is_already_under_way, prepare_run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "In a terminal this starts the engine in the background and opens the panel; closing the panel stops nothing. "
        "An unfinished run continues with its baseline and its spent budget."
    )
    parser.add_argument("--fresh", action="store_true", help="begin a new run, with a new baseline and budget")
    add_start_flags(parser)
    add_overrides(parser)


def main(args: argparse.Namespace) -> int:
    project = project_of(args)
    request = with_start_flags(request_of(args), args)
    if wants_panel(args) and is_already_under_way(project, request):
        return show_panel(project)

    from cw_tui.client.start.saved_goal import with_saved_goal

    run = prepare_run(project, with_saved_goal(project, request))
    if run.loaded.is_dry_run:
        show_dry_run(run, args)
        return 0
    if report_if_done(project, run.request):
        return 0
    return start(project, run.request, args, may_attach=True)
