"""`cw poke`."""

from __future__ import annotations

import argparse
import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from adapters.errors import Problem, UsageProblem
from cw_tui.cli.common import add_overrides, project_of, say
from cw_tui.cli.rehearsing import warn_before_rehearsal
from cw_tui.cli.starting import add_start_flags, request_of, start
from cw_tui.store.project import Project, existing_folder

if TYPE_CHECKING:
    from cw_tui.config.loading import Loaded
    from cw_tui.config.settings import AgentEntry

MOST_TIMES, LONGEST_EVERY = 1_000_000, 86_400


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Nothing is verified: it ends with 0 when the agent says CW:DONE, 13 when two nudges in a row change nothing, "
        "10 when the nudges are used up, and 17 when this folder has no conversation."
    )
    parser.add_argument("--times", metavar="N", type=int, help="how many nudges at most (30)")
    parser.add_argument("--every", metavar="SEC", type=float, help="how often to look where no event tells cw to (5)")
    parser.add_argument("--text", metavar="MSG", help="what to say to an idle agent, in place of cw's own nudge")
    add_start_flags(parser)
    files = ("--report", "--journal-dir", "--state-file")
    add_overrides(parser, "--adapter", "--session", "--dry-run", "--auto-approve", "--no-quiet-hours", *files)


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.poking import TIMES, as_poke
    from cw_tui.config.loading import merged
    from cw_tui.engine.run.opening import settings_of_request

    times = TIMES if args.times is None else args.times
    if not 1 <= times <= MOST_TIMES:
        raise UsageProblem(f"--times should be from 1 to {MOST_TIMES}.")
    if args.every is not None and not 0.01 <= args.every <= LONGEST_EVERY:
        raise UsageProblem(f"--every should be from 0.01 to {LONGEST_EVERY} seconds.")
    if args.text is not None and not args.text.strip():
        raise UsageProblem("--text is empty. Give a message, or leave the flag out.")
    project, request = project_of(args), as_poke(request_of(args), times, args.every, args.text)
    loaded = settings_of_request(project, request)
    if folder := _folder_below(project, loaded, args.cwd):
        request = replace(request, overrides=merged(request.overrides, {"agent": {"cwd": folder}}))
        loaded = settings_of_request(project, request)
    if not loaded.is_dry_run:
        return start(project, request, args, may_attach=True)
    warn_before_rehearsal(args, loaded)
    for agent in loaded.agents:
        say("\n".join([f"== {agent.name}"] * loaded.several + asyncio.run(_rehearse(project, agent))) + "\n")
    say("This was a rehearsal: nothing was sent.")
    return 0


def _folder_below(project: Project, loaded: Loaded, given: str | None) -> str | None:
    """The working directory, where it lies inside a larger project and has a conversation of its own."""
    from adapters.agents import registry
    from adapters.agents.support.binding import same_path
    from cw_tui.engine.worker.choosing import all_sessions

    here, agent = existing_folder(given or "."), loaded.agents[0]
    if loaded.several or agent.session != "latest" or project.root not in here.parents:
        return None
    names = [name for name in registry.AUTOMATIC if agent.adapter in ("auto", name)]
    sessions = asyncio.run(all_sessions(project, names, {agent.adapter: agent.options}))
    return str(here.relative_to(project.root)) if any(same_path(each.cwd, here) for _, each in sessions) else None


async def _rehearse(project: Project, settings: AgentEntry) -> list[str]:
    from adapters.agents.contract import NoSession, State, Unavailable
    from cw_tui.core.judging.poke import judge_poke
    from cw_tui.core.stops import Stop
    from cw_tui.engine.round.dry_run import looking_at
    from cw_tui.engine.worker.choosing import choose_adapter, require_conversation
    from cw_tui.engine.workspace.workplace import home_folder

    cwd, name, state, lines = home_folder(project, settings), settings.adapter, State.IDLE, []
    try:
        if name == "auto":
            name = (await choose_adapter(project, cwd, settings.session, to_poke=True)).adapter
        async with looking_at(project, settings, name, cwd, {}) as agent:
            if agent:
                require_conversation(agent, name, settings.session)
                state = (await agent.observe(None)).state
                lines = [f"session  {agent.session or 'a new one'}", f"channel  {agent.channel}", f"state    {state}"]
    except Unavailable as fault:
        stop = Stop.AGENT_GONE if isinstance(fault, NoSession) else Stop.ERROR
        raise Problem(str(fault), exit_code=stop.exit_code) from fault
    nudge = judge_poke(None, is_asking=state is State.AWAITING_INPUT, text=settings.poke.text).instruction
    is_due = state in (State.IDLE, State.AWAITING_INPUT, State.ERROR)
    lead = "The nudge would be:" if is_due else "No nudge is due now. Once the agent is idle, it would be:"
    return [f"agent    {name}", *lines, "", lead, "", nudge]
