"""`cw judge`."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING, Any

from cw_tui.cli.common import project_of, say
from cw_tui.cli.rehearsing import add_rehearsal_flags, describe, rehearsals
from cw_tui.cli.starting import request_of

if TYPE_CHECKING:
    from cw_tui.engine.round.dry_run import Rehearsal

EXIT_CODES = {"done": 0, "continue": 3}
OTHERWISE = 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With several agents, the least finished one decides the exit code and heads the JSON."
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_rehearsal_flags(parser)


def main(args: argparse.Namespace) -> int:
    from cw_tui.engine.run.opening import settings_of_request

    project = project_of(args)
    judged = rehearsals(project, settings_of_request(project, request_of(args)), args)
    worst = max(judged.values(), key=_exit_code)
    if args.json:
        agents = [{"name": name, **_as_json(each)} for name, each in judged.items()]
        print(json.dumps(_as_json(worst) | ({"agents": agents} if len(agents) > 1 else {}), indent=2))
    else:
        for name, each in judged.items():
            heading, prompt = f"== {name}\n" * (len(judged) > 1), each.verdict.next_prompt
            say(heading + describe(each) + (f"\nnext     {prompt}" if prompt else ""))
    return _exit_code(worst)


def _exit_code(rehearsal: Rehearsal) -> int:
    return EXIT_CODES.get(rehearsal.verdict.status, OTHERWISE)


def _as_json(rehearsal: Rehearsal) -> dict[str, Any]:
    verdict = rehearsal.verdict
    return {
        "status": verdict.status,
        "reason": verdict.reason,
        "confidence": verdict.confidence,
        "judge": verdict.judge,
        "evidence": rehearsal.grade,
        "next_prompt": verdict.next_prompt,
        "tasks": rehearsal.tasks,
        "verify": rehearsal.verify,
    }
