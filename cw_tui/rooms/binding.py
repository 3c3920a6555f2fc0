"""Choosing, once, the conversation that a seat's mentions go to.

The whole Room reads the answers, and they can draw on all that the conversation holds. So one that the owner may have
taken part in, open or closed, is bound only if they name or confirm it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from adapters.agents import registry
from adapters.agents.base.long_running import Resident
from adapters.agents.contract import Agent, Session, Unavailable
from adapters.agents.support.binding import choose_session, same_path
from adapters.agents.support.standalone import standalone_context
from adapters.errors import UsageProblem
from adapters.room.faults import Blocked
from cw_tui.config.loading import Loaded
from cw_tui.config.settings import AgentEntry, SessionMatch
from cw_tui.engine.run.opening import is_unfinished
from cw_tui.engine.worker.choosing import all_sessions, choose_adapter
from cw_tui.engine.worker.connection import bound_settings
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.handover import ask_engine_to_leave
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.rooms import Binding, binding_of_agent
from cw_tui.store.status import read_status


class Offer(NamedTuple):
    binding: Binding
    title: str


Ask = Callable[[Sequence[Offer]], Binding | None]
"""The conversation that the owner confirms, or None for a new one."""


def choose_agent(loaded: Loaded, named: str | None, stored: Binding | None) -> AgentEntry:
    fitting = [agent for agent in loaded.agents if stored and not named and agent.name == stored.agent]
    if len(fitting := fitting or loaded.named(named)) > 1:
        raise UsageProblem(f"There are several agents. Choose with --name: {', '.join(a.name for a in fitting)}.")
    return fitting[0]


class _InUse(NamedTuple):
    binding: Binding
    is_picked: bool
    """By cw, as the latest, from conversations that may be the owner's."""


def _in_use_by_run(store: Store, agent: str) -> _InUse | None:
    """The conversation that the agent has in a run that is going on, or can go on."""
    run = runs.latest_run(store)
    if not run or not (is_unfinished(run) or engine_lock(store.project).is_held()):
        return None
    memory = runs.load_agent(store, run["id"], agent, "memory") or {}
    if "bound as" not in memory:
        return None
    adapter, asked_for = memory["bound as"]
    session = memory.get("session") or (asked_for if isinstance(asked_for, str) else "latest")
    return _InUse(Binding(agent, adapter, session), asked_for == "latest" and _picks_conversations(adapter))


def _picks_conversations(adapter: str) -> bool:
    kind = registry.load(adapter)
    return kind.sessions is not Agent.sessions or issubclass(kind, Resident)


def _confirmed(in_use: _InUse, ask: Ask) -> Binding:
    if not in_use.is_picked:
        return in_use.binding
    return ask([Offer(in_use.binding, "the run's")]) or in_use.binding._replace(session="new")


async def choose_binding(
    store: Store, agent: AgentEntry, adapter: str | None, session: str | None, ask: Ask
) -> Binding:
    """The one named, else the stored one, else the run's or an open one if that is confirmed, else a new one."""
    project, adapter = store.project, adapter or agent.adapter
    wanted, cwd = session or agent.session, project.root / agent.cwd
    stored = binding_of_agent(store, agent.name)
    try:
        in_use = _InUse(stored, is_picked=False) if stored else _in_use_by_run(store, agent.name)
        if in_use and adapter in ("auto", in_use.binding.adapter) and session in (None, in_use.binding.session):
            return in_use.binding if session else _confirmed(in_use, ask)
        if adapter == "auto":
            is_open_question = wanted == "latest" and agent.join
            found = await all_sessions(project, list(registry.AUTOMATIC)) if is_open_question else []
            if here := [(name, each) for name, each in found if each.open and same_path(each.cwd, cwd)]:
                return _one_of_the_open(agent, here, ask, is_named=bool(session))
            adapter = (await choose_adapter(project, cwd, wanted)).adapter
        settings = bound_settings(agent, Binding(agent.name, adapter, ""))
        return await _within(project, settings, wanted, ask, is_named=bool(session))
    except Unavailable as fault:
        raise Blocked(str(fault)) from None


def agreed_with_engine(store: Store, binding: Binding, *, is_named: bool) -> Binding:
    """A running engine would go on with the agents and the conversations that it has."""
    if not engine_lock(store.project).is_held():
        return binding
    in_use = _in_use_by_run(store, binding.agent)
    knows_agent = any(card["name"] == binding.agent for card in read_status(store)["agents"])
    if (knows_agent and (in_use is None or in_use.binding == binding)) or ask_engine_to_leave(store):
        return binding
    if in_use is None:
        raise Blocked(f'The run that is going on has no agent "{binding.agent}". Wait for its end, or `cw stop`.')
    used, is_undecided = in_use.binding, binding.session in ("new", "latest") and not is_named
    if is_undecided and not in_use.is_picked:
        return used
    raise Blocked(
        f"The run that is going on uses {described(used)}, and an agent has one conversation. If the whole Room may "
        f"read answers from it, bind it with --adapter {used.adapter} --session {used.session}. "
        "Else wait for the run's end."
    )


def described(binding: Binding) -> str:
    conversation = {"new": " in a new conversation", "latest": ""}.get(binding.session)
    where = f" in the conversation {binding.session}" if conversation is None else conversation
    return f"{binding.agent} ({binding.adapter}){where}"


async def _within(
    project: Project, agent: AgentEntry, wanted: str | SessionMatch, ask: Ask, *, is_named: bool
) -> Binding:
    asked_for = dict(wanted) if isinstance(wanted, SessionMatch) else wanted
    fields = {"project": project.root, "options": agent.options, "session": asked_for, "join": agent.join}
    context = standalone_context(project.root / agent.cwd, project.agent_dir(agent.name), **fields)
    adapter = registry.load(agent.adapter)(context)
    if type(adapter).sessions is Agent.sessions:  # it lists no conversations to choose from
        session = wanted if isinstance(wanted, str) else "latest"
        would_pick = session == "latest" and not is_named and _picks_conversations(agent.adapter)
        return Binding(agent.name, agent.adapter, "new" if would_pick else session)
    try:
        sessions = await adapter.sessions()
    finally:
        await adapter.close()
    if wanted != "latest":
        chosen = choose_session(context, sessions)
        return Binding(agent.name, agent.adapter, chosen.id if chosen else "new")
    if agent.join and (here := [(agent.adapter, s) for s in sessions if s.open and same_path(s.cwd, context.cwd)]):
        return _one_of_the_open(agent, here, ask, is_named=is_named)
    if agent.channel in ("auto", "headless"):
        return Binding(agent.name, agent.adapter, "new")
    if not is_named:
        raise Blocked(
            f'The channel "{agent.channel}" would take whichever conversation is there when a mention comes, and the '
            "whole Room reads its answers. Name one with --session ID, or allow that with --session latest."
        )
    return Binding(agent.name, agent.adapter, "latest")


def _one_of_the_open(agent: AgentEntry, found: list[tuple[str, Session]], ask: Ask, *, is_named: bool) -> Binding:
    """`--session latest` names the only one."""
    offers = [Offer(Binding(agent.name, adapter, session.id), session.title) for adapter, session in found]
    if is_named and len(offers) == 1:
        return offers[0].binding
    return ask(offers) or offers[0].binding._replace(session="new")
