"""`cw runs`."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Sequence

from adapters.text import one_line
from cw_tui.cli.common import fitted, project_of, say
from cw_tui.client.past import BackupEntry, RunEntry, backup_entries, run_entries
from cw_tui.core.units import money
from cw_tui.store.database import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`cw report`, `cw diff` and `cw rewind` take --run N, and `cw rewind` takes --backup N."
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def main(args: argparse.Namespace) -> int:
    project = project_of(args)
    runs: list[RunEntry] = []
    backups: list[BackupEntry] = []
    if store := Store.existing(project):
        with store:
            runs, backups = run_entries(store), backup_entries(store)
    if args.json:
        print(json.dumps({"schema": 1, "runs": runs, "backups": backups}))
        return 0
    if not runs:
        say(f"There has been no run in {project.root}. `cw run` starts one.")
        return 0
    _print_table(("RUN", "STARTED", "OUTCOME", "ROUNDS", "COST", "JOB"), [_run_row(run) for run in runs])
    if backups:
        print()
        _print_table(("BACKUP", "TAKEN", "AGENT", "HOLDS"), [_backup_row(backup) for backup in backups])
    return 0


def _run_row(run: RunEntry) -> tuple[object, ...]:
    outcome = run["stop_reason"] or ("running" if run["running"] else "unfinished")
    return run["run"], _when(run["started_at"]), outcome, run["rounds"], money(run["cost_usd"]), run["title"]


def _backup_row(backup: BackupEntry) -> tuple[object, ...]:
    return backup["backup"], _when(backup["at"]), ", ".join(backup["agents"]), backup["reason"]


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[one_line(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say(fitted("  ".join(map(str.ljust, row, widths)).rstrip()))
