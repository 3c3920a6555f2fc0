"""`cw watch`, and `cw run --dry-run`."""

from __future__ import annotations

import argparse
import asyncio
import signal
from typing import TYPE_CHECKING

from cw_tui.cli.common import add_overrides, project_of, say, warn
from cw_tui.cli.starting import request_of
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.config.loading import Loaded
    from cw_tui.engine.rehearsal import Rehearsal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The verify commands do run. For the live panel, use `cw status --watch`."
    parser.add_argument("--name", metavar="AGENT", help="only this one of several agents")
    parser.add_argument("--headless", action="store_true", help=argparse.SUPPRESS)
    add_overrides(parser)


def main(args: argparse.Namespace) -> int:
    from cw_tui.engine.opening import settings_of_request

    project = project_of(args)
    return show(project, settings_of_request(project, request_of(args)), args.name)


def rehearsals(project: Project, loaded: Loaded, name: str | None, *, fresh: bool = False) -> dict[str, Rehearsal]:
    from cw_tui.engine.rehearsal import rehearse

    for ending in ("SIGTERM", "SIGHUP"):  # as after Ctrl+C, the verify command is ended too
        signal.signal(getattr(signal, ending, signal.SIGTERM), signal.default_int_handler)
    done = {agent.name: asyncio.run(rehearse(project, loaded, agent, fresh=fresh)) for agent in loaded.named(name)}
    for warning in dict.fromkeys(warning for each in done.values() for warning in each.warnings):
        warn(warning)
    return done


def describe(rehearsal: Rehearsal) -> str:
    verdict, tasks = rehearsal.verdict, rehearsal.tasks
    lines = [
        f"verdict  {verdict.status} ({verdict.judge} judge, confidence {verdict.confidence:.2f})",
        f"reason   {verdict.reason}",
        f"tasks    {tasks['done']}/{tasks['total']}",
    ]
    for check in rehearsal.verify:
        result = "passed" if check["passed"] else "timed out" if check["timed_out"] else f"exit {check['exit_code']}"
        lines.append(
            f"verify   {'✔' if check['passed'] else '✖'} {check['command']} ({result}, {check['seconds']:.1f} s)"
        )
    return "\n".join(lines + [f"advice   {verdict.advice}"] * bool(verdict.advice))


def show(project: Project, loaded: Loaded, name: str | None, *, fresh: bool = False) -> int:
    for agent, rehearsal in rehearsals(project, loaded, name, fresh=fresh).items():
        if loaded.several:
            say(f"== {agent}")
        say(describe(rehearsal))
        say(f"\nThe whip would be:\n\n{rehearsal.whip}\n" if rehearsal.whip else "\nNo whip would be sent.\n")
    say("This was a rehearsal: nothing was sent.")
    return 0
