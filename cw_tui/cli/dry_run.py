"""What `cw watch`, `cw judge` and `--dry-run` share: their flags, their warnings and their output."""

from __future__ import annotations

import argparse
import signal
from typing import TYPE_CHECKING

from cw_tui.cli.flags import ignore_flags
from cw_tui.cli.output import say, warn
from cw_tui.cli.setting_flags import add_overrides
from cw_tui.client.start.run import PreparedRun
from cw_tui.store.history import CheckRecord, outcome_of

if TYPE_CHECKING:
    from cw_tui.engine.run.dry_run import DryRun

NOTHING_SENT = "This was a dry run: nothing was sent."
_FLAGS_FOR_A_RUN = (
    "--max-rounds",
    "--times",
    "--every",
    "--auto-approve",
    "--no-quiet-hours",
    "--report",
    "--journal-dir",
    "--state-file",
    "--detach",
    "--exit-on-pause",
)


def add_dry_run_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", metavar="AGENT", help="only this one of several agents")
    add_overrides(parser, "--adapter", "--session", "--plan", "--judge", "--model", hide_others=True)


def warn_before_dry_run(run: PreparedRun, args: argparse.Namespace) -> None:
    from cw_tui.config.warnings import warnings

    ignore_flags(args, _FLAGS_FOR_A_RUN, "a dry run starts no run")
    for warning in warnings(run.loaded):
        warn(warning)


def judge_agents(run: PreparedRun, args: argparse.Namespace) -> dict[str, DryRun]:
    from cw_tui.client.look.dry_run import judge_next_round

    agents = run.loaded.named(getattr(args, "name", None))
    warn_before_dry_run(run, args)
    _treat_termination_as_ctrl_c()
    return judge_next_round(run, agents, warn)


def show_dry_run(run: PreparedRun, args: argparse.Namespace) -> None:
    for agent, result in judge_agents(run, args).items():
        if run.loaded.several:
            say(f"== {agent}")
        say(describe(result))
        if result.whip:
            say(f"\nThe whip would be:\n\n{result.whip}\n")
        else:
            say("\nNo whip would be sent.\n")
    say(NOTHING_SENT)


def describe(result: DryRun) -> str:
    verdict = result.verdict
    lines = [
        f"verdict  {verdict.status} ({verdict.judge} judge, confidence {verdict.confidence:.2f})",
        f"reason   {verdict.reason}",
        f"tasks    {result.tasks['done']}/{result.tasks['total']}",
    ]
    if result.grade:
        lines.append(f"evidence {result.grade}: {result.grade.meaning}")
    lines += map(_describe_check, result.verify)
    if verdict.advice:
        lines.append(f"advice   {verdict.advice}")
    return "\n".join(lines)


def _describe_check(check: CheckRecord) -> str:
    mark = "✔" if check["passed"] else "✖"
    return f"verify   {mark} {check['command']} ({outcome_of(check)}, {check['seconds']:.1f} s)"


def _treat_termination_as_ctrl_c() -> None:
    """So that the verify command is ended too."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):  # not on Windows
        signal.signal(signal.SIGHUP, signal.default_int_handler)
