"""The adapter: one process for each whip."""

import sys

from adapters.agents.contract import Agent, Availability, Context, Delivery, Dispatch, Fault, Observation, State
from adapters.agents.programs import ask_version
from adapters.agents.turns import Launch, Turns
from adapters.tables import Table

PROGRAM = [sys.executable, "-X", "utf8", "-P", "-m", "cw_echo_agent.program"]


class EchoOptions(Table):
    notebook: str = "echo.txt"
    """The file to which the agent adds each whip."""


class Echo(Agent):
    Options = EchoOptions
    channels = ("headless",)
    channel = "headless"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._options = EchoOptions.model_validate(dict(context.options))
        # It keeps each turn on disk, so a turn outlives the engine and a repeated dispatch starts nothing.
        self._turns = Turns(context)

    async def probe(self) -> Availability:
        return await ask_version([*PROGRAM, "--version"], {}, self.channels)

    async def connect(self) -> None:
        """There is no conversation to bind."""

    async def deliver(self, dispatch: Dispatch) -> Delivery:
        return await self._turns.start(dispatch, Launch([*PROGRAM, self._options.notebook], stdin=dispatch.text))

    async def observe(self, dispatch: Dispatch | None) -> Observation:
        turn = await self._turns.launched(dispatch)
        if turn is None:
            return Observation(State.IDLE)
        if turn.running:
            return turn.showing(Observation(State.WORKING))
        if turn.ended_by or turn.exit_code:
            return turn.showing(Observation(State.ERROR, fault=Fault.FAILED, detail=turn.how_it_ended()))
        return turn.showing(Observation(State.IDLE, answer=turn.stdout))

    async def end_turn(self) -> None:
        await self._turns.end()

    async def close(self) -> None:
        self._turns.close()
