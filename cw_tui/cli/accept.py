"""`cw accept`."""

from __future__ import annotations

import argparse
from dataclasses import replace

from adapters.errors import Problem
from cw_tui.cli.common import add_agent_name, agent_name_of, project_of, say
from cw_tui.cli.starting import request_of
from cw_tui.engine.run.request import Request
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It runs the verify commands, and prints each change that it takes. An agent cannot call it."
    add_agent_name(parser, "only this agent (default: those with a change that awaits your word, else all)")


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.control import accept

    project = project_of(args)
    request = replace(request_of(args), intent="errand", mode=None, rereads_settings=True, accepts_settings=True)
    if engine_lock(project).is_held() and _standards(project, request) != _standards(project, Request("revive")):
        raise Problem(
            "The verify commands or the guard's settings have changed, and the engine still has the old ones. "
            "Undo that change, or `cw stop` and then accept."
        )
    say(accept(project, agent_name_of(args), request))
    return 0


def _standards(project: Project, request: Request) -> dict[str, object]:
    from cw_tui.engine.round.evidence import standards_of
    from cw_tui.engine.run.opening import settings_of_request

    return {agent.name: standards_of(agent) for agent in settings_of_request(project, request).agents}
