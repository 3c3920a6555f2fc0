"""`cw doctor`."""

from __future__ import annotations

import argparse
import gc
import json
import sqlite3
from collections import Counter
from typing import TYPE_CHECKING

from adapters.errors import Problem
from cw_tui.cli.common import add_overrides, project_of, settings_of
from cw_tui.core.units import counted

if TYPE_CHECKING:
    from cw_tui.config.loading import Loaded


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    add_overrides(parser, "--adapter", "--session", "--plan", "--judge", "--model")
    parser.epilog = "It exits 1 if a fault would stop this project, and 2 if the settings are invalid."


def main(args: argparse.Namespace) -> int:
    gc.disable()  # its own time is nearly all imports, which make no garbage
    import asyncio

    from cw_tui.client.checkup import check_up
    from cw_tui.client.findings import Level, findings_text
    from cw_tui.config.loading import from_raw

    project, fault = project_of(args), None
    try:
        loaded = _settings(args)
    except Problem as problem:
        loaded, fault = from_raw({}, "the defaults"), problem
    findings = asyncio.run(check_up(project, loaded, fault))
    levels = Counter(finding.level for finding in findings)
    if args.json:
        print(json.dumps({"schema": 1, "ok": not levels[Level.FAIL], "checks": [vars(each) for each in findings]}))
    else:
        print(findings_text(findings))
        print(f"\n{counted(levels[Level.FAIL], 'fault')} (✖), {counted(levels[Level.WARN], 'warning')} (▲).")
    return fault.exit_code if fault else int(levels[Level.FAIL] > 0)


def _settings(args: argparse.Namespace) -> Loaded:
    """Those of the next `cw run`, which may be an unfinished run's own."""
    from cw_tui.cli.starting import request_of
    from cw_tui.engine.run.opening import settings_of_request

    try:
        return settings_of_request(project_of(args), request_of(args))
    except (Problem, sqlite3.Error):  # a damaged store is a finding of its own
        return settings_of(args)
