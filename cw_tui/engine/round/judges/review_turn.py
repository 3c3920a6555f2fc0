"""One turn of the reviewing agent: a new conversation, the fewest rights, a time limit, and its cost."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Mapping
from pathlib import Path

from adapters.agents import registry
from adapters.agents.contract import Agent, Dispatch, Fault, Observation, State, Unavailable
from adapters.agents.support.standalone import standalone_context
from adapters.errors import Problem
from cw_tui.config.settings import ReviewerSettings
from cw_tui.core.cost import Tariff, tokens_of
from cw_tui.core.guards import COST, TOKENS
from cw_tui.core.units import span
from cw_tui.engine.assignment.assignment import Assignment
from cw_tui.engine.assignment.new_agent import new_agent
from cw_tui.engine.assignment.prices import PriceKeys, require_known_cost, require_known_tokens
from cw_tui.engine.ownership import check_marks
from cw_tui.engine.round.one_turn import OneTurn
from cw_tui.engine.sandbox.area import Area

# The owner's own options win over these.
READ_ONLY_OPTIONS = {
    "claude": {"permission_mode": "dontAsk"},
    "codex": {"sandbox": "read-only"},
    "dsh": {"permission_mode": "read-only"},
    "dsh-jsonrpc": {"permission_mode": "read-only"},
    "opencode": {"agent": "plan"},
}
_PRICES = PriceKeys(
    for_tokens="judge.reviewer.prices.input and .output (USD for a million tokens)",
    for_turn="judge.reviewer.prices.turn (USD for one review)",
)
JOINING_CHANNELS = {"tmux", "human-sim", "mailbox"}


class ReviewFailed(Exception):
    def __init__(self, cause: str, *, is_transient: bool = False) -> None:
        super().__init__(cause)
        self.is_transient = is_transient


class ReviewTurns:
    def __init__(self, assignment: Assignment, settings: ReviewerSettings) -> None:
        self._assignment = assignment
        self._settings = settings
        self._tariff = Tariff(**settings.prices.model_dump())
        self._woken = asyncio.Event()

    async def prepare(self, cwd: Path) -> None:
        """Calls no model. Raises `Problem` if no review could be had, and books one that a killed engine left."""
        try:
            agent = self._new_agent(cwd, Area(cwd), {})
            try:
                await agent.connect()
                self._require_known_usage(agent)
                unbooked = self._assignment.progress.review.unbooked_turn
                if unbooked:
                    await self._end_and_book(agent, Dispatch(unbooked, ""))
            finally:
                await agent.close()
        except Unavailable as error:
            cause = str(error).replace("agent.options", "judge.reviewer.options")
            raise Problem(f"The reviewer {self._settings.adapter} (judge.reviewer) cannot start. {cause}") from error

    async def ask(self, prompt: str, cwd: Path, area: Area, env: Mapping[str, str]) -> str:
        """Returns the answer. Raises `ReviewFailed`."""
        turn = uuid.uuid4().hex[:10]
        dispatch = Dispatch(turn, f"[cw:{turn}] {prompt}")
        # With this mark, cw's own hooks and MCP tools leave the turn alone.
        agent = self._new_agent(cwd, area, {**env, "CW_DISPATCH": turn})
        try:
            async with asyncio.timeout(self._settings.timeout):
                await agent.connect()
                self._assignment.progress.review.unbooked_turn = turn
                self._assignment.save()
                ended = await OneTurn(agent, dispatch, self._woken).take()
        except TimeoutError:
            raise ReviewFailed(f"it gave no answer within {span(self._settings.timeout)}") from None
        except Unavailable as error:
            raise ReviewFailed(str(error)) from error
        finally:
            try:
                await self._end_and_book(agent, dispatch)
            finally:
                await agent.close()
        if ended.state is not State.IDLE:
            raise ReviewFailed(ended.detail or f"it is {ended.state}", is_transient=ended.fault is Fault.PASSING)
        return ended.answer

    def _require_known_usage(self, agent: Agent) -> None:
        name = f"the reviewer {self._settings.adapter}"
        if self._assignment.spending.has_limit(COST):
            require_known_cost(agent, self._tariff, name, _PRICES)
        if self._assignment.spending.has_limit(TOKENS):
            require_known_tokens(agent, name)

    def _new_agent(self, cwd: Path, area: Area, env: Mapping[str, str]) -> Agent:
        name = self._settings.adapter
        worker = self._assignment.worker
        adapter = registry.load(name)
        if adapter.channels and JOINING_CHANNELS.issuperset(adapter.channels):
            raise Unavailable("It only reaches a conversation that is already open. Name an agent that cw can launch.")
        context = standalone_context(
            cwd,
            self._assignment.state_dir / "reviewer",
            name=worker,
            options={**READ_ONLY_OPTIONS.get(name, {}), **self._settings.options},
            channel="headless" if "headless" in adapter.channels else "auto",
            session="new",
            join=False,
            wake=self._woken.set,
            # A verify command's marks: they bar the owner's commands, and the next engine ends what carries them.
            env={**env, **check_marks(self._assignment.store.project, worker)},
            # The limit for a turn whose engine was killed. A live engine ends it first.
            turn_timeout=self._settings.timeout + 1,
        )
        return new_agent(name, context, self._assignment.sandbox, area, project=self._assignment.store.project.root)

    async def _end_and_book(self, agent: Agent, dispatch: Dispatch) -> None:
        assignment = self._assignment
        await agent.end_turn()
        if not assignment.progress.review.unbooked_turn:
            return
        try:
            ended = await agent.observe(dispatch)
        except Unavailable:
            ended = Observation(State.UNKNOWN, seen=True)
        with assignment.store.transaction():
            assignment.progress.review.unbooked_turn = None
            if ended.usage:
                assignment.spending.spend(self._tariff.cost_of(ended.usage), tokens_of(ended.usage))
            elif ended.seen and (agent.reports == "nothing" or self._tariff.turn is not None):
                assignment.spending.spend(self._tariff.turn)
            assignment.save()
