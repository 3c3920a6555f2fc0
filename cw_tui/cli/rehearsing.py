"""What `cw watch`, `cw judge` and `cw run --dry-run` share: judging a round while sending nothing."""

from __future__ import annotations

import argparse
import asyncio
import signal
from typing import TYPE_CHECKING

from cw_tui.cli.common import add_overrides, ignore_flags, say, warn
from cw_tui.store.history import outcome_of
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.config.loading import Loaded
    from cw_tui.engine.round.dry_run import Rehearsal

_FOR_A_RUN = (
    *("--max-rounds", "--times", "--every", "--auto-approve", "--no-quiet-hours"),
    *("--report", "--journal-dir", "--state-file", "--detach", "--exit-on-pause"),
)


def add_rehearsal_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", metavar="AGENT", help="only this one of several agents")
    add_overrides(parser, "--adapter", "--session", "--plan", "--judge", "--model", tolerates_others=True)


def warn_before_rehearsal(args: argparse.Namespace, loaded: Loaded) -> None:
    from cw_tui.config.warnings import warnings

    ignore_flags(args, _FOR_A_RUN, "a rehearsal starts no run")
    for warning in warnings(loaded):
        warn(warning)


def rehearsals(project: Project, loaded: Loaded, args: argparse.Namespace) -> dict[str, Rehearsal]:
    from cw_tui.engine.round.dry_run import rehearse

    agents, fresh = loaded.named(getattr(args, "name", None)), getattr(args, "fresh", False)
    warn_before_rehearsal(args, loaded)
    if any(agent.judge.kind == "human" for agent in agents):
        warn("A rehearsal asks you nothing, so the rules stand in for the human judge.")
    for ending in ("SIGTERM", "SIGHUP"):  # as after Ctrl+C, the verify command is ended too
        signal.signal(getattr(signal, ending, signal.SIGTERM), signal.default_int_handler)
    done = {agent.name: asyncio.run(rehearse(project, loaded, agent, fresh=fresh)) for agent in agents}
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
    if rehearsal.grade:
        lines.append(f"evidence {rehearsal.grade}: {rehearsal.grade.meaning}")
    for check in rehearsal.verify:
        result = outcome_of(check)
        lines.append(
            f"verify   {'✔' if check['passed'] else '✖'} {check['command']} ({result}, {check['seconds']:.1f} s)"
        )
    return "\n".join(lines + [f"advice   {verdict.advice}"] * bool(verdict.advice))


def show(project: Project, loaded: Loaded, args: argparse.Namespace) -> int:
    for agent, rehearsal in rehearsals(project, loaded, args).items():
        if loaded.several:
            say(f"== {agent}")
        say(describe(rehearsal))
        say(f"\nThe whip would be:\n\n{rehearsal.whip}\n" if rehearsal.whip else "\nNo whip would be sent.\n")
    say("This was a rehearsal: nothing was sent.")
    return 0
