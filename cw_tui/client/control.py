"""What the owner can tell a run. Each function blocks, returns a sentence for them, and raises `Problem` to refuse.

`agent=None` means every agent.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any, Literal

from adapters.errors import Problem, UsageProblem
from cw_tui.client.launch import ensure_engine, start_engine
from cw_tui.client.pausing import known_agent
from cw_tui.core.stops import BUDGET_STOPS, Stop
from cw_tui.core.units import listed
from cw_tui.engine.checkpoints.rewinding import Rewinding
from cw_tui.engine.run.ownership import require_owner
from cw_tui.engine.run.request import Request, Rewind
from cw_tui.store import commands, ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import Status, project_status
from cw_tui.store.waiting import wait_for

WHIP_LIMIT = 100_000
ENGINE_STARTS = 3
STOP_SECONDS = 30


def queue_whip(project: Project, text: str, agents: list[str]) -> list[ledger.Entry]:
    """It goes first at each agent's next stop, and sets one going again that had stopped. It needs an engine."""
    require_owner(project, "Sending a whip")
    if not text.strip():
        raise UsageProblem("The whip is empty. Write what the agent should do.")
    if len(text.encode(errors="replace")) > WHIP_LIMIT:
        raise UsageProblem(f"The whip is over {WHIP_LIMIT:,} bytes. Put the text in a file, and name that file.")
    with Store(project) as store, store.transaction():
        return [ledger.queue(store, agent, "owner", text) for agent in agents]


def carry_on(project: Project, agent: str | None = None, answer: str | None = None) -> str:
    """Goes on with an agent that stopped, first giving it the owner's answer. Starts the engine if need be."""
    status = _status_of_run(project, agent)
    if answer:
        queue_whip(project, answer, [card["name"] for card in status["agents"] if agent in (None, card["name"])])
    reply = _send(project, "continue", agent, None) if status["engine"]["alive"] else None
    if reply and reply != commands.NOT_SUPERVISING:
        return reply
    start_engine(project, Request("revive", mode=None, resumes=_going_on_with(status, agent)))
    return "The engine is running again."


def stop(project: Project, agent: str | None = None) -> str:
    """Also ends a turn that a dead engine left running."""
    status = _status_of_run(project, agent)
    if status["stop_reason"] and not status["engine"]["alive"]:
        return f"Nothing is running: the run has ended ({status['stop_reason']})."
    reply = _errand(project, "stop", agent)
    if agent is None:
        wait_for(project, lambda: not engine_lock(project).is_held(), STOP_SECONDS)
    return reply


def accept(project: Project, agent: str | None = None, request: Request | None = None) -> str:
    """Takes the plan, the tests and the verify commands as they are now as the baseline, and lists what changed."""
    _status_of_run(project, agent)
    require_owner(project, "cw accept")
    return _errand(project, "accept", agent, request)


def accept_as_shown(project: Project, agent: str, items: list[str], diff: str) -> str:
    """Takes just these changes, and goes on with that agent if they had stopped it."""
    _status_of_run(project, agent)
    require_owner(project, "Accepting a change")
    _errand(project, "accept", agent, shown={"items": items, "diff": diff})
    if agent in _stopped(project_status(project), [Stop.NEEDS_HUMAN]):
        carry_on(project, agent)
    return f"Accepted for {agent}: {listed(items, 3, '. ')}."


def save_plan(project: Project, agent: str, opened: str, edited: str) -> str:
    """Merges the owner's edit into that agent's plan. Where both changed a line, the owner wins."""
    _status_of_run(project, agent)
    require_owner(project, "Editing the plan")
    return _errand(project, "edit-plan", agent, opened=opened, edited=edited)


def set_limits(project: Project, agent: str | None = None, **limits: Any) -> str:
    """Takes `max_rounds`, `max_wall_clock` (such as "12h") and `max_cost_usd`: the shared ones, or one agent's own.

    Agents that they had stopped go on.
    """
    status = _status_of_run(project, agent)
    require_owner(project, "Changing the budget")
    if (reply := _errand(project, "limits", agent, **limits)) != commands.NOT_SUPERVISING:
        return reply
    resumes = [agent] if agent else _stopped(status, BUDGET_STOPS) or _going_on_with(status, None)
    start_engine(project, Request("revive", mode=None, resumes=resumes))
    return "The limits are changed, and the engine is running again."


def decide(
    project: Project, agent: str, status: Literal["done", "continue", "blocked", "needs-human"], prompt: str = ""
) -> str:
    """Answers the human judge, for an agent whose state is `awaiting-decision`."""
    require_owner(project, "Deciding a round")
    if not (reply := _send(project, "decide", agent, None, status=status, prompt=prompt)):
        raise Problem("The engine is not running, so nobody is asking. `cw run` starts it.")
    return reply


def rewind(project: Project, wish: Rewind) -> str:
    _status_of_run(project, None)
    require_owner(project, "cw rewind")
    with Store(project) as store:
        Rewinding(store, wish, ())  # a wish that cannot be met is refused with its own exit code, and starts no engine
    return _errand(project, "rewind", None, None, **asdict(wish))


def _status_of_run(project: Project, agent: str | None) -> Status:
    status = project_status(project)
    if status["run"] is None:
        raise Problem(f"There has been no run in {project.root}. `cw run` starts one.")
    if agent:
        known_agent(agent, (card["name"] for card in status["agents"]))
    return status


def _going_on_with(status: Status, agent: str | None) -> list[str]:
    """Agents that the owner stopped go on together. One that stopped for a reason of its own goes on alone."""
    if agent is None:
        return _stopped(status, set(Stop) - {Stop.DONE}) if status["stop_reason"] else []
    by_the_owner = _stopped(status, [Stop.STOPPED, Stop.ABORTED])
    return by_the_owner if agent in by_the_owner else [agent]


def _stopped(status: Status, reasons: Collection[Stop]) -> list[str]:
    return [card["name"] for card in status["agents"] if card["stop_reason"] in reasons]


def _errand(
    project: Project, kind: commands.Kind, agent: str | None, request: Request | None = None, /, **arguments: object
) -> str:
    if not (reply := _send(project, kind, agent, request or Request("errand", mode=None), **arguments)):
        raise Problem(f"The engine ended without a reply. Its log is {project.log_path}.")
    return reply


def _send(
    project: Project, kind: commands.Kind, agent: str | None, start: Request | None, /, **arguments: object
) -> str | None:
    """None if no engine took the command."""
    with Store(project) as store:
        command, engine = commands.send(store, kind, agent, **arguments), engine_lock(project)
        try:
            for _ in range(ENGINE_STARTS):  # an engine may be just leaving
                if start:
                    ensure_engine(project, start)
                wait_for(project, lambda: commands.reply_to(store, command) or not engine.is_held())
                if reply := commands.reply_to(store, command):
                    if reply.refused:
                        raise Problem(reply.text)
                    return reply.text
        finally:
            commands.withdraw(store, command)
    return None
