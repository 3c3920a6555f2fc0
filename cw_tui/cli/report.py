"""`cw report`."""

from __future__ import annotations

import argparse

from adapters.errors import Problem
from cw_tui.cli.common import add_agent_name, add_run_number, agent_name_of, project_of, refuse_flags, say, warn
from cw_tui.store.database import Store


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The report is made from the store, so it is there also while the run goes on."
    add_agent_name(parser, "the report of one of several agents")
    add_run_number(parser)
    parser.add_argument("--save", action="store_true", help="also write the report files again")
    parser.add_argument("--report", metavar="FILE", help="with --save: write this file instead")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.reports import report_text, save_reports

    if not args.save:
        refuse_flags(args, ["--report"], "names the file that --save writes. Add --save")
    elif not args.report:
        refuse_flags(args, ["--run"], "would put an earlier report in the latest one's place. Add --report FILE")
    project, name = project_of(args), agent_name_of(args)
    if (store := Store.existing(project)) is None:
        raise Problem(f"There is no report: no run has been made in {project.root}. `cw run` starts one.")
    with store:
        text = report_text(store, name, args.run)
        if args.save:
            for warning in save_reports(store, name, args.run, args.report):
                warn(warning)
    say(text.rstrip())
    return 0
