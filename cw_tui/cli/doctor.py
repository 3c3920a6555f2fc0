"""`cw doctor`."""

from __future__ import annotations

import argparse
import asyncio
import json
import sqlite3
import sys
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import asdict

from adapters.errors import Problem
from cw_tui.cli.adapters import print_findings
from cw_tui.cli.common import add_overrides, project_of, settings_of
from cw_tui.cli.starting import request_of
from cw_tui.client.checkup import check_up
from cw_tui.client.findings import Level
from cw_tui.config.loading import Loaded, from_raw
from cw_tui.core.units import counted
from cw_tui.engine.opening import settings_of_request
from cw_tui.store.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    add_overrides(parser)
    parser.epilog = "It exits 1 if a fault would stop this project, and 2 if the settings are invalid."


def main(args: argparse.Namespace) -> int:
    project, fault = project_of(args), None
    with redirect_stdout(sys.stderr):  # a plugin may print
        try:
            loaded = _settings(project, args)
        except Problem as problem:
            loaded, fault = from_raw({}, "the defaults"), problem
        findings = asyncio.run(check_up(project, loaded, fault))
    levels = Counter(finding.level for finding in findings)
    if args.json:
        print(json.dumps({"schema": 1, "ok": not levels[Level.FAIL], "checks": [asdict(each) for each in findings]}))
    else:
        print_findings(findings)
        print(f"\n{counted(levels[Level.FAIL], 'fault')} (✖), {counted(levels[Level.WARN], 'warning')} (▲).")
    return fault.exit_code if fault else int(levels[Level.FAIL] > 0)


def _settings(project: Project, args: argparse.Namespace) -> Loaded:
    """Those of the next `cw run`, which may be an unfinished run's own."""
    try:
        return settings_of_request(project, request_of(args))
    except (Problem, sqlite3.Error):  # a damaged store is a finding of its own
        return settings_of(args)
