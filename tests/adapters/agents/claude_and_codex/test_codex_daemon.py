"""When Codex's daemon fails, a whip is sent again only if it cannot have arrived. `test_joining` has the real one."""

import contextlib
import tempfile
from pathlib import Path

import pytest
from aiohttp import web

from adapters.agents.codex.daemon import Daemon
from adapters.agents.contract import Outcome, State
from adapters.agents.testing.driver import whip

IDLE_THREAD = {"thread": {"status": {"type": "idle"}}}


@contextlib.asynccontextmanager
async def daemon_that(fails_at=None, how=None, result=IDLE_THREAD):
    async def serve(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for frame in socket:
            message = frame.json()
            if "id" not in message:
                continue
            if message["method"] != fails_at:
                await socket.send_json({"id": message["id"], "result": result})
            elif how == "refuses":
                await socket.send_json({"id": message["id"], "error": {"message": "not now"}})
            else:
                await socket.close()
        return socket

    app = web.Application()
    app.router.add_get("/", serve)
    runner = web.AppRunner(app)
    await runner.setup()
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        path = Path(folder, "daemon.sock")
        await web.UnixSite(runner, path).start()
        try:
            yield Daemon(path)
        finally:
            await runner.cleanup()


@pytest.mark.parametrize(
    ("fails_at", "how", "outcome", "reason"),
    [
        ("thread/read", "closes", Outcome.RETRYABLE, "Codex's daemon: it closed the connection"),
        ("turn/start", "refuses", Outcome.RETRYABLE, "Codex's daemon: not now"),
        ("turn/start", "closes", Outcome.ACCEPTED, ""),
    ],
)
async def test_a_whip_that_may_have_arrived_is_not_sent_again(fails_at, how, outcome, reason):
    async with daemon_that(fails_at, how) as daemon:
        delivery = await daemon.start_turn("thread", whip())

    assert (delivery.outcome, delivery.reason) == (outcome, reason)


async def test_a_daemon_that_is_not_there_has_no_thread_and_takes_no_whip(tmp_path):
    daemon = Daemon(tmp_path / "gone.sock")

    assert await daemon.state("thread") is None
    assert (await daemon.start_turn("thread", whip())).outcome is Outcome.RETRYABLE


async def test_a_long_thread_is_read_whole():
    async with daemon_that(result=IDLE_THREAD | {"preview": "x" * (5 << 20)}) as daemon:
        assert await daemon.state("thread") is State.IDLE
