"""`cw doctor`."""

from __future__ import annotations

import argparse
import gc
import json
import sys

from cw_tui.cli.flags import project_of
from cw_tui.cli.setting_flags import add_overrides, request_of
from cw_tui.core.units import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    add_overrides(parser, "--adapter", "--session", "--plan", "--judge", "--model")
    parser.epilog = (
        "For a backlog, or a new run with worktree = true, it runs the verify commands in a workspace. "
        "It exits 1 if an error would stop this project, and 2 if the settings are invalid."
    )


def main(args: argparse.Namespace) -> int:
    gc.disable()  # its own time is nearly all imports, which make no garbage
    from cw_tui.cli.setup.diagnostics_table import print_diagnostics
    from cw_tui.client.setup.diagnostics import Level
    from cw_tui.client.setup.doctor import diagnose

    diagnosis = diagnose(project_of(args), lambda: request_of(args), _before_trial)
    errors = diagnosis.count(Level.FAIL)
    warnings = diagnosis.count(Level.WARN)
    if args.json:
        checks = [vars(diagnostic) for diagnostic in diagnosis.diagnostics]
        print(json.dumps({"schema": 1, "ok": not errors, "checks": checks}))
    else:
        print_diagnostics(diagnosis.diagnostics)
        print(f"\n{counted(errors, 'error')} (✖), {counted(warnings, 'warning')} (▲).")
    return diagnosis.exit_code


def _before_trial() -> None:
    from cw_tui.cli.dry_run import treat_termination_as_ctrl_c

    gc.enable()
    treat_termination_as_ctrl_c()
    if sys.stderr.isatty():
        print("Making a workspace and verifying it. In a large project that takes minutes.\n", file=sys.stderr)
