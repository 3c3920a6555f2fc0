"""`cw run`."""

from __future__ import annotations

import argparse

from cw_tui.cli.common import add_overrides, in_terminal, project_of
from cw_tui.cli.starting import add_start_flags, is_done_already, request_of, start, watch
from cw_tui.client.glance import is_supervising
from cw_tui.store.status import project_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "In a terminal this starts the engine in the background and opens the panel; closing the panel stops nothing. "
        "An unfinished run goes on with its baseline and its spent budget."
    )
    parser.add_argument("--fresh", action="store_true", help="begin a new run, with a new baseline and budget")
    add_start_flags(parser)
    add_overrides(parser)


def main(args: argparse.Namespace) -> int:
    project, request = project_of(args), request_of(args)
    wants_panel = in_terminal() and not (args.headless or args.detach or args.fresh or args.dry_run)
    is_plain = not (request.overrides or request.config or args.exit_on_pause)
    if wants_panel and is_plain and is_supervising(project_status(project)):
        return watch(project, [])
    from cw_tui.cli.rehearsing import show
    from cw_tui.client.goal import with_saved_goal
    from cw_tui.engine.run.opening import settings_of_request

    request = with_saved_goal(project, request)
    if (loaded := settings_of_request(project, request)).is_dry_run:
        return show(project, loaded, args)
    if is_done_already(project, request):
        return 0
    return start(project, request, args, may_attach=True)
