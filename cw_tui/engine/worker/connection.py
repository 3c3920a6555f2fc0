"""Giving an assignment an adapter of its own, bound to its conversation."""

from __future__ import annotations

import asyncio
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from adapters.agents.contract import Agent, Call, Context, ProgramMissing, Unavailable, Watcher
from adapters.errors import Problem
from cw_tui.config.fallback import Fallback, fallbacks_of
from cw_tui.config.loading import check_options
from cw_tui.config.settings import AgentEntry
from cw_tui.core.cost import Tariff
from cw_tui.core.guards import COST, TOKENS
from cw_tui.core.states.activity import Activity
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.conversation import BOUND_AS
from cw_tui.engine.assignment.new_agent import new_worker_agent
from cw_tui.engine.assignment.prices import PriceKeys, is_cost_known, require_known_cost, require_known_tokens
from cw_tui.engine.assignment.reserve import fallback_folder
from cw_tui.engine.assignment.workplace import Workplace
from cw_tui.engine.ownership import agent_marks
from cw_tui.engine.worker.adapter_context import rights_of, settings_for_context
from cw_tui.engine.worker.choosing import choose_adapter, require_conversation
from cw_tui.engine.worker.metering import tariff_of
from cw_tui.engine.worker.program_update import LONGEST_AT_START, UPDATING, UpdateWait
from cw_tui.engine.worker.room_binding import settings_with_room, take_room_along
from cw_tui.engine.worker.waits import Waits
from cw_tui.store import calls
from cw_tui.store.database import Store


class Place(NamedTuple):
    """Where an adapter keeps what it knows of its conversation."""

    memory: MutableMapping[str, Any]
    folder: Path


@dataclass(frozen=True)
class Connector:
    watcher: Watcher
    assignments: Sequence[Assignment]
    """All of the run's, since no two may share a conversation."""
    settings_origin: str
    reading_only: bool = False
    """For `cw doctor`, whose agents are connected but sent nothing."""
    _checked: set[str] = field(default_factory=set)
    """The workers whose fallbacks are known to be fit."""

    async def connect(self, assignment: Assignment, workplace: Workplace, waits: Waits) -> Agent:
        """Raises `Unavailable` or `Problem`."""
        assignment.conversation.on_new_session = partial(take_room_along, assignment)
        settings = settings_with_room(assignment)
        name = await self._adapter_name(assignment, settings)
        _bind_conversation(assignment, name, settings)
        settings = settings.model_copy(update={"adapter": name})
        agent = self._new_agent(settings, Place(assignment.conversation, assignment.state_dir), workplace, waits)
        assignment.update_overview(adapter=name, fallback="")
        try:
            await _connect_after_update(agent, waits)
            if assignment.kind == "poke":
                require_conversation(agent, name, settings.session)
            _require_known_usage(assignment, agent, settings, name, "prices")
            await self._check_fallbacks(settings, workplace, waits)
        except BaseException:
            await agent.close()
            raise
        _put_on_duty(agent, settings, assignment)
        return agent

    async def connect_fallback(self, fallback: Fallback, place: Place, workplace: Workplace, waits: Waits) -> Agent:
        """Raises `Problem`."""
        self._checked.add(waits.assignment.worker)
        agent = await self._open_fallback(fallback, place, workplace, waits)
        _put_on_duty(agent, fallback.settings, waits.assignment)
        return agent

    async def _check_fallbacks(self, settings: AgentEntry, workplace: Workplace, waits: Waits) -> None:
        """At the start, while the owner is still there."""
        assignment = waits.assignment
        if assignment.worker in self._checked or assignment.kind == "errand":
            return
        for fallback in fallbacks_of(settings):
            unused = Place({}, fallback_folder(assignment.state_dir, "check"))
            agent = await self._open_fallback(fallback, unused, workplace, waits)
            await agent.close()
        self._checked.add(assignment.worker)

    async def _open_fallback(self, fallback: Fallback, place: Place, workplace: Workplace, waits: Waits) -> Agent:
        settings = fallback.settings
        name = f"the fallback {settings.adapter}"
        try:
            agent = self._new_agent(settings, place, workplace, waits)
            try:
                await agent.connect()
                _require_known_usage(waits.assignment, agent, settings, name, f"{fallback.setting}.prices")
            except BaseException:
                await agent.close()
                raise
        except Unavailable as error:
            cause = str(error).replace("agent.options", f"{fallback.setting}.options")
            raise Problem(f"The fallback {settings.adapter} ({fallback.setting}) cannot start. {cause}") from error
        return agent

    async def _adapter_name(self, assignment: Assignment, settings: AgentEntry) -> str:
        if settings.adapter != "auto":
            return settings.adapter
        if assignment.conversation.adapter is not None:
            return assignment.conversation.adapter
        project = assignment.store.project
        choice = await choose_adapter(project, assignment.home, settings.session, to_poke=assignment.kind == "poke")
        check_options(settings.model_copy(update={"adapter": choice.adapter}), self.settings_origin)
        assignment.journal.note("start", f"The agent is {choice.adapter}: {choice.reason}.")
        return choice.adapter

    def _new_agent(self, settings: AgentEntry, place: Place, workplace: Workplace, waits: Waits) -> Agent:
        place.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        context = self._context(settings, place, workplace, waits)
        return new_worker_agent(settings, context, waits.assignment.sandbox, workplace.area)

    def _context(self, settings: AgentEntry, place: Place, workplace: Workplace, waits: Waits) -> Context:
        assignment = waits.assignment
        project = assignment.store.project
        fields = settings_for_context(settings)
        fields["verify"] = tuple(map(workplace.relocated, settings.evidence.verify))
        return Context(
            project=project.root,
            cwd=workplace.cwd,
            state_dir=place.folder,
            memory=place.memory,
            wake=waits.woken.set,
            watcher=self.watcher,
            calls=_StoredCalls(assignment.store, assignment.run, assignment.worker),
            taken=partial(self._is_taken, assignment),
            env={**workplace.env, **agent_marks(project, assignment.worker)},
            reading_only=self.reading_only,
            **fields,
        )

    def _is_taken(self, asking: Assignment, session: str) -> bool:
        """A fallback's conversation is never the `latest` one that an agent should continue."""
        seats = (seat for each in self.assignments for seat in each.progress.reserve.seats.values())
        if any(seat.memory.get("session") == session for seat in seats):
            return True
        return any(other.conversation.session == session for other in self.assignments if other is not asking)


@dataclass(frozen=True)
class _StoredCalls:
    store: Store
    run: int
    worker: str

    def recent(self, source: str) -> Sequence[Call]:
        return calls.recent(self.store, self.run, self.worker, source)

    def claim(self, call: Call) -> None:
        calls.claim(self.store, call.id, self.worker)

    def reply(self, call: Call, text: str | None) -> bool:
        return calls.close(self.store, call.id, text)


def _bind_conversation(assignment: Assignment, adapter: str, settings: AgentEntry) -> None:
    """The earlier one is forgotten if the owner has named another agent or conversation."""
    conversation = assignment.conversation
    wanted = settings.model_dump(mode="json", include={"session"})["session"]
    earlier_adapter, earlier_wanted = conversation.get(BOUND_AS, [adapter, wanted])
    is_same_session = wanted in (earlier_wanted, "latest", conversation.session)
    if earlier_adapter != adapter or not is_same_session:
        conversation.clear()
        assignment.progress.briefed = False
        assignment.progress.meters = None
        assignment.progress.dispatch = None
        assignment.save()
    conversation[BOUND_AS] = [adapter, wanted]


async def _connect_after_update(agent: Agent, waits: Waits) -> None:
    """A program that this run has never started is more likely misnamed than updating, so that fails at once."""
    has_run_before = waits.assignment.progress.dispatch is not None
    update = UpdateWait(waits.assignment.settings.guard, LONGEST_AT_START)
    while True:
        try:
            return await agent.connect()
        except ProgramMissing:
            rest = update.seconds_to_next_try() if has_run_before else None
            if rest is None:
                raise
        waits.display.show(Activity("waiting", UPDATING))
        await asyncio.sleep(rest)


def _require_known_usage(assignment: Assignment, agent: Agent, settings: AgentEntry, name: str, prices: str) -> None:
    """`prices` is the name of the table that has this agent's."""
    spending = assignment.spending
    if spending.has_limit(COST):
        is_cap_of_tasks = assignment.kind == "task" and COST in spending.limits
        table = "backlog" if is_cap_of_tasks else "guard"
        keys = PriceKeys(
            for_tokens=f"{prices}.input and {prices}.output (USD for a million tokens)",
            for_turn=f"{prices}.turn (USD for one turn)",
        )
        require_known_cost(agent, Tariff(**settings.prices.model_dump()), name, keys, f"{table}.max_cost_usd")
    if spending.has_limit(TOKENS):
        require_known_tokens(agent, name)


def _put_on_duty(agent: Agent, settings: AgentEntry, assignment: Assignment) -> None:
    assignment.prices = settings.prices
    if is_cost_known(agent, tariff_of(assignment)):
        assignment.update_overview(has_cost=True)
    if agent.reports != "nothing":
        assignment.update_overview(has_tokens=True)
    if assignment.is_supervised:
        assignment.journal.note("start", f"Rights from cw: {rights_of(agent)}.")
