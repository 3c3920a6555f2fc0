"""`cw work`."""

from __future__ import annotations

import argparse
from typing import Any

from cw_tui.cli.dry_run import show_trial
from cw_tui.cli.flags import config_of, project_of
from cw_tui.cli.setting_flags import add_agent_flags, add_overrides, agent_overrides_of, set_key
from cw_tui.cli.starting import add_start_flags, show_panel, start_work, wants_panel
from cw_tui.client.named_files import find_plan
from cw_tui.client.start.run import KEEPS_ITS_SETTINGS, run_request


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Each task gets a fresh conversation in a workspace of its own, and your checkout stays as it is. "
        "In the morning, `cw inbox` shows what needs you and `cw merge` takes the rest."
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="the task list (default: the setting `plan`)")
    parser.add_argument("-j", "--workers", type=int, metavar="N", help="how many tasks at once (default: 1)")
    parser.add_argument("--branch", metavar="NAME", help="where the tasks land (default: cw/ and the file's name)")
    parser.add_argument("--tag", metavar="NAME", help="which list of a tagged Taskmaster file (default: master)")
    parser.add_argument("--from-head", action="store_true", help="start although a test or a check is uncommitted")
    add_agent_flags(parser)
    parser.add_argument("--fresh", action="store_true", help="begin a new run and budget; what has landed stays")
    add_start_flags(parser)
    add_overrides(parser)


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.start.work import is_under_way, prepare_work, with_usual_file

    project = project_of(args)
    request = run_request(project, config_of(args), _overrides(args), fresh=args.fresh)
    if wants_panel(args) and not args.dry_run and is_under_way(project, request):
        has_flags = request.overrides.keys() - {"plan"} or request.config or args.exit_on_pause
        return show_panel(project, [KEEPS_ITS_SETTINGS] if has_flags else [])
    work = asyncio.run(prepare_work(project, with_usual_file(project, request), from_head=args.from_head))
    if work.loaded.is_dry_run:
        show_trial(project, work, args)
        return 0
    return start_work(project, work, args)


def _overrides(args: argparse.Namespace) -> dict[str, Any]:
    overrides = agent_overrides_of(args)
    if args.file:
        overrides["plan"] = find_plan(args.file, args.cwd)
    for key in ("workers", "branch", "tag"):
        if getattr(args, key) is not None:
            set_key(overrides, f"backlog.{key}", getattr(args, key))
    return overrides
