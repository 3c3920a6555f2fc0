"""Joining an adapter to the engine: its context, its memory, and its calls."""

from __future__ import annotations

import asyncio
from collections import UserDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from adapters.agents import registry
from adapters.agents.contract import Agent, Call, Context, ProgramMissing
from adapters.agents.support.standalone import standalone_context
from adapters.errors import Problem
from cw_tui.config.loading import check_options
from cw_tui.config.settings import AgentEntry
from cw_tui.core.cost import Tariff
from cw_tui.engine.run.ownership import agent_marks
from cw_tui.engine.worker.choosing import choose_adapter, require_conversation, session_wanted
from cw_tui.engine.worker.post import Post
from cw_tui.engine.worker.program_update import LONGEST_AT_START, UPDATING, UpdateWait
from cw_tui.store import calls, rooms
from cw_tui.store.locks import is_serving
from cw_tui.store.project import Project
from cw_tui.store.runs import load_agent, save_agent


class _Memory(UserDict[str, Any]):
    def __init__(self, post: Post) -> None:
        self._post = post
        self.data = load_agent(post.shared.store, post.shared.run, post.name, "memory")
        self._share_session()

    def __setitem__(self, key: str, value: Any) -> None:
        # A list or a table may be the stored one, changed in place.
        if key not in self.data or self.data[key] != value or isinstance(value, list | dict):
            before, self.data[key] = self.data.get(key), value
            with self._post.shared.store.transaction():
                self._save()
                if key == "session":
                    self._take_room_along(before, value)

    def __delitem__(self, key: str) -> None:
        del self.data[key]
        self._save()

    def _save(self) -> None:
        save_agent(self._post.shared.store, self._post.shared.run, self._post.name, "memory", self.data)
        self._share_session()

    def _take_room_along(self, before: str | None, session: str | None) -> None:
        """A Room's binding follows when its conversation gets an id, or is replaced."""
        post, shared = self._post, self._post.shared
        room = rooms.binding_of_agent(shared.store, post.name)
        if room and (room.session == before or not post.supervised or is_serving(shared.project)):
            rooms.move_binding(shared.store, rooms.Binding(post.name, self.data["bound as"][0], session or "new"))

    def _share_session(self) -> None:
        self._post.shared.sessions[self._post.name] = self.data.get("session") or ""


class _Calls:
    def __init__(self, post: Post) -> None:
        self._store, self._run, self._agent = post.shared.store, post.shared.run, post.name

    def recent(self, source: str) -> Sequence[Call]:
        return calls.recent(self._store, self._run, self._agent, source)

    def claim(self, call: Call) -> None:
        calls.claim(self._store, call.id, self._agent)

    def reply(self, call: Call, text: str | None) -> bool:
        return calls.close(self._store, call.id, text)


def settings_for_context(settings: AgentEntry) -> dict[str, Any]:
    guard = settings.guard
    return {
        "name": settings.name,
        "options": settings.options,
        "channel": settings.channel,
        "session": session_wanted(settings.session),
        "join": settings.join,
        "verify": tuple(settings.evidence.verify),
        "turn_timeout": guard.wait_for_agent_idle,
        "poll_interval": guard.poll_interval,
        "auto_approve": guard.auto_approve,
        "human_idle": guard.require_human_idle,
        "restore_focus": guard.restore_focus,
        "ocr": settings.ocr.model_dump(),
    }


async def connect(post: Post) -> Agent:
    """Raises `Unavailable` or `Problem`."""
    shared, memory = post.shared, _Memory(post)
    settings = _as_bound(post, memory)
    name = await _adapter_name(post, memory) if settings.adapter == "auto" else settings.adapter
    asked_for = [name, settings.model_dump(mode="json", include={"session"})["session"]]
    earlier = memory.get("bound as", asked_for)
    if earlier[0] != name or (earlier != asked_for and asked_for[1] not in ("latest", memory.get("session"))):
        memory.clear()  # the owner has named another agent or conversation
        post.progress.briefed, post.progress.meters, post.progress.dispatch = False, None, None
        post.save()
    memory["bound as"] = asked_for
    post.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    fields = settings_for_context(settings)
    fields["verify"] = tuple(map(post.workplace.relocated, settings.evidence.verify))
    context = Context(
        project=shared.project.root,
        cwd=post.cwd,
        state_dir=post.state_dir,
        memory=memory,
        wake=post.wake,
        watcher=shared.watcher,
        calls=_Calls(post),
        taken=lambda session: any(bound == session and who != post.name for who, bound in shared.sessions.items()),
        env={**post.workplace.env, **agent_marks(shared.project, post.name)},
        **fields,
    )
    agent = registry.load(name)(context)
    post.show(adapter=name)
    try:
        await _connect_after_update(post, agent)
        if shared.mode == "poke":
            require_conversation(agent, name, settings.session)
        _check_cost_is_known(post, agent, name)
    except BaseException:
        await agent.close()
        raise
    if post.supervised:
        post.note("start", f"Rights from cw: {_rights_of(agent)}.")
    return agent


def planned_rights(project: Project, settings: AgentEntry, cwd: Path) -> str:
    """What a run with these settings would give its agent. Raises `Unavailable`."""
    context = standalone_context(cwd, project.state_dir, project=project.root, **settings_for_context(settings))
    return _rights_of(registry.load(settings.adapter)(context))


def _rights_of(agent: Agent) -> str:
    approvals = "its permission requests are granted (guard.auto_approve)" if _approves_for(agent) else ""
    given = "; ".join(filter(None, [agent.rights, approvals]))
    return given or "none beyond the agent's own settings"


def _approves_for(agent: Agent) -> bool:
    return agent.context.auto_approve and type(agent).settle_approval is not Agent.settle_approval


async def _connect_after_update(post: Post, agent: Agent) -> None:
    """A program that this run has never started is more likely misnamed than updating, so that fails at once."""
    update = UpdateWait(post, LONGEST_AT_START)
    while True:
        try:
            return await agent.connect()
        except ProgramMissing:
            if post.progress.dispatch is None or (rest := update.rest()) is None:
                raise
        post.enter("waiting", UPDATING)
        await asyncio.sleep(rest)


def tariff_of(post: Post) -> Tariff:
    return Tariff(**post.settings.prices.model_dump())


def bound_settings(agent: AgentEntry, room: rooms.Binding) -> AgentEntry:
    """One adapter's options and channel mean nothing to another."""
    foreign = {} if agent.adapter in ("auto", room.adapter) else {"options": {}, "channel": "auto"}
    return agent.model_copy(update={"adapter": room.adapter, "session": room.session, **foreign})


def _as_bound(post: Post, memory: _Memory) -> AgentEntry:
    """Mentions go to the conversation that `cw room serve` bound. A plan that has or names its own keeps that."""
    settings = post.settings
    if not (room := rooms.binding_of_agent(post.shared.store, post.name)):
        return settings
    has_own = memory.get("session") or settings.session != "latest" or settings.adapter not in ("auto", room.adapter)
    if post.supervised and not is_serving(post.shared.project):
        return settings
    if post.supervised and has_own:
        # The Room goes along, and must not be led into a conversation that nobody has named.
        would_pick = settings.session == "latest" and not memory.get("session")
        return settings.model_copy(update={"session": "new"}) if would_pick else settings
    if room.session == "new" and memory.get("session"):
        memory["bound as"] = ["", ""]  # unlike any binding, so that the earlier conversation is forgotten
    return bound_settings(settings, room)


async def _adapter_name(post: Post, memory: _Memory) -> str:
    if "bound as" in memory:
        return str(memory["bound as"][0])
    to_poke = post.shared.mode == "poke"
    choice = await choose_adapter(post.shared.project, post.cwd, post.settings.session, to_poke=to_poke)
    check_options(post.settings.model_copy(update={"adapter": choice.adapter}), post.shared.loaded.origin)
    post.note("start", f"The agent is {choice.adapter}: {choice.reason}.")
    return choice.adapter


def _check_cost_is_known(post: Post, agent: Agent, name: str) -> None:
    tariff = tariff_of(post)
    known = agent.reports == "cost" or (tariff.prices_tokens if agent.reports == "tokens" else tariff.turn is not None)
    if known and not post.progress.cost_unknown:
        post.show(cost_usd=round(post.progress.cost_usd, 6))
    if post.has_cost_cap and not known:
        said, remedy = {
            "tokens": ("only tokens", "prices.input and prices.output (USD for a million tokens)"),
            "nothing": ("no usage", "prices.turn (USD for one turn)"),
        }[agent.reports]
        raise Problem(f"guard.max_cost_usd cannot be kept: {name} reports {said}. Set {remedy}, or remove the cap.")
