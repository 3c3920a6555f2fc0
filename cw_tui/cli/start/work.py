"""`cw work`."""

from __future__ import annotations

import argparse
from typing import Any

from cw_tui.cli.flags import config_of, project_of
from cw_tui.cli.output import is_shown, say, warn
from cw_tui.cli.setting_flags import add_agent_flags, add_overrides, agent_overrides_of, set_key
from cw_tui.cli.starting import add_start_flags, show_panel, start, wants_panel
from cw_tui.client.named_files import find_plan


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

    from cw_tui.client.start.run import run_request
    from cw_tui.client.start.work import is_under_way, prepare_work

    project = project_of(args)
    request = run_request(project, config_of(args), _overrides(args), fresh=args.fresh)
    if wants_panel(args) and is_under_way(project, request):
        return show_panel(project)
    prepared = asyncio.run(prepare_work(project, request, from_head=args.from_head))
    if is_shown("info", prepared.loaded.settings.runtime.log_level):
        say("\n".join(map(str, prepared.choices)))
    for warning in prepared.warnings:
        warn(warning)
    return start(project, prepared.request, args)


def _overrides(args: argparse.Namespace) -> dict[str, Any]:
    overrides = agent_overrides_of(args)
    if args.file:
        overrides["plan"] = find_plan(args.file, args.cwd)
    for key in ("workers", "branch", "tag"):
        if getattr(args, key) is not None:
            set_key(overrides, f"backlog.{key}", getattr(args, key))
    return overrides
