"""`cw judge`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cw_tui.cli.dry_run import add_dry_run_flags, describe, judge_agents
from cw_tui.cli.flags import project_of
from cw_tui.cli.output import say
from cw_tui.cli.setting_flags import request_of
from cw_tui.client.start.run import prepare_run

if TYPE_CHECKING:
    from cw_tui.engine.run.dry_run import DryRun

EXIT_CODES = {"done": 0, "continue": 3}
OTHER_VERDICT = 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With several agents, the least finished one decides the exit code and heads the JSON. "
        "For a backlog the verdict is on its tasks and its branch, which is verified in a workspace."
    )
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    add_dry_run_flags(parser)


def main(args: argparse.Namespace) -> int:
    run = prepare_run(project_of(args), request_of(args))
    results = judge_agents(run, args)
    least_finished = max(results.values(), key=_exit_code)
    if args.json:
        _print_json(results, least_finished)
    else:
        _print_text(results)
    return _exit_code(least_finished)


def _exit_code(result: DryRun) -> int:
    return EXIT_CODES.get(result.verdict.status, OTHER_VERDICT)


def _print_text(results: Mapping[str, DryRun]) -> None:
    for agent, result in results.items():
        if len(results) > 1:
            say(f"== {agent}")
        say(describe(result))
        if result.verdict.next_prompt:
            say(f"next     {result.verdict.next_prompt}")


def _print_json(results: Mapping[str, DryRun], least_finished: DryRun) -> None:
    answer = _as_json(least_finished)
    if len(results) > 1:
        answer["agents"] = [{"name": agent, **_as_json(result)} for agent, result in results.items()]
    print(json.dumps(answer, indent=2))


def _as_json(result: DryRun) -> dict[str, Any]:
    verdict = result.verdict
    return {
        "status": verdict.status,
        "reason": verdict.reason,
        "confidence": verdict.confidence,
        "judge": verdict.judge,
        "evidence": result.grade,
        "next_prompt": verdict.next_prompt,
        "tasks": result.tasks,
        "verify": result.verify,
    }
