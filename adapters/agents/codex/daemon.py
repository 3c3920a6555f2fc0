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
from adapters.agents.support.lenient_json import MISSHAPEN, Json

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

TIMEOUT = 10.0
_APPROVALS = ("item/commandExecution/requestApproval", "item/fileChange/requestApproval")


class DaemonError(Exception):
    """The daemon is not there, or refused."""


class _Conversation:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket, self._ids = socket, itertools.count(1)
        self._requests: list[Json] = []

    async def send(self, **message: Any) -> None:
        await self._socket.send(json.dumps(message))

    async def ask(self, method: str, **params: Any) -> Any:
        await self.send(id=(asked := next(self._ids)), method=method, params=params)
        while (message := await self._receive()).get("id") != asked or "method" in message:
            pass
        if "error" in message:
            raise DaemonError(message["error"]["message"])
        return message["result"]

    async def pending_request(self, thread: str) -> Json:
        """The daemon repeats what it is waiting for to each client that joins the thread."""
        await self.ask("thread/resume", threadId=thread, excludeTurns=True)
        while not self._requests:
            await self._receive()
        return self._requests[0]

    async def _receive(self) -> Json:
        message: Json = json.loads(await self._socket.recv())
        if "id" in message and "method" in message:
            self._requests.append(message)
        return message

    async def state(self, thread: str) -> State | None:
        status = (await self.ask("thread/read", threadId=thread))["thread"]["status"]
        if status["type"] != "active":
            return None if status["type"] == "notLoaded" else State.IDLE
        if "waitingOnApproval" in status["activeFlags"]:
            return State.AWAITING_APPROVAL
        return State.AWAITING_INPUT if "waitingOnUserInput" in status["activeFlags"] else State.WORKING


class Daemon:
    def __init__(self, socket: Path) -> None:
        self._path = socket

    async def state(self, thread: str) -> State | None:
        """None if the daemon does not have that thread."""
        with contextlib.suppress(DaemonError):
            async with self._connected() as daemon:
                return await daemon.state(thread)
        return None

    async def terminals_folder(self, thread: str) -> str:
        """Where a terminal has opened that thread. Empty for one of a subagent or of another client."""
        with contextlib.suppress(DaemonError):
            async with self._connected() as daemon:
                match (await daemon.ask("thread/read", threadId=thread))["thread"]:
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
                await daemon.ask("turn/start", threadId=thread, input=[{"type": "text", "text": dispatch.text}])
        except DaemonError as error:
            # A request that got no answer may have arrived, and then the rollout will show it.
            if not (sent and error.__cause__):
                return Delivery(Outcome.RETRYABLE, f"Codex's daemon: {error}")
        return Delivery(Outcome.ACCEPTED)

    async def settle_approval(self, thread: str, *, approve: bool) -> bool:
        decision = {"decision": "accept" if approve else "decline"}
        return await self._respond(thread, State.AWAITING_APPROVAL, _APPROVALS, lambda params: decision)

    async def answer(self, thread: str, text: str) -> bool:
        def answers(params: Json) -> Json:
            return {"answers": {question["id"]: {"answers": [text]} for question in params["questions"]}}

        return await self._respond(thread, State.AWAITING_INPUT, ("item/tool/requestUserInput",), answers)

    async def _respond(self, thread: str, state: State, methods: Sequence[str], result: Callable[[Json], Json]) -> bool:
        with contextlib.suppress(DaemonError):
            async with self._connected() as daemon:
                if await daemon.state(thread) is not state:
                    return False
                request = await daemon.pending_request(thread)
                if request["method"] in methods and request["params"]["threadId"] == thread:
                    await daemon.send(id=request["id"], result=result(request["params"]))
                    await daemon.state(thread)  # by its reply, the daemon has read the response
                    return True
        return False

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[_Conversation]:
        from websockets.asyncio.client import unix_connect
        from websockets.exceptions import WebSocketException

        try:
            # The path may be a link, because a socket's own path must be short.
            connecting = unix_connect(str(self._path.resolve()), compression=None, max_size=None, close_timeout=0.1)
            async with asyncio.timeout(TIMEOUT), connecting as socket:
                daemon = _Conversation(socket)
                await daemon.ask("initialize", clientInfo={"name": "cw", "version": "1"})
                await daemon.send(method="initialized")
                yield daemon
        except (OSError, WebSocketException, *MISSHAPEN) as error:
            raise DaemonError(str(error) or "no answer") from error
