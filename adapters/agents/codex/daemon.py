"""The daemon that Codex's terminals share: JSON-RPC over a WebSocket on a Unix socket."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.agents.contract import Delivery, Dispatch, Outcome, State
from adapters.agents.support.lenient_json import SHAPE_ERRORS, Json

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

TIMEOUT = 10.0
CLOSE_TIMEOUT = 0.1
_APPROVALS = ("item/commandExecution/requestApproval", "item/fileChange/requestApproval")
_QUESTIONS = ("item/tool/requestUserInput",)


class DaemonError(Exception):
    """The daemon is not there, or gave no usable answer."""


class DaemonRefused(DaemonError):
    """The daemon answered with an error, so it has not acted on the request."""


class _DaemonConnection:
    def __init__(self, socket: ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ids = itertools.count(1)
        self._incoming_requests: list[Json] = []

    async def send(self, **message: Any) -> None:
        await self._socket.send_json(message)

    async def request(self, method: str, **params: Any) -> Any:
        request_id = next(self._ids)
        await self.send(id=request_id, method=method, params=params)
        while True:
            message = await self._receive()
            is_response = message.get("id") == request_id and "method" not in message
            if is_response:
                break
        if "error" in message:
            raise DaemonRefused(message["error"]["message"])
        return message["result"]

    async def read_thread(self, thread: str) -> Any:
        return (await self.request("thread/read", threadId=thread))["thread"]

    async def state(self, thread: str) -> State | None:
        status = (await self.read_thread(thread))["status"]
        if status["type"] == "notLoaded":
            return None
        if status["type"] != "active":
            return State.IDLE
        if "waitingOnApproval" in status["activeFlags"]:
            return State.AWAITING_APPROVAL
        if "waitingOnUserInput" in status["activeFlags"]:
            return State.AWAITING_INPUT
        return State.WORKING

    async def pending_request(self, thread: str) -> Json:
        """The daemon repeats what it is waiting for to each client that joins the thread."""
        await self.request("thread/resume", threadId=thread, excludeTurns=True)
        while not self._incoming_requests:
            await self._receive()
        return self._incoming_requests[0]

    async def _receive(self) -> Json:
        frame = await self._socket.receive()
        if not isinstance(frame.data, str | bytes):
            raise ConnectionError("it closed the connection")
        message: Json = json.loads(frame.data)
        if "id" in message and "method" in message:
            self._incoming_requests.append(message)
        return message


class Daemon:
    def __init__(self, socket: Path) -> None:
        self._path = socket

    async def state(self, thread: str) -> State | None:
        """None if the daemon does not have that thread."""
        with contextlib.suppress(DaemonError):
            async with self._connected() as daemon:
                return await daemon.state(thread)
        return None

    async def terminal_folder(self, thread: str) -> str:
        """The folder in which a terminal has opened that thread. Empty for a subagent's or another client's thread."""
        with contextlib.suppress(DaemonError):
            async with self._connected() as daemon:
                match await daemon.read_thread(thread):
                    case {"originator": "codex-tui", "threadSource": "user", "cwd": str(cwd)}:
                        return cwd
        return ""

    async def start_turn(self, thread: str, dispatch: Dispatch) -> Delivery:
        sent = False
        try:
            async with self._connected() as daemon:
                if await daemon.state(thread) is not State.IDLE:
                    return Delivery(Outcome.RETRYABLE, "the agent is no longer idle")
                sent = True
                await daemon.request("turn/start", threadId=thread, input=[{"type": "text", "text": dispatch.text}])
        except DaemonError as error:
            # A request that got no answer may have arrived, and then the rollout will show it.
            may_have_arrived = sent and not isinstance(error, DaemonRefused)
            if not may_have_arrived:
                return Delivery(Outcome.RETRYABLE, f"Codex's daemon: {error}")
        return Delivery(Outcome.ACCEPTED)

    async def settle_approval(self, thread: str, *, approve: bool) -> bool:
        decision = {"decision": "accept" if approve else "decline"}
        return await self._respond(thread, State.AWAITING_APPROVAL, _APPROVALS, lambda params: decision)

    async def answer(self, thread: str, text: str) -> bool:
        def answers(params: Json) -> Json:
            return {"answers": {question["id"]: {"answers": [text]} for question in params["questions"]}}

        return await self._respond(thread, State.AWAITING_INPUT, _QUESTIONS, answers)

    async def _respond(self, thread: str, state: State, methods: Sequence[str], result: Callable[[Json], Json]) -> bool:
        """Responds to the request that the thread waits on, if it is in that state and the request is of that kind."""
        with contextlib.suppress(DaemonError):
            async with self._connected() as daemon:
                if await daemon.state(thread) is not state:
                    return False
                request = await daemon.pending_request(thread)
                if request["method"] in methods and request["params"]["threadId"] == thread:
                    await daemon.send(id=request["id"], result=result(request["params"]))
                    await daemon.state(thread)  # its reply proves that the daemon has read the response
                    return True
        return False

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[_DaemonConnection]:
        import aiohttp  # slow to load, and only needed while Codex runs on its daemon

        try:
            # The path may be a link, because a socket's own path must be short.
            connector = aiohttp.UnixConnector(str(self._path.resolve()))
            close_timeout = aiohttp.ClientWSTimeout(ws_close=CLOSE_TIMEOUT)
            async with (
                asyncio.timeout(TIMEOUT),
                aiohttp.ClientSession(connector=connector) as client,
                client.ws_connect("ws://localhost/", max_msg_size=0, timeout=close_timeout) as socket,
            ):
                daemon = _DaemonConnection(socket)
                await daemon.request("initialize", clientInfo={"name": "cw", "version": "1"})
                await daemon.send(method="initialized")
                yield daemon
        except (OSError, aiohttp.ClientError, *SHAPE_ERRORS) as error:
            raise DaemonError(str(error) or "no answer") from error
