"""The engine's table of calls, in memory, for driving an adapter that its agent calls."""

import asyncio
import re
import time
from dataclasses import replace

from adapters.agents.contract import Call
from adapters.agents.contract_suite import HOLD
from tests.lab.waiting import eventually


class Exchange:
    def __init__(self):
        self.calls = []
        self.heard = []
        self._wake = lambda: None
        self._agent = None

    def recent(self, source):
        return [call for call in self.calls if call.source == source]

    def claim(self, call):
        pass

    def reply(self, call, text):
        was_waiting = self.calls[call.id - 1].waiting
        if was_waiting:
            self.calls[call.id - 1] = replace(call, waiting=False, reply=text)
        return was_waiting

    def tell(self, source, session, payload, *, waits=False):
        self.calls.append(Call(len(self.calls) + 1, source, session, payload, time.time(), waits))
        self._wake()

    async def take_turn(self, project, source, session, payload):
        """Waits for a whip, works on it as the contract suite expects, and returns the answer."""
        place = len(self.calls)
        self.tell(source, session, payload, waits=True)
        whip = await eventually(lambda: self.calls[place].reply)
        self.heard.append(whip)
        await eventually(lambda: not (project / HOLD).exists())
        return answer_to(whip)

    def serving(self, agent):
        """For `Subject.context`. The coroutine function `agent` keeps running through each restart of the engine."""

        def context(given):
            self._wake = given.wake
            if self._agent is None:
                self._agent = asyncio.create_task(agent())
            return replace(given, calls=self)

        return context


def answer_to(whip):
    return f"Done with {re.findall(r'cw:([0-9a-f]+)', whip)[0]}."
