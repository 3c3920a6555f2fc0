"""Choosing, once, the conversation that a seat's mentions go to.

The whole Room reads the answers, and they can draw on all that the conversation holds. So one that the owner may have
taken part in, open or closed, is bound only if they name or confirm it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from adapters.agents import registry
from adapters.agents.base.long_running import LongRunningAgent
from adapters.agents.contract import Agent, Session, Unavailable
from adapters.agents.support.binding import choose_session, same_path
from adapters.agents.support.standalone import standalone_context
from adapters.errors import UsageProblem
from adapters.room.errors import RoomBlocked
from cw_tui.config.loading import LoadedSettings
from cw_tui.config.settings import AgentEntry, SessionMatch
from cw_tui.engine.worker.choosing import all_sessions, choose_adapter
from cw_tui.engine.worker.room_binding import bound_settings
from cw_tui.store import assignments, runs
from cw_tui.store.database import Store
from cw_tui.store.handover import ask_engine_to_leave
from cw_tui.store.locks import engine_lock
from cw_tui.store.project import Project
from cw_tui.store.rooms import Binding, binding_of_agent
from cw_tui.store.runs import is_unfinished
from cw_tui.store.status import read_status


class Offer(NamedTuple):
    binding: Binding
    title: str


Ask = Callable[[Sequence[Offer]], Binding | None]
"""The conversation that the owner confirms, or None for a new one."""


def choose_agent(loaded: LoadedSettings, named: str | None, stored: Binding | None) -> AgentEntry:
    if stored and not named:
        for agent in loaded.agents:
            if agent.name == stored.agent:
                return agent
    candidates = loaded.named(named)
    if len(candidates) > 1:
        names = ", ".join(agent.name for agent in candidates)
        raise UsageProblem(f"There are several agents. Choose with --name: {names}.")
    return candidates[0]


class _InUse(NamedTuple):
    binding: Binding
    needs_consent: bool
    """cw picked it as the latest, from conversations that may be the owner's."""


def _in_use_by_run(store: Store, agent: str) -> _InUse | None:
    """The conversation that the agent has in a run that is in progress or can be continued."""
    run = runs.latest_run(store)
    if not run:
        return None
    if not is_unfinished(run) and not engine_lock(store.project).is_held():
        return None
    memory = assignments.load(store, run["id"], agent, "conversation") or {}
    if "bound as" not in memory:
        return None
    adapter, asked_for = memory["bound as"]
    session = memory.get("session") or _session_name(asked_for)
    needs_consent = asked_for == "latest" and _picks_conversations(adapter)
    return _InUse(Binding(agent, adapter, session), needs_consent)


def _session_name(wanted: object) -> str:
    """A setting that describes a conversation in place of naming one counts as the latest."""
    return wanted if isinstance(wanted, str) else "latest"


def _picks_conversations(adapter: str) -> bool:
    kind = registry.load(adapter)
    return _lists_conversations(kind) or issubclass(kind, LongRunningAgent)


def _lists_conversations(kind: type[Agent]) -> bool:
    return kind.sessions is not Agent.sessions


async def choose_binding(
    store: Store, agent: AgentEntry, adapter: str | None, session: str | None, ask: Ask
) -> Binding:
    """The one named, else the stored one, else the run's or an open one if that is confirmed, else a new one.

    `adapter` and `session` are the flags, which outrank the agent's settings.
    """
    adapter = adapter or agent.adapter
    chooser = _ConversationChooser(store.project, agent, session, ask)
    stored = binding_of_agent(store, agent.name)
    try:
        in_use = _InUse(stored, needs_consent=False) if stored else _in_use_by_run(store, agent.name)
        if in_use and _fits_flags(in_use.binding, adapter, session):
            return chooser.confirm(in_use)
        if adapter == "auto":
            return await chooser.with_any_adapter()
        return await chooser.with_adapter(adapter)
    except Unavailable as error:
        raise RoomBlocked(str(error)) from None


def _fits_flags(binding: Binding, adapter: str, session: str | None) -> bool:
    return adapter in ("auto", binding.adapter) and session in (None, binding.session)


class _ConversationChooser:
    def __init__(self, project: Project, agent: AgentEntry, session_flag: str | None, ask: Ask) -> None:
        self._project = project
        self._agent = agent
        self._cwd = project.root / agent.cwd
        self._wanted: str | SessionMatch = session_flag or agent.session
        self._is_named = bool(session_flag)
        self._ask = ask

    def confirm(self, in_use: _InUse) -> Binding:
        if self._is_named or not in_use.needs_consent:
            return in_use.binding
        return self._ask_or_new([Offer(in_use.binding, "the run's")])

    async def with_any_adapter(self) -> Binding:
        if self._wanted == "latest" and self._agent.join:
            offers = self._open_here(await all_sessions(self._project, list(registry.AUTOMATIC)))
            if offers:
                return self._one_of(offers)
        choice = await choose_adapter(self._project, self._cwd, self._wanted)
        return await self.with_adapter(choice.adapter)

    async def with_adapter(self, adapter_name: str) -> Binding:
        agent = bound_settings(self._agent, Binding(self._agent.name, adapter_name, ""))
        context = standalone_context(
            self._cwd,
            self._project.agent_dir(agent.name),
            project=self._project.root,
            options=agent.options,
            session=dict(self._wanted) if isinstance(self._wanted, SessionMatch) else self._wanted,
            join=agent.join,
        )
        adapter = registry.load(agent.adapter)(context)
        if not _lists_conversations(type(adapter)):
            return Binding(agent.name, agent.adapter, self._session_without_list(agent.adapter))
        try:
            sessions = await adapter.sessions()
        finally:
            await adapter.close()
        if self._wanted != "latest":
            chosen = choose_session(context, sessions)
            return Binding(agent.name, agent.adapter, chosen.id if chosen else "new")
        offers = self._open_here((agent.adapter, session) for session in sessions)
        if agent.join and offers:
            return self._one_of(offers)
        return Binding(agent.name, agent.adapter, self._session_with_none_open(agent.channel))

    def _session_without_list(self, adapter: str) -> str:
        session = _session_name(self._wanted)
        would_pick_unasked = session == "latest" and not self._is_named and _picks_conversations(adapter)
        return "new" if would_pick_unasked else session

    def _session_with_none_open(self, channel: str) -> str:
        if channel in ("auto", "headless"):
            return "new"
        if not self._is_named:
            raise RoomBlocked(
                f'The channel "{channel}" would take whichever conversation is there when a mention comes, and the '
                "whole Room reads its answers. Name one with --session ID, or allow that with --session latest."
            )
        return "latest"

    def _open_here(self, sessions_with_adapter: Iterable[tuple[str, Session]]) -> list[Offer]:
        return [
            Offer(Binding(self._agent.name, adapter, session.id), session.title)
            for adapter, session in sessions_with_adapter
            if session.open and same_path(session.cwd, self._cwd)
        ]

    def _one_of(self, offers: list[Offer]) -> Binding:
        """`--session latest` names the only open one."""
        if self._is_named and len(offers) == 1:
            return offers[0].binding
        return self._ask_or_new(offers)

    def _ask_or_new(self, offers: list[Offer]) -> Binding:
        return self._ask(offers) or offers[0].binding._replace(session="new")


def agreed_with_engine(store: Store, binding: Binding, *, is_named: bool) -> Binding:
    """A running engine keeps the agents and the conversations that it has, so the binding must fit those."""
    if not engine_lock(store.project).is_held():
        return binding
    in_use = _in_use_by_run(store, binding.agent)
    if _engine_can_serve(store, binding, in_use) or ask_engine_to_leave(store):
        return binding
    if in_use is None:
        raise RoomBlocked(f'The run that is going on has no agent "{binding.agent}". Wait for its end, or `cw stop`.')
    is_undecided = binding.session in ("new", "latest") and not is_named
    if is_undecided and not in_use.needs_consent:
        return in_use.binding
    used = in_use.binding
    raise RoomBlocked(
        f"The run that is going on uses {describe_binding(used)}, and an agent has one conversation. "
        "If the whole Room may read answers from it, "
        f"bind it with --adapter {used.adapter} --session {used.session}. Else wait for the run's end."
    )


def _engine_can_serve(store: Store, binding: Binding, in_use: _InUse | None) -> bool:
    has_agent = any(card["name"] == binding.agent for card in read_status(store)["agents"])
    has_other_conversation = in_use is not None and in_use.binding != binding
    return has_agent and not has_other_conversation


def describe_binding(binding: Binding) -> str:
    agent = f"{binding.agent} ({binding.adapter})"
    if binding.session == "latest":
        return agent
    if binding.session == "new":
        return f"{agent} in a new conversation"
    return f"{agent} in the conversation {binding.session}"
