"""A client for the HTTP interface of a running opencode."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

import httpx

from adapters.agents.contract import Observation, Outcome, State
from adapters.agents.opencode.errors import state_while_busy
from adapters.agents.opencode.messages import describe_questions
from adapters.agents.support.lenient_json import Json, decoded, field, table, tables, text
from adapters.agents.support.listeners import AgentServerError
from adapters.agents.support.texts import whole_line

CONNECT_SECONDS = 2.5
# The first request about a folder starts opencode's services for it.
REQUEST_TIMEOUT = httpx.Timeout(30, connect=CONNECT_SECONDS)
EVENTS_TIMEOUT = httpx.Timeout(None, connect=CONNECT_SECONDS)
RECONNECT_SECONDS = 5
_WAKING_EVENTS = ("server.connected", "session.status", "session.idle", "session.error", "permission.", "question.")


class ServerClient:
    """In these methods, `family` is the ids of a conversation and its subagents."""

    def __init__(self, url: str, directory: str, env: Mapping[str, str]) -> None:
        self.url = url
        username = env.get("OPENCODE_SERVER_USERNAME", "opencode")
        password = env.get("OPENCODE_SERVER_PASSWORD")
        self._client = httpx.AsyncClient(
            base_url=url,
            # Asked about another folder, the server calls a busy conversation idle.
            params={"directory": directory},
            auth=(username, password) if password else None,
            timeout=REQUEST_TIMEOUT,
            trust_env=False,
            # Loading the certificates takes longer than sending a whip.
            verify=url.startswith("https:"),
        )
        self._event_task: asyncio.Task[None] | None = None

    def listen(self, wake: Callable[[], None]) -> None:
        """Waits and retries leave no trace in the database, so they must come as events."""
        if self._event_task is None:
            self._event_task = asyncio.create_task(self._follow_events(wake))

    async def check(self) -> None:
        """Raises `AgentServerError` unless the server is opencode and accepts cw's calls."""
        health = await self._call("GET", "/global/health")
        if not text(health, "version"):
            raise self._not_opencode_error()

    async def activity(self, session: str, family: Collection[str]) -> Observation | None:
        """None unless this server is running a turn of the conversation."""
        status = table(await self._call("GET", "/session/status"), session)
        if text(status, "type") in ("", "idle"):
            return None
        permission = await self._first_pending("permission", family)
        if permission:
            return Observation(State.AWAITING_APPROVAL, detail=_describe_permission(permission))
        question = await self._first_pending("question", family)
        if question:
            return Observation(State.AWAITING_INPUT, detail=describe_questions(question))
        return state_while_busy(status, time.time())

    async def create_session(self) -> str:
        session = text(await self._call("POST", "/session", {}), "id")
        if not session:
            raise self._not_opencode_error()
        return session

    async def prompt(self, session: str, message: str, settings: Json) -> None:
        body = {"parts": [{"type": "text", "text": message}], **settings}
        await self._call("POST", f"/session/{session}/prompt_async", body)

    async def answer_question(self, family: Collection[str], message: str) -> bool:
        """False if no question is pending."""
        request = await self._first_pending("question", family)
        if request is None:
            return False
        answers = [[message] for _ in tables(request, "questions")]
        await self._call("POST", f"/question/{text(request, 'id')}/reply", {"answers": answers})
        return True

    async def answer_permission(self, family: Collection[str], *, approve: bool) -> bool:
        """False if no request is pending."""
        request = await self._first_pending("permission", family)
        if request is None:
            return False
        reply = "once" if approve else "reject"
        await self._call("POST", f"/permission/{text(request, 'id')}/reply", {"reply": reply})
        return True

    async def close(self) -> None:
        if self._event_task:
            self._event_task.cancel()
            await asyncio.wait([self._event_task])
        await self._client.aclose()

    async def _first_pending(self, kind: str, family: Collection[str]) -> Json | None:
        for request in tables(await self._call("GET", f"/{kind}")):
            if text(request, "sessionID") in family:
                return request
        return None

    async def _call(self, method: str, path: str, body: Json | None = None) -> Any:
        server = f"opencode's server at {self.url}"
        try:
            response = await self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise AgentServerError.from_error(server, error) from error
        if response.status_code == 401:
            remedy = "Give cw the same OPENCODE_SERVER_PASSWORD."
            raise AgentServerError(f"{server} wants its password. {remedy}", Outcome.BLOCKED)
        if not response.is_success:
            outcome = Outcome.RETRYABLE if response.is_server_error else Outcome.BLOCKED
            raise AgentServerError(f"{server} answered {response.status_code}: {whole_line(response.text)}", outcome)
        if not response.content:
            return None
        try:
            return response.json()
        except (ValueError, RecursionError):
            raise self._not_opencode_error() from None

    def _not_opencode_error(self) -> AgentServerError:
        reason = f"{self.url} does not answer like opencode. Check agent.options.server_url."
        return AgentServerError(reason, Outcome.BLOCKED)

    async def _follow_events(self, wake: Callable[[], None]) -> None:
        while True:
            with contextlib.suppress(httpx.HTTPError):
                await self._read_events(wake)
            wake()
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _read_events(self, wake: Callable[[], None]) -> None:
        async with self._client.stream("GET", "/event", timeout=EVENTS_TIMEOUT) as response:
            async for line in response.aiter_lines():
                event = decoded(line.removeprefix("data:"))
                if text(event, "type").startswith(_WAKING_EVENTS):
                    wake()


def _describe_permission(request: Json) -> str:
    patterns = field(request, "patterns")
    subject = ", ".join(map(str, patterns)) if isinstance(patterns, list) else ""
    return whole_line(f"{text(request, 'permission')}: {subject}")
