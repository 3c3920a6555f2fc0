"""`cw adapters`."""

from __future__ import annotations

import argparse
import json

from adapters.errors import Problem
from cw_tui.cli.flags import project_of
from cw_tui.cli.output import warn
from cw_tui.cli.setting_flags import settings_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def main(args: argparse.Namespace) -> int:
    import asyncio

    from cw_tui.cli.setup.diagnostics_table import print_diagnostics
    from cw_tui.client.setup.availability import probe_adapters
    from cw_tui.client.setup.diagnostics import adapter_diagnostics

    try:
        agents = settings_of(args).agents
    except Problem as problem:  # this list is how one finds the right name for agent.adapter
        warn(str(problem))
        agents = []
    adapters = asyncio.run(probe_adapters(project_of(args), agents))
    if args.json:
        print(json.dumps([{"adapter": name, **vars(availability)} for name, availability in adapters.items()]))
    else:
        print_diagnostics(adapter_diagnostics(adapters))
    return 0
