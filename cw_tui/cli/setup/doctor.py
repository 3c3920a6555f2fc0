"""`cw doctor`."""

from __future__ import annotations

import argparse
import gc
import json
import sys

from cw_tui.cli.flags import config_of, project_of
from cw_tui.cli.setting_flags import add_agent_flags, add_overrides, agent_overrides_of
from cw_tui.client.named_files import find_plan
from cw_tui.core.units import counted
from cw_tui.engine.request import Request
from cw_tui.store.project import Project

_FLAGS_OF_A_RUN = (
    *("--adapter", "--session", "--plan", "--judge", "--model"),
    *("--max-rounds", "--until", "--sandbox", "--auto-approve"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="a task list: check for `cw work FILE`")
    parser.add_argument(
        "--live", action="store_true", help="also give each agent one tiny real turn in a copy, and send a notice"
    )
    parser.add_argument("--fresh", action="store_true", help="check for a new run, although one is unfinished")
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    add_agent_flags(parser)
    add_overrides(parser, *_FLAGS_OF_A_RUN)
    parser.epilog = (
        "Give it the flags that the run will get, and it reports whatever that would refuse. "
        "For a backlog, or a new run with a worktree or a sandbox, it runs the verify commands in a workspace. "
        "It exits 1 if an error would stop this project, and 2 if the settings are invalid."
    )


def main(args: argparse.Namespace) -> int:
    gc.disable()  # its own time is nearly all imports, which make no garbage
    from cw_tui.cli.dry_run import treat_termination_as_ctrl_c
    from cw_tui.cli.setup.diagnostics_table import print_diagnostics
    from cw_tui.client.setup.diagnostics import Level
    from cw_tui.client.setup.doctor import diagnose

    treat_termination_as_ctrl_c()
    project = project_of(args)
    diagnosis = diagnose(project, lambda: _request(project, args), _before_slow_step, is_live=args.live)
    errors = diagnosis.count(Level.FAIL)
    warnings = diagnosis.count(Level.WARN)
    if args.json:
        checks = [vars(diagnostic) for diagnostic in diagnosis.diagnostics]
        cost = {"live": vars(diagnosis.cost)} if diagnosis.cost else {}
        print(json.dumps({"schema": 1, "ok": not errors, "checks": checks, **cost}))
    else:
        print_diagnostics(diagnosis.diagnostics)
        print(f"\n{counted(errors, 'error')} (✖), {counted(warnings, 'warning')} (▲).")
    return diagnosis.exit_code


def _request(project: Project, args: argparse.Namespace) -> Request:
    from cw_tui.client.start.run import run_request

    overrides = agent_overrides_of(args)
    if not args.file:
        return run_request(project, config_of(args), overrides, fresh=args.fresh)
    from cw_tui.client.start.work import for_a_backlog

    overrides["plan"] = find_plan(args.file, args.cwd)
    return for_a_backlog(project, run_request(project, config_of(args), overrides, fresh=args.fresh))


def _before_slow_step(text: str) -> None:
    gc.enable()
    if sys.stderr.isatty():
        print(text, file=sys.stderr)
