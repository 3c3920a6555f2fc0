"""`cw runs`."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Sequence

from adapters.text import one_line
from cw_tui.cli.flags import project_of
from cw_tui.cli.output import fit_to_terminal, say
from cw_tui.client.agent_names import no_run_message
from cw_tui.client.look.run_list import BackupEntry, RunEntry, runs_and_backups
from cw_tui.core.units import money

RUN_HEADINGS = ("RUN", "STARTED", "OUTCOME", "ROUNDS", "COST", "JOB")
BACKUP_HEADINGS = ("BACKUP", "TAKEN", "AGENT", "HOLDS")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`cw report`, `cw diff` and `cw rewind` take --run N, and `cw rewind` takes --backup N."
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def main(args: argparse.Namespace) -> int:
    project = project_of(args)
    runs, backups = runs_and_backups(project)
    if args.json:
        print(json.dumps({"schema": 1, "runs": runs, "backups": backups}))
    elif not runs:
        say(no_run_message(project.root))
    else:
        _print_table([RUN_HEADINGS, *map(_run_row, runs)])
        if backups:
            print()
            _print_table([BACKUP_HEADINGS, *map(_backup_row, backups)])
    return 0


def _run_row(run: RunEntry) -> Sequence[object]:
    state = "running" if run["running"] else "unfinished"
    outcome = run["stop_reason"] or state
    return run["run"], _local_time(run["started_at"]), outcome, run["rounds"], money(run["cost_usd"]), run["title"]


def _backup_row(backup: BackupEntry) -> Sequence[object]:
    return backup["backup"], _local_time(backup["at"]), ", ".join(backup["agents"]), backup["reason"]


def _local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def _print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[one_line(str(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = "  ".join(map(str.ljust, row, widths))
        say(fit_to_terminal(line.rstrip()))
