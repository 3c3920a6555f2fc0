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
from cw_tui.cli.starting import add_start_flags, start_work
from cw_tui.engine.request import Request
from cw_tui.store.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It works in a new temporary repository. Tasks land side by side, a conflict is sent back, and a skipped test "
        "is caught. The agents are scripts; the engine, the checks and the verdicts are the real ones."
    )
    parser.add_argument("--agents", type=int, default=3, metavar="N", help="how many workers (default: 3)")
    add_start_flags(parser)


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.start.work import prepare_work
    from cw_tui.config.settings import MAX_WORKERS
    from cw_tui.demo.project import create, put_python_on_path

    if not 1 <= args.agents <= MAX_WORKERS:
        raise UsageProblem(f"--agents takes a number from 1 to {MAX_WORKERS}.")
    refuse_flags(args, ["--config"], "does not go with the demo, which brings its own settings")
    ignore_flags(args, ["--cwd"], "the demo works in a new temporary folder")
    folder = Path(tempfile.mkdtemp(prefix="cw-demo-")).resolve() / "shop"
    asyncio.run(create(folder, args.agents))
    put_python_on_path()
    project = Project(folder)
    work = asyncio.run(prepare_work(project, Request(overrides=overrides_of(args)), from_head=False))
    exit_code = start_work(project, work, args)
    confirm(
        "\nThe demo's files stay. Try:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  cw report    # what landed, and on what evidence\n"
        "  cw merge     # take the work into main"
    )
    return exit_code
