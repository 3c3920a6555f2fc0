"""A running opencode's HTTP interface."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

import httpx

from adapters.agents.contract import Observation, Outcome, State
from adapters.agents.opencode.messages import questions, retrying
from adapters.agents.support.lenient_json import Json, decoded, field, table, tables, text
from adapters.agents.support.listeners import ServerFault
from adapters.agents.support.texts import whole_line

# The first request about a folder starts opencode's services for it.
TIMEOUT = httpx.Timeout(30, connect=2.5)
RECONNECT_SECONDS = 5
_NEWS = ("server.connected", "session.status", "session.idle", "session.error", "permission.", "question.")


class Server:
    def __init__(self, url: str, directory: str, env: Mapping[str, str]) -> None:
        self.url = url
        password = env.get("OPENCODE_SERVER_PASSWORD")
        self._client = httpx.AsyncClient(
            base_url=url,
            # Asked about another folder, it calls a busy session idle.
            params={"directory": directory},
            auth=(env.get("OPENCODE_SERVER_USERNAME", "opencode"), password) if password else None,
            timeout=TIMEOUT,
            trust_env=False,
            # Loading the certificates takes longer than a whole hand-over.
            verify=url.startswith("https:"),
        )
        self._listening: asyncio.Task[None] | None = None

    def listen(self, wake: Callable[[], None]) -> None:
        """Waits and retries leave no trace in the store, so they come as events."""
        self._listening = self._listening or asyncio.create_task(self._follow(wake))

    async def check(self) -> None:
        """Raises `ServerFault` unless it is opencode and takes cw's calls."""
        if not text(await self._call("GET", "/global/health"), "version"):
            raise self._stranger()

    async def activity(self, session: str, family: Collection[str]) -> Observation | None:
        """None unless this server is running a turn of the session."""
        status = table(await self._call("GET", "/session/status"), session)
        if text(status, "type") in ("", "idle"):
            return None
        if asked := await self._pending("permission", family):
            patterns = field(asked[0], "patterns")
            subject = ", ".join(map(str, patterns)) if isinstance(patterns, list) else ""
            return Observation(State.AWAITING_APPROVAL, detail=whole_line(f"{text(asked[0], 'permission')}: {subject}"))
        if asked := await self._pending("question", family):
            return Observation(State.AWAITING_INPUT, detail=questions(asked[0]))
        return retrying(status, time.time())

    async def create_session(self) -> str:
        if created := text(await self._call("POST", "/session", {}), "id"):
            return created
        raise self._stranger()

    async def prompt(self, session: str, message: str, choices: Json) -> None:
        body = {"parts": [{"type": "text", "text": message}], **choices}
        await self._call("POST", f"/session/{session}/prompt_async", body)

    async def answer(self, family: Collection[str], message: str) -> bool:
        for request in await self._pending("question", family):
            answers = [[message] for _ in tables(request, "questions")]
            await self._call("POST", f"/question/{text(request, 'id')}/reply", {"answers": answers})
            return True
        return False

    async def settle(self, family: Collection[str], *, approve: bool) -> bool:
        for request in await self._pending("permission", family):
            reply = {"reply": "once" if approve else "reject"}
            await self._call("POST", f"/permission/{text(request, 'id')}/reply", reply)
            return True
        return False

    async def close(self) -> None:
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        await self._client.aclose()

    async def _pending(self, kind: str, family: Collection[str]) -> list[Json]:
        return [item for item in tables(await self._call("GET", f"/{kind}")) if text(item, "sessionID") in family]

    async def _call(self, method: str, path: str, body: Json | None = None) -> Any:
        try:
            response = await self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise ServerFault.from_error(f"opencode's server at {self.url}", error) from error
        if response.status_code == 401:
            remedy = "Give cw the same OPENCODE_SERVER_PASSWORD."
            raise ServerFault(f"opencode's server at {self.url} wants its password. {remedy}", Outcome.BLOCKED)
        if not response.is_success:
            reason = f"opencode's server at {self.url} answered {response.status_code}: {whole_line(response.text)}"
            raise ServerFault(reason, Outcome.RETRYABLE if response.is_server_error else Outcome.BLOCKED)
        try:
            return response.json() if response.content else None
        except (ValueError, RecursionError):
            raise self._stranger() from None

    def _stranger(self) -> ServerFault:
        return ServerFault(
            f"{self.url} does not answer like opencode. Check agent.options.server_url.", Outcome.BLOCKED
        )

    async def _follow(self, wake: Callable[[], None]) -> None:
        while True:
            with contextlib.suppress(httpx.HTTPError):
                async with self._client.stream("GET", "/event", timeout=httpx.Timeout(None, connect=2.5)) as events:
                    async for line in events.aiter_lines():
                        if text(decoded(line.removeprefix("data:")), "type").startswith(_NEWS):
                            wake()
            wake()
            await asyncio.sleep(RECONNECT_SECONDS)
