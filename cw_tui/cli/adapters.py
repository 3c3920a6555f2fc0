"""`cw adapters`."""

from __future__ import annotations

import argparse
import json

from adapters.errors import Problem
from cw_tui.cli.common import project_of, settings_of, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.client.availability import probe_adapters
    from cw_tui.client.findings import adapter_findings, findings_text

    try:
        agents = settings_of(args).agents
    except Problem as problem:  # this list is how one finds the right name for agent.adapter
        warn(str(problem))
        agents = []
    found = asyncio.run(probe_adapters(project_of(args), agents))
    if args.json:
        print(json.dumps([{"adapter": name, **vars(each)} for name, each in found.items()]))
    else:
        print(findings_text(adapter_findings(found)))
    return 0
