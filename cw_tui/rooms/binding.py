"""Choosing, once, the conversation that a seat's mentions go to."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from adapters.agents import registry
from adapters.agents.binding import choose_session, same_path
from adapters.agents.contract import Agent, Session, Unavailable
from adapters.agents.standalone import standalone_context
from adapters.errors import UsageProblem
from adapters.room.faults import Blocked
from cw_tui.config.loading import Loaded
from cw_tui.config.settings import AgentEntry, SessionMatch
from cw_tui.engine.choosing import all_sessions, choose_adapter
from cw_tui.engine.connection import bound_settings
from cw_tui.engine.opening import is_unfinished
from cw_tui.store import runs
from cw_tui.store.database import Store
from cw_tui.store.handover import ask_engine_to_leave
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.rooms import Binding, binding_of_agent
from cw_tui.store.status import read_status

Ask = Callable[[Sequence[tuple[str, Session]]], tuple[str, Session]]
"""Picks one of several open conversations, each with its adapter."""


def choose_agent(loaded: Loaded, named: str | None, stored: Binding | None) -> AgentEntry:
    fitting = [agent for agent in loaded.agents if stored and not named and agent.name == stored.agent]
    if len(fitting := fitting or loaded.named(named)) > 1:
        raise UsageProblem(f"There are several agents. Choose with --name: {', '.join(a.name for a in fitting)}.")
    return fitting[0]


def _binding_of_run(store: Store, agent: str) -> Binding | None:
    """The conversation that the agent has in a run that is going on, or can go on."""
    run = runs.latest_run(store)
    if not run or not (is_unfinished(run) or engine_lock(store.project).is_held()):
        return None
    memory = runs.load_agent(store, run["id"], agent, "memory") or {}
    if "bound as" not in memory:
        return None
    adapter, asked_for = memory["bound as"]
    return Binding(agent, adapter, memory.get("session") or (asked_for if isinstance(asked_for, str) else "latest"))


async def choose_binding(
    store: Store, agent: AgentEntry, adapter: str | None, session: str | None, ask: Ask
) -> Binding:
    """The one named, else the stored one, else the run's, else the only open one, else a new one."""
    project, adapter = store.project, adapter or agent.adapter
    known = binding_of_agent(store, agent.name) or _binding_of_run(store, agent.name)
    if known and adapter in ("auto", known.adapter) and session in (None, known.session):
        return known
    wanted, cwd = session or agent.session, project.root / agent.cwd
    try:
        if adapter == "auto":
            is_open_question = wanted == "latest" and agent.join
            found = await all_sessions(project, list(registry.AUTOMATIC)) if is_open_question else []
            if here := [(name, each) for name, each in found if each.open and same_path(each.cwd, cwd)]:
                return _the_only(agent, here, ask)
            adapter = (await choose_adapter(project, cwd, wanted)).adapter
        return await _within(project, bound_settings(agent, Binding(agent.name, adapter, "")), wanted, ask)
    except Unavailable as fault:
        raise Blocked(str(fault)) from None


def agreed_with_engine(store: Store, binding: Binding, *, is_named: bool) -> Binding:
    """A running engine would go on with the agents and the conversations that it has."""
    if not engine_lock(store.project).is_held():
        return binding
    in_use = _binding_of_run(store, binding.agent)
    knows_agent = any(card["name"] == binding.agent for card in read_status(store)["agents"])
    if (knows_agent and in_use in (None, binding)) or ask_engine_to_leave(store):
        return binding
    if in_use is None:
        raise Blocked(f'The run that is going on has no agent "{binding.agent}". Wait for its end, or `cw stop`.')
    if binding.session in ("new", "latest") and not is_named:
        return in_use
    raise Blocked(
        f"The run that is going on uses {described(in_use)}, and an agent has one conversation. "
        f"Bind that one with --adapter {in_use.adapter} --session {in_use.session}, or wait for the run's end."
    )


def described(binding: Binding) -> str:
    conversation = {"new": " in a new conversation", "latest": ""}.get(binding.session)
    where = f" in the conversation {binding.session}" if conversation is None else conversation
    return f"{binding.agent} ({binding.adapter}){where}"


async def _within(project: Project, agent: AgentEntry, wanted: str | SessionMatch, ask: Ask) -> Binding:
    asked_for = dict(wanted) if isinstance(wanted, SessionMatch) else wanted
    fields = {"project": project.root, "options": agent.options, "session": asked_for, "join": agent.join}
    context = standalone_context(project.root / agent.cwd, project.agent_dir(agent.name), **fields)
    adapter = registry.load(agent.adapter)(context)
    if type(adapter).sessions is Agent.sessions:  # it has no conversations to choose from
        return Binding(agent.name, agent.adapter, wanted if isinstance(wanted, str) else "latest")
    try:
        sessions = await adapter.sessions()
    finally:
        await adapter.close()
    if wanted != "latest":
        chosen = choose_session(context, sessions)
        return Binding(agent.name, agent.adapter, chosen.id if chosen else "new")
    if agent.join and (here := [(agent.adapter, s) for s in sessions if s.open and same_path(s.cwd, context.cwd)]):
        return _the_only(agent, here, ask)
    # A channel that only reaches open conversations takes the first that is there when a mention comes.
    return Binding(agent.name, agent.adapter, "new" if agent.channel in ("auto", "headless") else "latest")


def _the_only(agent: AgentEntry, found: list[tuple[str, Session]], ask: Ask) -> Binding:
    adapter, session = found[0] if len(found) == 1 else ask(found)
    return Binding(agent.name, adapter, session.id)
