"""Giving an assignment an adapter of its own, bound to its conversation."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from adapters.agents import registry
from adapters.agents.contract import Agent, Call, Context, ProgramMissing, Watcher
from cw_tui.config.loading import check_options
from cw_tui.config.settings import AgentEntry
from cw_tui.core.guards import COST
from cw_tui.core.states.activity import Activity
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.conversation import BOUND_AS
from cw_tui.engine.assignment.prices import PriceKeys, is_cost_known, require_known_cost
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

_PRICES = PriceKeys(
    for_tokens="prices.input and prices.output (USD for a million tokens)",
    for_turn="prices.turn (USD for one turn)",
)


@dataclass(frozen=True)
class Connector:
    watcher: Watcher
    assignments: Sequence[Assignment]
    """All of the run's, since no two may share a conversation."""
    settings_origin: str

    async def connect(self, assignment: Assignment, workplace: Workplace, waits: Waits) -> Agent:
        """Raises `Unavailable` or `Problem`."""
        assignment.conversation.on_new_session = partial(take_room_along, assignment)
        settings = settings_with_room(assignment)
        name = await self._adapter_name(assignment, settings, workplace)
        _bind_conversation(assignment, name, settings)
        assignment.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        agent = registry.load(name)(self._context(assignment, settings, workplace, waits))
        assignment.update_overview(adapter=name)
        try:
            await _connect_after_update(agent, waits)
            if assignment.kind == "poke":
                require_conversation(agent, name, settings.session)
            _check_cost(assignment, agent, name)
        except BaseException:
            await agent.close()
            raise
        if assignment.is_supervised:
            assignment.journal.note("start", f"Rights from cw: {rights_of(agent)}.")
        return agent

    async def _adapter_name(self, assignment: Assignment, settings: AgentEntry, workplace: Workplace) -> str:
        if settings.adapter != "auto":
            return settings.adapter
        if assignment.conversation.adapter is not None:
            return assignment.conversation.adapter
        project = assignment.store.project
        choice = await choose_adapter(project, workplace.cwd, settings.session, to_poke=assignment.kind == "poke")
        check_options(settings.model_copy(update={"adapter": choice.adapter}), self.settings_origin)
        assignment.journal.note("start", f"The agent is {choice.adapter}: {choice.reason}.")
        return choice.adapter

    def _context(self, assignment: Assignment, settings: AgentEntry, workplace: Workplace, waits: Waits) -> Context:
        project = assignment.store.project
        fields = settings_for_context(settings)
        fields["verify"] = tuple(map(workplace.relocated, settings.evidence.verify))
        return Context(
            project=project.root,
            cwd=workplace.cwd,
            state_dir=assignment.state_dir,
            memory=assignment.conversation,
            wake=waits.woken.set,
            watcher=self.watcher,
            calls=_StoredCalls(assignment.store, assignment.run, assignment.worker),
            taken=partial(self._is_taken, assignment),
            env={**workplace.env, **agent_marks(project, assignment.worker)},
            **fields,
        )

    def _is_taken(self, asking: Assignment, session: str) -> bool:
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


def _check_cost(assignment: Assignment, agent: Agent, name: str) -> None:
    tariff = tariff_of(assignment)
    if is_cost_known(agent, tariff):
        assignment.update_overview(has_cost=True)
    if assignment.spending.has_limit(COST):
        is_cap_of_tasks = assignment.kind == "task" and COST in assignment.spending.limits
        table = "backlog" if is_cap_of_tasks else "guard"
        require_known_cost(agent, tariff, name, _PRICES, f"{table}.max_cost_usd")
