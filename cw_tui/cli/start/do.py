"""`cw "<goal>"` and `cw do "<goal>"`."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from adapters.errors import UsageProblem
from cw_tui.cli.flags import config_of, ignore_flags, project_of
from cw_tui.cli.output import is_shown, say, warn
from cw_tui.cli.setting_flags import add_agent_flags, add_overrides, agent_overrides_of, set_key
from cw_tui.cli.starting import add_start_flags, report_if_done, start
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.client.start.goal import PreparedGoal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "cw chooses the agent, finds the verify commands, writes .cyber/PLAN.md and .cyber/auto.config.json, prints "
        "each choice with its reason, and runs. What cw.toml sets is kept; your own plan is never touched."
    )
    parser.add_argument("goal", nargs="+", help="what should be done, in a sentence")
    parser.add_argument("--plan-only", action="store_true", help="write the plan and the settings, and start nothing")
    add_agent_flags(parser)
    parser.add_argument("--no-join", action="store_true", help="leave a conversation that is open elsewhere alone")
    parser.add_argument("--fresh", action="store_true", help="begin anew even if a run of this goal is unfinished")
    add_start_flags(parser)
    flags = add_overrides(parser)
    flags["--plan"].help = argparse.SUPPRESS
    flags["--dry-run"].help = "the same as --plan-only"


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.start.goal import prepare_goal

    if args.plan:
        raise UsageProblem(f"A goal gets a plan of its own. To run yours: cw run --plan {shlex.quote(args.plan)}")
    project = project_of(args)
    goal = " ".join(args.goal)
    prepared = asyncio.run(prepare_goal(project, goal, _overrides(args), config=config_of(args), fresh=args.fresh))
    if prepared.loaded.is_dry_run:
        ignore_flags(args, ("--detach", "--exit-on-pause"), "nothing is started")
        _save_and_show(project, prepared)
        return 0
    request = replace(prepared.request, drops_questions=args.fresh)
    if report_if_done(project, request):
        return 0
    if is_shown("info", prepared.loaded.settings.runtime.log_level):
        _show_choices(prepared)
    return start(project, request, args)


def _overrides(args: argparse.Namespace) -> dict[str, Any]:
    overrides = agent_overrides_of(args)
    if args.no_join:
        set_key(overrides, "agent.join", False)
    if args.plan_only:
        set_key(overrides, "runtime.dry_run", True)
    return overrides


def _save_and_show(project: Project, prepared: PreparedGoal) -> None:
    from cw_tui.client.start.goal import masked_plan, save_goal
    from cw_tui.client.start.saved_goal import SETTINGS_FILE
    from cw_tui.config.warnings import warnings

    for warning in [*warnings(prepared.loaded), *save_goal(project, prepared)]:
        warn(warning)
    _show_choices(prepared)
    say(f"\n{masked_plan(project, prepared)}")
    say(f"Nothing was started. To start: cw run --config {SETTINGS_FILE}")


def _show_choices(prepared: PreparedGoal) -> None:
    say("\n".join(map(str, prepared.choices)))
