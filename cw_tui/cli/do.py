"""`cw "<goal>"` and `cw do "<goal>"`."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import replace
from typing import Any

from adapters.errors import UsageProblem
from cw_tui.cli.common import add_overrides, config_of, ignore_flags, overrides_of, project_of, say, warn
from cw_tui.cli.starting import add_start_flags, is_done_already, start


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "cw chooses the agent, finds the verify commands, writes .cyber/PLAN.md and .cyber/auto.config.json, prints "
        "each choice with its reason, and runs. What cw.toml sets is kept; your own plan is never touched."
    )
    parser.add_argument("goal", nargs="+", help="what should be done, in a sentence")
    parser.add_argument("--plan-only", action="store_true", help="write the plan and the settings, and start nothing")
    parser.add_argument(
        "--verify", metavar='"A;B"', action="append", help="the commands that must exit 0 (default: found in the files)"
    )
    parser.add_argument("--cmd", metavar='"PROGRAM {text}"', help="use this program as the agent")
    parser.add_argument("--no-join", action="store_true", help="leave a conversation that is open elsewhere alone")
    parser.add_argument("--fresh", action="store_true", help="begin anew even if a run of this goal is unfinished")
    add_start_flags(parser)
    add_overrides(parser)
    parser._option_string_actions["--plan"].help = argparse.SUPPRESS
    parser._option_string_actions["--dry-run"].help = "the same as --plan-only"


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.goal import SETTINGS_FILE, prepare_goal, save_goal
    from cw_tui.config.loading import merged
    from cw_tui.config.secrets import Secrets
    from cw_tui.config.warnings import warnings

    if args.plan:
        raise UsageProblem(f"A goal gets a plan of its own. To run yours: cw run --plan {shlex.quote(args.plan)}")
    project, overrides = project_of(args), merged(overrides_of(args), _own_overrides(args))
    goal = " ".join(args.goal)
    prepared = asyncio.run(prepare_goal(project, goal, overrides, config=config_of(args), fresh=args.fresh))
    loaded, choices = prepared.loaded, "\n".join(map(str, prepared.choices))
    if not loaded.is_dry_run:
        request = replace(prepared.request, drops_questions=args.fresh)
        if is_done_already(project, request):
            return 0
        if loaded.settings.runtime.log_level in ("debug", "info"):
            say(choices)
        return start(project, request, args)
    ignore_flags(args, ("--detach", "--exit-on-pause"), "nothing is started")
    for warning in [*warnings(loaded), *save_goal(project, prepared)]:
        warn(warning)
    plan = Secrets(project.root, loaded)(prepared.plan_text)
    say(f"{choices}\n\n{plan}\nNothing was started. To start: cw run --config {SETTINGS_FILE}")
    return 0


def _own_overrides(args: argparse.Namespace) -> dict[str, Any]:
    agent: dict[str, Any] = {"join": False} if args.no_join else {}
    if args.cmd is not None:
        if not args.cmd.strip():
            raise UsageProblem('--cmd is empty. Name the agent\'s program: --cmd "my-agent {text}".')
        agent |= {"adapter": args.adapter or "generic-cli", "options": {"command": args.cmd}}
    overrides: dict[str, Any] = {"agent": agent} if agent else {}
    if args.verify:
        from cw_tui.client.verify_flag import split_commands

        overrides["evidence"] = {"verify": [command for given in args.verify for command in split_commands(given)]}
    if args.plan_only:
        overrides["runtime"] = {"dry_run": True}
    return overrides
