"""`cw adapters`."""

from __future__ import annotations

import argparse
import asyncio
import json
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict

from adapters.errors import Problem
from cw_tui.cli.common import project_of, settings_of, warn
from cw_tui.client.availability import probe_adapters
from cw_tui.client.findings import Finding, adapter_findings, lines


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def main(args: argparse.Namespace) -> int:
    project = project_of(args)
    with redirect_stdout(sys.stderr):  # a plugin may print
        try:
            agents = settings_of(args).agents
        except Problem as problem:  # this list is how one finds the right name for agent.adapter
            warn(str(problem))
            agents = []
        found = asyncio.run(probe_adapters(project, agents))
    if args.json:
        print(json.dumps([{"adapter": name, **asdict(each)} for name, each in found.items()]))
    else:
        print_findings(adapter_findings(found))
    return 0


def print_findings(findings: Sequence[Finding]) -> None:
    print(*lines(findings, shutil.get_terminal_size().columns if sys.stdout.isatty() else None), sep="\n")
