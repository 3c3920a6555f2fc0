"""Drives an adapter as the engine does: it looks again only when the adapter wakes it or asks for that."""

import asyncio
import contextlib
import socket
import uuid

from adapters.agents.contract import Dispatch, Outcome, State
from adapters.agents.standalone import standalone_context
from adapters.watch import FileWatcher
from tests.lab.waiting import LIMIT


class Driver:
    def __init__(self, agent, woken):
        self.agent, self.woken, self.dispatch = agent, woken, None

    async def look(self):
        return await self.agent.observe(self.dispatch)

    async def until(self, reached):
        """`reached` is a state, which counts once the last dispatch was seen, or a test of the observation."""
        now = None
        try:
            async with asyncio.timeout(LIMIT):
                while True:
                    self.woken.clear()
                    now = await self.look()
                    seen = now.seen or not self.dispatch
                    if (now.state is reached and seen) if isinstance(reached, State) else reached(now):
                        return now
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self.woken.wait(), now.look_again)
        except TimeoutError:
            raise AssertionError(f"never {reached}; last seen: {now}\nnow: {await self.look()}") from None

    async def send(self, text):
        self.dispatch = dispatch(text)
        delivery = await self.agent.deliver(self.dispatch)
        assert delivery.outcome is Outcome.ACCEPTED, delivery

    async def turn(self, text):
        await self.send(text)
        return await self.until(lambda now: now.seen and now.state is not State.WORKING)


def dispatch(text):
    name = uuid.uuid4().hex[:8]
    return Dispatch(name, f"{text} [cw:{name}]")


def unconnected(adapter, box, **fields):
    return adapter(standalone_context(box.project, box.root / "agent", **fields))


@contextlib.asynccontextmanager
async def driving(adapter, box, **fields):
    woken = asyncio.Event()
    async with FileWatcher() as watcher:
        agent = unconnected(adapter, box, **{"wake": woken.set, "watcher": watcher, "env": {"CW_TEST": "1"}, **fields})
        try:
            await agent.connect()
            yield Driver(agent, woken)
        finally:
            await agent.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
