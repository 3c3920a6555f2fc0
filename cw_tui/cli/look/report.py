"""`cw report`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import add_agent_name, add_run_number, agent_name_of, project_of, refuse_flags
from cw_tui.cli.output import say, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The report is made from the store, so you can also read it during the run."
    add_agent_name(parser, "the report of one of several agents")
    add_run_number(parser)
    parser.add_argument("--save", action="store_true", help="also write the report files again")
    parser.add_argument("--report", metavar="FILE", help="with --save: write this file instead")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.look.reports import report_text, save_reports

    if not args.save:
        refuse_flags(args, ["--report"], "names the file that --save writes. Add --save")
    elif not args.report:
        refuse_flags(args, ["--run"], "would put an earlier report in the latest one's place. Add --report FILE")
    project = project_of(args)
    agent = agent_name_of(args)
    text = report_text(project, agent, args.run)
    if args.save:
        for warning in save_reports(project, agent, args.run, args.report):
            warn(warning)
    say(text.rstrip())
    return 0
