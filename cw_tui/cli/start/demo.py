"""`cw demo`."""

from __future__ import annotations

import argparse
import shlex
import tempfile
from pathlib import Path

from adapters.errors import UsageProblem
from cw_tui.cli.flags import ignore_flags, refuse_flags
from cw_tui.cli.output import confirm
from cw_tui.cli.setting_flags import overrides_of
from cw_tui.cli.starting import add_start_flags, start
from cw_tui.engine.request import Request
from cw_tui.store.project import Project

MAX_AGENTS = 300


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It works in a new temporary folder. One agent dawdles, one claims a finish after every step, and one skips "
        "its last test. The engine, the checks and the verdicts are the real ones."
    )
    parser.add_argument("--agents", type=int, default=3, metavar="N", help="how many agents (default: 3)")
    add_start_flags(parser)


def main(args: argparse.Namespace) -> int:
    from cw_tui.demo.project import create, put_python_on_path

    if not 1 <= args.agents <= MAX_AGENTS:
        raise UsageProblem(f"--agents takes a number from 1 to {MAX_AGENTS}.")
    refuse_flags(args, ["--config"], "does not go with the demo, which brings its own settings")
    ignore_flags(args, ["--cwd"], "the demo works in a new temporary folder")
    folder = Path(tempfile.mkdtemp(prefix="cw-demo-")).resolve() / "shop"
    create(folder, args.agents)
    put_python_on_path()
    exit_code = start(Project(folder), Request(overrides=overrides_of(args)), args)
    confirm(f"The demo's files stay in {folder}. Try: cw --cwd {shlex.quote(str(folder))} report")
    return exit_code
