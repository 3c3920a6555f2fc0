"""What the owner can tell a run. Each function blocks, returns a message for them, and raises `Problem` to refuse.

`agent=None` means every agent.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict
from typing import Any, Literal

from adapters.errors import Problem, UsageProblem
from cw_tui.client.agent_names import agent_names, no_run_message, require_agent
from cw_tui.client.launch import start_engine
from cw_tui.client.look.status_words import holds_a_task, is_supervising
from cw_tui.client.steer.engine_commands import send_starting_engine, send_to_running_engine
from cw_tui.client.steer.limits import own_limit_reached, require_room, shared_limit_reached
from cw_tui.core.guards import BUDGET_STOPS
from cw_tui.core.stops import Stop
from cw_tui.core.units import listed
from cw_tui.engine.checkpoints.destinations import RewindPlan
from cw_tui.engine.ownership import require_owner
from cw_tui.engine.request import Request, Rewind
from cw_tui.engine.run.choosing_run import settings_of_request
from cw_tui.store import commands, ledger
from cw_tui.store.database import Store
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.status import Status, project_status, read_status
from cw_tui.store.waiting import wait_for

WHIP_LIMIT = 100_000
STOP_SECONDS = 30
_ANSWER_INSTEAD = '`cw answer ID "TEXT"` continues a parked task, or asks a landed one for a follow-up.'


def queue_whip(project: Project, text: str, agents: list[str]) -> list[ledger.Entry]:
    """It goes first at each agent's next stop, and continues an agent that had stopped. It needs an engine."""
    require_owner(project, "Sending a whip")
    if not text.strip():
        raise UsageProblem("The whip is empty. Write what the agent should do.")
    if len(text.encode(errors="replace")) > WHIP_LIMIT:
        raise UsageProblem(f"The whip is over {WHIP_LIMIT:,} bytes. Put the text in a file, and name that file.")
    with Store(project) as store, store.transaction():
        status = read_status(store)
        if status["mode"] == "backlog":
            require_tasks_in_hand(status, agents)
        return [ledger.queue(store, agent, "owner", text) for agent in agents]


def require_tasks_in_hand(status: Status, agents: Collection[str] = ()) -> list[str]:
    """Returns the workers of a backlog that can take a whip. Any other's turn would run in the owner's checkout."""
    if not is_supervising(status):
        raise Problem(f"The backlog is not running, so no agent has a task to be whipped on. {_ANSWER_INSTEAD}")
    busy = [card["name"] for card in status["agents"] if holds_a_task(card)]
    for agent in agents:
        if agent not in busy:
            raise Problem(f"{agent} has no task in hand. {_ANSWER_INSTEAD}")
    if not busy:
        raise Problem(f"No worker has a task in hand. {_ANSWER_INSTEAD}")
    return busy


def continue_agent(project: Project, agent: str | None = None, answer: str | None = None) -> str:
    """Continues an agent that stopped, first giving it the owner's answer. Starts the engine if need be."""
    status = _require_run(project, agent)
    if answer:
        queue_whip(project, answer, [agent] if agent else agent_names(status))
    if status["engine"]["alive"]:
        reply = send_to_running_engine(project, "continue", agent)
        if reply and reply != commands.NOT_SUPERVISING:
            return reply
    is_follow_up = status["mode"] != "backlog" and agent in _agents_stopped_by(status, [Stop.DONE])
    if agent and is_follow_up:
        _require_budget_for_follow_up(project, status, agent)
    _restart_engine(project, _agents_to_continue(status, agent))
    return "The engine is running again."


def stop(project: Project, agent: str | None = None) -> str:
    """Also ends a turn that a dead engine left running."""
    status = _require_run(project, agent)
    if status["stop_reason"] and not status["engine"]["alive"]:
        return f"Nothing is running: the run has ended ({status['stop_reason']})."
    reply = send_starting_engine(project, "stop", agent)
    if agent is None:
        wait_for(project, lambda: not engine_lock(project).is_held(), STOP_SECONDS)
    return reply


def accept(project: Project, agent: str | None = None, request: Request | None = None) -> str:
    """Takes the plan, the tests and the verify commands as they are now as the baseline, and lists what changed."""
    _require_run(project, agent)
    require_owner(project, "cw accept")
    return send_starting_engine(project, "accept", agent, request=request)


def accept_as_shown(project: Project, agent: str, items: list[str], diff: str) -> str:
    """Accepts only these changes, and continues that agent if they had stopped it."""
    _require_run(project, agent)
    require_owner(project, "Accepting a change")
    send_starting_engine(project, "accept", agent, {"shown": {"items": items, "diff": diff}})
    if agent in _agents_stopped_by(project_status(project), [Stop.NEEDS_HUMAN]):
        continue_agent(project, agent)
    return f"Accepted for {agent}: {listed(items, 3, '. ')}."


def save_plan(project: Project, agent: str, opened: str, edited: str) -> str:
    """Merges the owner's edit into that agent's plan. Where both changed a line, the owner wins."""
    _require_run(project, agent)
    require_owner(project, "Editing the plan")
    return send_starting_engine(project, "edit-plan", agent, {"opened": opened, "edited": edited})


def set_limits(project: Project, agent: str | None = None, **limits: Any) -> str:
    """Takes limits by their settings, such as `max_wall_clock="12h"`: the shared ones, or one agent's own.

    Each must be above what is spent, or None for no limit. Agents that the old limits had stopped continue.
    """
    status = _require_run(project, agent)
    require_owner(project, "Changing the budget")
    require_room(status, agent, limits)
    reply = send_starting_engine(project, "limits", agent, limits)
    if reply != commands.NOT_SUPERVISING:
        return reply
    if agent:
        _restart_engine(project, [agent])
    else:
        _restart_engine(project, _agents_stopped_by(status, BUDGET_STOPS) or _agents_to_continue(status, None))
    return "The limits are changed, and the engine is running again."


def decide(
    project: Project, agent: str, status: Literal["done", "continue", "blocked", "needs-human"], prompt: str = ""
) -> str:
    """Answers the human judge, for an agent whose state is `awaiting-decision`."""
    require_owner(project, "Deciding a round")
    reply = send_to_running_engine(project, "decide", agent, {"status": status, "prompt": prompt})
    if not reply:
        raise Problem("The engine is not running, so nobody is asking. `cw run` starts it.")
    return reply


def rewind(project: Project, target: Rewind) -> str:
    _require_run(project, None)
    require_owner(project, "cw rewind")
    with Store(project) as store:
        RewindPlan(store, target)  # refuses a bad target with its own exit code, before an engine starts
    return send_starting_engine(project, "rewind", None, asdict(target))


def _require_run(project: Project, agent: str | None) -> Status:
    status = project_status(project)
    if status["run"] is None:
        raise Problem(no_run_message(project.root))
    if agent:
        require_agent(agent, agent_names(status))
    return status


def _require_budget_for_follow_up(project: Project, status: Status, agent: str) -> None:
    """Or the engine would only find it done again, and leave the whip in the queue."""
    loaded = settings_of_request(project, Request("revive", mode=None))
    reached = shared_limit_reached(status, loaded) or own_limit_reached(status, loaded, agent)
    if reached:
        raise Problem(f"{reached.message} Raise the budget first.")


def _restart_engine(project: Project, agents: list[str]) -> None:
    """With the stored settings. Of the agents that have stopped, only these continue."""
    start_engine(project, Request("revive", mode=None, resumes=agents))


def _agents_to_continue(status: Status, agent: str | None) -> list[str]:
    """Agents that the owner stopped continue together. One that stopped for a reason of its own continues alone."""
    if agent is None:
        return _agents_stopped_by(status, set(Stop) - {Stop.DONE}) if status["stop_reason"] else []
    stopped_by_owner = _agents_stopped_by(status, [Stop.STOPPED, Stop.ABORTED])
    return stopped_by_owner if agent in stopped_by_owner else [agent]


def _agents_stopped_by(status: Status, reasons: Collection[Stop]) -> list[str]:
    return [card["name"] for card in status["agents"] if card["stop_reason"] in reasons]
