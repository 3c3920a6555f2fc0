"""What `cw watch`, `cw judge` and `--dry-run` share: their flags, their warnings and their output."""

from __future__ import annotations

import argparse
import signal
from typing import TYPE_CHECKING

from cw_tui.cli.flags import ignore_flags
from cw_tui.cli.output import say, warn
from cw_tui.cli.setting_flags import add_overrides
from cw_tui.cli.starting import announce_workspace, show_banner
from cw_tui.client.start.run import PreparedRun
from cw_tui.store.history import CheckRecord, outcome_of
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.client.start.work import PreparedWork
    from cw_tui.engine.run.dry_run import DryRun

NOTHING_SENT = "This was a dry run: nothing was sent."
_FLAGS_FOR_A_RUN = (
    "--max-rounds",
    "--times",
    "--every",
    "--auto-approve",
    "--no-work-window",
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
    """A backlog has one result, which is about its branch."""
    from cw_tui.client.look.dry_run import work_to_try

    work = work_to_try(run, from_head=True)
    if work:
        return {work.branch.name: _judge_backlog(run.project, work, args)}
    return _judge_plans(run, args)


def _judge_plans(run: PreparedRun, args: argparse.Namespace) -> dict[str, DryRun]:
    from cw_tui.client.look.dry_run import judge_next_round

    agents = run.loaded.named(getattr(args, "name", None))
    warn_before_dry_run(run, args)
    treat_termination_as_ctrl_c()
    return judge_next_round(run, agents, warn)


def show_dry_run(run: PreparedRun, args: argparse.Namespace) -> None:
    from cw_tui.client.look.dry_run import work_to_try

    work = work_to_try(run, from_head=False)
    if work:
        show_trial(run.project, work, args)
    else:
        show_next_round(run, args)


def show_next_round(run: PreparedRun, args: argparse.Namespace) -> None:
    for agent, result in _judge_plans(run, args).items():
        if run.loaded.several:
            say(f"== {agent}")
        _show(result)
    say(NOTHING_SENT)


def show_trial(project: Project, work: PreparedWork, args: argparse.Namespace) -> None:
    show_banner(work)
    announce_workspace(work.loaded)
    say("")
    _show(_judge_backlog(project, work, args))
    say(f"{NOTHING_SENT} `cw work` does the real thing.")


def _judge_backlog(project: Project, work: PreparedWork, args: argparse.Namespace) -> DryRun:
    from cw_tui.client.look.dry_run import judge_backlog

    warn_before_dry_run(PreparedRun(project, work.request, work.loaded), args)
    ignore_flags(args, ["--name"], "the workers of a backlog share one set-up")
    treat_termination_as_ctrl_c()
    return judge_backlog(project, work, warn)


def _show(result: DryRun) -> None:
    say(describe(result))
    if result.whip:
        say(f"\nThe whip would be:\n\n{result.whip}\n")
    else:
        say("\nNo whip would be sent.\n")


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


def treat_termination_as_ctrl_c() -> None:
    """So that the verify command is ended too."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):  # not on Windows
        signal.signal(signal.SIGHUP, signal.default_int_handler)
