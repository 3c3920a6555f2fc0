"""`cw whip`."""

from __future__ import annotations

import argparse
from dataclasses import replace

from adapters.errors import Problem, UsageProblem
from cw_tui.cli.common import add_overrides, confirm, ignore_flags, project_of, refuse_flags, say
from cw_tui.cli.starting import request_of
from cw_tui.client.glance import is_supervising
from cw_tui.client.pausing import known_agent
from cw_tui.core.stops import Stop
from cw_tui.engine.run.request import AlreadyRunning, Request
from cw_tui.store import ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import project_status

_FOR_THE_TURN = ("--adapter", "--session", "--auto-approve", "--journal-dir", "--state-file")
_FOR_A_RUN = ("--plan", "--judge", "--model", "--max-rounds", "--no-quiet-hours", "--report")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "While a run is going, the message is queued and goes first at the agent's next stop. "
        "Otherwise it is sent now, and cw waits for the turn to end."
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("message", nargs="?", metavar="TEXT", help="what to say; it is sent unchanged")
    what.add_argument("--text", metavar="TEXT", help="the same")
    what.add_argument("--default", action="store_true", help="send a general request to carry on")
    whom = parser.add_mutually_exclusive_group()
    whom.add_argument("--name", metavar="AGENT", help="which of several agents")
    whom.add_argument("--all", action="store_true", help="every agent")
    add_overrides(parser, "--dry-run", *_FOR_THE_TURN, tolerates_others=True)


def main(args: argparse.Namespace) -> int:
    from cw_tui.client.control import queue_whip
    from cw_tui.engine.run.opening import settings_of_request

    ignore_flags(args, _FOR_A_RUN, "your own whip is neither held back nor judged")
    project = project_of(args)
    status = project_status(project)
    request = replace(request_of(args), intent="errand", mode=None, with_whips=True, rereads_settings=True)
    is_supervised = is_supervising(status)
    names, is_dry_run = [card["name"] for card in status["agents"]], args.dry_run
    if not is_supervised:
        loaded = settings_of_request(project, request)
        names, is_dry_run = [agent.name for agent in loaded.agents], loaded.is_dry_run
    else:
        refuse_flags(args, _FOR_THE_TURN, "cannot change a run that is going. Leave it out, or `cw stop`")
        if not args.default:
            ignore_flags(args, ["--config"], "the whip goes to the run that is going")
    if args.name:
        names = [known_agent(args.name, names)]
    elif len(names) > 1 and not args.all:
        raise UsageProblem(f"There are several agents: {', '.join(names)}. Choose with --name AGENT, or --all.")
    text = _general_whip(project, request) if args.default else args.text or args.message or ""
    if is_dry_run:
        say(f"This would be sent to {', '.join(names)}:\n\n{text}")
        return 0
    entries = queue_whip(project, text, names)
    if not is_supervised:
        try:
            return _send_now(project, request, entries)
        except AlreadyRunning:
            pass  # one has started meanwhile, and will find the whip
    for entry in entries:
        confirm(f"Queued for {entry['agent']} as {entry['id']}. It goes first at that agent's next stop.")
    return 0


def _general_whip(project: Project, request: Request) -> str:
    from cw_tui.core.judging.verdict import Facts, Status, Verdict
    from cw_tui.core.plan.plan import Plan
    from cw_tui.core.whip import Briefing, compose
    from cw_tui.engine.assignment.plan_assignment import manner_of
    from cw_tui.engine.run.opening import settings_of_request

    manner = replace(manner_of(settings_of_request(project, request).settings.whip), include_context=False)
    return compose(Verdict(Status.CONTINUE, "", 1), Facts(Plan()), 0, manner, Briefing())


def _send_now(project: Project, request: Request, entries: list[ledger.Entry]) -> int:
    from cw_tui.cli.foreground import run_in_foreground

    with Store(project) as store:
        try:
            aborted = run_in_foreground(project, request) == Stop.ABORTED.exit_code
        except AlreadyRunning:
            raise
        except BaseException:
            _withdraw(store, entries)
            raise
        _withdraw(store, entries)
        finished = [ledger.get(store, entry["id"]) or entry for entry in entries]
    if aborted:
        return Stop.ABORTED.exit_code
    for entry in finished:
        if entry["status"] in ("queued", "pending", "accepted", "running"):
            say(f"A run has begun, and sees the whip to {entry['agent']} through.")
            continue
        if entry["status"] != "completed" or entry["error"]:
            error = entry["error"] or "the run was stopped"
            what = "was delivered, but its turn failed" if entry["status"] == "completed" else "was not delivered"
            problem = Problem(f"The whip to {entry['agent']} {what}: {error.removeprefix(ledger.NEEDS_HUMAN)}")
            problem.exit_code = (Stop.NEEDS_HUMAN if error.startswith(ledger.NEEDS_HUMAN) else Stop.ERROR).exit_code
            raise problem
        confirm(f"Delivered to {entry['agent']} through {entry['channel']}; its turn has completed.")
    return 0


def _withdraw(store: Store, entries: list[ledger.Entry]) -> None:
    """The owner is told that it failed, so it must not surprise them in a later run."""
    if engine_lock(store.project).is_held():
        return
    unsent = {entry["id"] for entry in ledger.queued(store)}
    for entry in entries:
        if entry["id"] in unsent:
            ledger.update(store, entry["id"], status="blocked", error="it was withdrawn")
