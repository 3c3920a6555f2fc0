"""The tests that every adapter passes. Subclass `AgentContract` in a pytest file and give it a `subject` fixture.

    class TestMine(AgentContract):
        @pytest.fixture
        def subject(self, tmp_path):
            return Subject("mine", tmp_path, heard=lambda: (tmp_path / "heard.log").read_text().splitlines())

They need no pytest plugin, and cw itself never imports them.
"""

from __future__ import annotations

import asyncio
import json
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from adapters.agents import registry
from adapters.agents.contract import Agent, Context, Dispatch, Observation, Outcome, State
from adapters.agents.support.standalone import standalone_context
from adapters.agents.testing.driver import PATIENCE, AgentDriver, driven, whip
from adapters.tables import Table

HOLD = "hold"
# Text that a shell, a format string or a flag parser would change.
AWKWARD = "--say \"this\" and 'that' $(touch injected) `touch injected` {cwd} %s 请继续"


@dataclass(frozen=True)
class Subject:
    """An agent that is ready for its first whip."""

    adapter: str
    """Its name in `agent.adapter`."""
    project: Path
    heard: Callable[[], Sequence[str]]
    """Every message that has reached the agent, from a record that the adapter does not write."""
    options: Mapping[str, Any] = field(default_factory=dict)
    answer: Callable[[Dispatch], str] = lambda dispatch: f"Done with {dispatch.id}."
    """What the answer to that dispatch contains."""
    holds: bool = True
    """The agent stays in its turn while the project has a file named `HOLD`. If not, nothing is tried mid-turn."""
    launches: bool = True
    """cw starts the turns, so `end_turn` ends them. Otherwise it must leave them running."""
    context: Callable[[Context], Context] = lambda context: context
    """Changes other fields of the adapter's context, such as `channel` or `calls`."""

    def create(self, context: Context) -> Agent:
        return registry.load(self.adapter)(self.context(replace(context, options=self.options)))


class AgentContract:
    def test_it_describes_itself_and_is_probed_without_a_turn(self, subject: Subject) -> None:
        adapter = registry.load(subject.adapter)
        assert issubclass(adapter.Options, Table), "`Options` must be a subclass of adapters.tables.Table."
        try:
            adapter.Options.model_validate({**subject.options, "no_such_option": 1})
        except ValidationError:
            pass
        else:
            raise AssertionError("`Options` must refuse a key that it does not know.")
        assert adapter.channels and "auto" not in adapter.channels, (
            "`channels` must name at least one channel, and not `auto`."
        )
        assert isinstance(adapter.readable('{"type": 7}\n[\n\x1b[1m{"half'), str), "`readable` must take any text."
        asyncio.run(_probe(subject))

    def test_each_whip_arrives_once_whenever_the_engine_is_restarted(self, subject: Subject) -> None:
        with tempfile.TemporaryDirectory() as state_dir:
            asyncio.run(_RestartScenario(subject, Path(state_dir)).play())


def _has_known_state(now: Observation) -> bool:
    """An adapter that reads a screen needs a moment to tell."""
    return now.seen and now.state is not State.UNKNOWN


async def _probe(subject: Subject) -> None:
    with tempfile.TemporaryDirectory() as state_dir:
        context = standalone_context(subject.project, Path(state_dir))
        files = sorted(subject.project.rglob("*"))
        agent = subject.create(context)
        assert not any(Path(state_dir).iterdir()), "Creating an adapter must write nothing."
        found = await agent.probe()
        await agent.sessions()
        await agent.close()
    assert found.usable, f"`probe` must find the agent usable: {found}"
    assert found.channels and set(found.channels) <= set(agent.channels), f"`probe` must name its channels: {found}"
    assert not context.memory, f"Only `connect` may bind a conversation: {context.memory}"
    assert not subject.heard(), f"`probe` and `sessions` must send the agent nothing: {subject.heard()}"
    assert files == sorted(subject.project.rglob("*")), "`probe` and `sessions` must not write to the project."


class _RestartScenario:
    """Three engines in turn drive one conversation. It is one test, since a real agent takes seconds to start."""

    def __init__(self, subject: Subject, state_dir: Path) -> None:
        self._subject = subject
        self._hold = subject.project / HOLD
        self._context = standalone_context(subject.project, state_dir, env={"CW_CONTRACT": uuid.uuid4().hex})

    async def play(self) -> None:
        async with self._new_engine() as driver:
            await driver.until(State.IDLE)
            assert not (await driver.agent.observe(whip())).seen, "A dispatch that was never sent must not be `seen`."
            first = await driver.send(AWKWARD)
            ended = await self._wait_for_answer(driver, first)
            self._check_text(first)
            await self._check_reports(driver.agent, ended)
            await self._offer_again(driver, first)
            session = driver.agent.session

        async with self._new_engine() as driver:
            driver.dispatch = first
            again = await self._wait_for_answer(driver, first)
            assert again.usage == ended.usage, f"A restart must not change the totals: {ended.usage}, {again.usage}"
            await self._offer_again(driver, first)
            if self._subject.holds:
                second = await self._begin_held_turn(driver)
            else:
                second = await driver.send()

        async with self._new_engine() as driver:
            driver.dispatch = second
            await self._adopt_turn(driver, second)
            assert driver.agent.session == session, f"The conversation {session} became {driver.agent.session}."
            self._check_heard_once(first, second)
            if self._subject.holds:
                await self._check_end_turn(driver)

    def _new_engine(self) -> AbstractAsyncContextManager[AgentDriver]:
        """All that a new engine has of the last one is the stored memory and the state folder."""
        stored = json.dumps(dict(self._context.memory))
        self._context = replace(self._context, memory=json.loads(stored))
        return driven(self._subject.create, self._context)

    async def _wait_for_answer(self, driver: AgentDriver, dispatch: Dispatch) -> Observation:
        ended = await driver.end_of_turn()
        wanted = self._subject.answer(dispatch)
        assert ended.state is State.IDLE, f"The turn must end as idle: {ended}"
        assert wanted in ended.answer, f"Once `seen` and idle, the answer must be this turn's ({wanted!r}): {ended}"
        return ended

    def _check_text(self, dispatch: Dispatch) -> None:
        heard = self._subject.heard()
        assert any(dispatch.text in message for message in heard), f"{dispatch.text!r} must arrive unchanged: {heard}"
        assert not (self._subject.project / "injected").exists(), "A shell has run the text of a whip."

    async def _check_reports(self, agent: Agent, ended: Observation) -> None:
        assert agent.channel in agent.channels, f"`channel` must be one of `channels`: {agent.channel}"
        assert ended.turn, "An ended turn must have an id."
        if agent.reports != "nothing":
            assert ended.usage, f"It `reports` {agent.reports}, so an ended turn must have `usage`."
            amount = ended.usage.cost_usd if agent.reports == "cost" else ended.usage.input_tokens
            assert amount, f"It `reports` {agent.reports}, and `usage` has none: {ended.usage}"
        listed = [session.id for session in await agent.sessions()]
        if listed:
            assert agent.session in listed, f"`sessions` must list the bound conversation {agent.session}: {listed}"

    async def _offer_again(self, driver: AgentDriver, dispatch: Dispatch) -> None:
        """An engine that died before it could note a delivery repeats it."""
        delivery = await driver.agent.deliver(dispatch)
        assert delivery.outcome in (Outcome.ACCEPTED, Outcome.COMPLETED), f"It has the whip already: {delivery}"

    async def _begin_held_turn(self, driver: AgentDriver) -> Dispatch:
        self._hold.touch()
        dispatch = await driver.send()
        async with asyncio.timeout(PATIENCE):
            while not self._times_heard(dispatch):
                await driver.look()  # an agent that fetches its whips gets them in a look
                await asyncio.sleep(0.05)
        now = await driver.until(_has_known_state)
        assert now.state is State.WORKING, f"The agent is in its turn, and must be `working`: {now}"
        return dispatch

    async def _adopt_turn(self, driver: AgentDriver, dispatch: Dispatch) -> None:
        """The turn has either outlived the engine, or is reported as failed. It never passes for a finished one."""
        now = await driver.until(_has_known_state)
        if self._subject.holds:
            assert now.state in (State.WORKING, State.ERROR), f"The turn is unfinished: {now}"
        await self._offer_again(driver, dispatch)
        self._hold.unlink(missing_ok=True)
        if now.state is State.ERROR:
            assert now.fault and now.detail, f"An error must have a `fault` and a `detail`: {now}"
        else:
            await self._wait_for_answer(driver, dispatch)

    async def _check_end_turn(self, driver: AgentDriver) -> None:
        dispatch = await self._begin_held_turn(driver)
        await driver.agent.end_turn()
        if self._subject.launches:
            ended = await driver.end_of_turn()
            assert ended.state is State.ERROR, f"A turn that was stopped must not pass for a finished one: {ended}"
        self._hold.unlink()
        if not self._subject.launches:
            await self._wait_for_answer(driver, dispatch)

    def _check_heard_once(self, *dispatches: Dispatch) -> None:
        for dispatch in dispatches:
            times = self._times_heard(dispatch)
            assert times == 1, f"{dispatch.tag} reached the agent {times} times: {self._subject.heard()}"

    def _times_heard(self, dispatch: Dispatch) -> int:
        return sum(dispatch.tag in message for message in self._subject.heard())
