"""`cw room soak`."""

from __future__ import annotations

import argparse

from cw_tui.cli.flags import path_of, project_of
from cw_tui.cli.output import confirm, say
from cw_tui.client.room.soaking import SoakFlags, run_soak
from cw_tui.rooms.soak import Soak


def soak(args: argparse.Namespace) -> int:
    report = path_of(args, args.report) if args.report else None
    flags = SoakFlags(args.seat, args.to, args.duration, args.every, args.patience, report)
    result = run_soak(project_of(args), flags, confirm)
    if result is None:
        return 1
    say(_summary(result))
    return 0 if result.passed else 1


def _summary(result: Soak) -> str:
    verdict = "Passed" if result.passed else "Not passed"
    sent = len(result.probes)
    answered = sent - len(result.unanswered)
    lasted = f"{result.seen_until - result.started_at:.0f} s"
    if result.has_gap:
        lasted += ", with a gap in the observation"
    counts = f"{answered} of {sent} probes answered, {len(result.doubled)} twice"
    return f"{verdict} ({result.outcome}): {counts}, in {lasted}."
