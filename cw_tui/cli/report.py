"""`cw report`."""

from __future__ import annotations

import argparse
from pathlib import Path

from adapters.errors import Problem
from cw_tui.cli.common import add_agent_name, agent_name_of, project_of, refuse_flags, say
from cw_tui.client.pausing import known_agent
from cw_tui.store.database import Store
from cw_tui.store.status import read_status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The report is made from the store, so it is there also while the run goes on."
    add_agent_name(parser, "the report of one of several agents")
    parser.add_argument("--save", action="store_true", help="also write the report files again")
    parser.add_argument("--report", metavar="FILE", help="with --save: write this file instead")


def main(args: argparse.Namespace) -> int:
    from cw_tui.engine.report import render_report

    if not args.save:
        refuse_flags(args, ["--report"], "names the file that --save writes. Add --save")
    project, name = project_of(args), agent_name_of(args)
    if (store := Store.existing(project)) is None:
        raise Problem(f"There is no report: no run has been made in {project.root}. `cw run` starts one.")
    with store:
        status = read_status(store)
        files: dict[str | None, str | None] = {card["name"]: card["report_file"] for card in status["agents"]}
        text = render_report(store, name and known_agent(name, filter(None, files)))
        if args.save:
            files = {name: files[name]} if name else files | {None: status["report_file"]}
            for agent, file in ({name: args.report} if args.report else files).items():
                path = project.root / Path(file or "").expanduser()
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(render_report(store, agent), encoding="utf-8", errors="replace")
    say(text.rstrip())
    return 0
