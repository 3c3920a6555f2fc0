"""A client for `dsh web`. Whoever can call its API can run commands, so its token never leaves this machine."""

from __future__ import annotations

import contextlib
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from adapters.agents.contract import Outcome
from adapters.agents.dsh.options import TOKEN_VARIABLE, DshOptions, find_token_url
from adapters.agents.support.lenient_json import Json, decoded, table, text
from adapters.agents.support.listeners import AgentServerError
from adapters.agents.support.texts import whole_line

PROBE_SECONDS = 2.5
CALL_SECONDS = 30.0
NEEDS_TOKEN = (
    "DSH's web service wants its token, which is new each time it starts. "
    f"Put the address that `dsh web` printed in {TOKEN_VARIABLE}, or in agent.options.token_url."
)


class CallRefused(AgentServerError):
    """The service understood the call and turned it down."""


class WebClient:
    def __init__(self, url: str, options: DshOptions) -> None:
        self.url = url
        self._options = options
        # DSH 0.1 has `session.prompt` where later versions have `session/prompt`.
        self._uses_early_api = "session." in (options.http_path or "")
        self._client = httpx.AsyncClient(
            base_url=url, headers=options.http_headers, trust_env=False, verify=url.startswith("https:")
        )

    async def check(self) -> None:
        """Raises `AgentServerError` unless the service accepts calls. It cancels a conversation that does not exist."""
        with contextlib.suppress(CallRefused):
            await self._call("cancel", {"sessionId": f"cw-probe-{uuid.uuid4()}"}, PROBE_SECONDS)

    async def create_session(self, cwd: Path) -> str:
        return text(await self._call("create", {"cwd": str(cwd)}), "sessionId")

    async def prompt(self, session: str, request_id: str, message: str) -> None:
        """A repeated `request_id` is delivered once."""
        content = [{"type": "text", "text": message}]
        request = {"requestId": request_id, "sessionId": session, "mode": self._options.http_mode, "content": content}
        await self._call("prompt", request)

    async def cancel(self, session: str) -> None:
        await self._call("cancel", {"sessionId": session})

    async def close(self) -> None:
        await self._client.aclose()

    async def _call(self, action: str, request: Json, timeout: float = CALL_SECONDS) -> Json:
        try:
            response = await self._post_with_retries(action, request, timeout)
        except httpx.HTTPError as error:
            raise AgentServerError.from_error(f"DSH's web service at {self.url}", error) from None
        if response.status_code == 401:
            raise AgentServerError(NEEDS_TOKEN, Outcome.BLOCKED)

        result = table(decoded(response.content), "result")
        if result.get("ok") is True:
            return table(result, "value")
        if result:
            cause = whole_line(text(result, "error", "message") or text(result, "error", "code"))
            raise CallRefused(f"DSH's web service refuses: {cause}", Outcome.BLOCKED)
        reason = f"{self.url} answers {response.status_code}, and not like DSH. Check agent.options.http_endpoint."
        raise AgentServerError(reason, Outcome.RETRYABLE if response.is_server_error else Outcome.BLOCKED)

    async def _post_with_retries(self, action: str, request: Json, timeout: float) -> httpx.Response:
        """Logs in after a 401, and tries the other version of the API after a 404."""
        response = await self._post(action, request, timeout)
        if response.status_code == 401:
            token_url = find_token_url(self._options)
            if token_url:
                await self._client.get(f"/?{urlsplit(token_url).query}", timeout=timeout)
                response = await self._post(action, request, timeout)
        if response.status_code == 404 and not self._options.http_path:
            self._uses_early_api = not self._uses_early_api
            response = await self._post(action, request, timeout)
        return response

    async def _post(self, action: str, request: Json, timeout: float) -> httpx.Response:
        if self._uses_early_api:
            method = f"session.{action}"
            payload = {name: value for name, value in request.items() if name != "requestId"}
        else:
            method = f"session/{action}"
            payload = {"args": {"request": request}}
        path = f"/api/{method}"
        if action == "prompt" and self._options.http_path:
            path = self._options.http_path
        envelope = {"type": "client-request", "rpcId": str(uuid.uuid4()), "method": method, "payload": payload}
        return await self._client.post(path, json=envelope, timeout=timeout)
