"""What the next round of a run, or the next nudge of a poke, would be. Nothing is sent."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.agents.contract import NoSession, State, Unavailable
from adapters.errors import Problem
from cw_tui.client.start.meant_backlog import backlog_to_try, continued_run
from cw_tui.client.start.run import PreparedRun
from cw_tui.config.settings import AgentEntry
from cw_tui.core.judging.poke import judge_poke
from cw_tui.core.stops import Stop
from cw_tui.engine.assignment.workplace import home_folder
from cw_tui.engine.run.dry_run import DryRun, dry_run
from cw_tui.engine.run.quiet_look import looking_at
from cw_tui.engine.worker.choosing import choose_adapter, require_conversation
from cw_tui.store.project import Project

if TYPE_CHECKING:
    from cw_tui.client.start.work import PreparedWork


@dataclass(frozen=True)
class ObservedConversation:
    session: str | None
    channel: str
    state: State


@dataclass(frozen=True)
class NextNudge:
    adapter: str
    conversation: ObservedConversation | None
    """None if looking at it would disturb the agent."""
    text: str
    is_due: bool


def judge_next_round(run: PreparedRun, agents: Sequence[AgentEntry], warn: Callable[[str], None]) -> dict[str, DryRun]:
    if any(agent.judge.kind == "human" for agent in agents):
        warn("A dry run asks you nothing, so the rules stand in for the human judge.")
    results = {agent.name: asyncio.run(dry_run(run.project, run.request, run.loaded, agent)) for agent in agents}
    warnings = [warning for result in results.values() for warning in result.warnings]
    for warning in dict.fromkeys(warnings):
        warn(warning)
    return results


def work_to_try(run: PreparedRun, *, from_head: bool) -> PreparedWork | None:
    """None if it is about a plan. Uncommitted checks never hold up a run that continues."""
    request = backlog_to_try(run.project, run.request)
    if request is None:
        return None
    from cw_tui.client.start.work import prepare_work  # a plan does without the backlog's modules

    continues = continued_run(run.project, run.request) is not None
    return asyncio.run(prepare_work(run.project, request, from_head=from_head or continues))


def judge_backlog(project: Project, work: PreparedWork, warn: Callable[[str], None]) -> DryRun:
    from cw_tui.client.start.work_trial import try_work

    result = asyncio.run(try_work(project, work))
    for warning in result.warnings:
        warn(warning)
    return result


async def next_nudge(project: Project, agent: AgentEntry) -> NextNudge:
    cwd = home_folder(project, agent)
    adapter = agent.adapter
    try:
        if adapter == "auto":
            choice = await choose_adapter(project, cwd, agent.session, to_poke=True)
            adapter = choice.adapter
        conversation = await _observe(project, agent, adapter, cwd)
    except Unavailable as error:
        stop = Stop.AGENT_GONE if isinstance(error, NoSession) else Stop.ERROR
        raise Problem(str(error), exit_code=stop.exit_code) from error
    state = conversation.state if conversation else State.IDLE
    decision = judge_poke(None, is_asking=state is State.AWAITING_INPUT, text=agent.poke.text)
    is_due = state in (State.IDLE, State.AWAITING_INPUT, State.ERROR)
    return NextNudge(adapter, conversation, decision.instruction, is_due)


async def _observe(project: Project, settings: AgentEntry, adapter: str, cwd: Path) -> ObservedConversation | None:
    async with looking_at(project, settings, adapter, cwd, {}) as agent:
        if not agent:
            return None
        require_conversation(agent, adapter, settings.session)
        observation = await agent.observe(None)
        return ObservedConversation(agent.session, agent.channel, observation.state)
