"""The web API of `dsh web`. Whoever can call it can run commands, so its token never leaves this machine."""

from __future__ import annotations

import contextlib
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from adapters.agents.contract import Outcome
from adapters.agents.dsh.options import DshOptions
from adapters.agents.dsh.service import TOKEN_VARIABLE, token_url
from adapters.agents.support.lenient_json import Json, decoded, table, text
from adapters.agents.support.listeners import ServerFault
from adapters.agents.support.texts import whole_line

PROBE_SECONDS, CALL_SECONDS = 2.5, 30.0
NEEDS_TOKEN = (
    "DSH's web service wants its token, which is new each time it starts. "
    f"Put the address that `dsh web` printed in {TOKEN_VARIABLE}, or in agent.options.token_url."
)


class Web:
    def __init__(self, url: str, options: DshOptions) -> None:
        self.url, self._options = url, options
        # DSH 0.1 has `session.prompt` where later versions have `session/prompt`.
        self._early = "session." in (options.http_path or "")
        self._client = httpx.AsyncClient(
            base_url=url, headers=options.http_headers, trust_env=False, verify=url.startswith("https:")
        )

    async def check(self) -> None:
        """Raises `ServerFault` unless the service would take a call. No session has this id, so nothing happens."""
        with contextlib.suppress(Refused):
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
            response = await self._post(action, request, timeout)
            if response.status_code == 401 and (url := token_url(self._options)):
                await self._client.get(f"/?{urlsplit(url).query}", timeout=timeout)
                response = await self._post(action, request, timeout)
            if response.status_code == 404 and not self._options.http_path:
                self._early = not self._early
                response = await self._post(action, request, timeout)
        except httpx.HTTPError as error:
            raise ServerFault.from_error(f"DSH's web service at {self.url}", error) from None
        if response.status_code == 401:
            raise ServerFault(NEEDS_TOKEN, Outcome.BLOCKED)
        result = table(decoded(response.content), "result")
        if result.get("ok") is True:
            return table(result, "value")
        if result:
            cause = whole_line(text(result, "error", "message") or text(result, "error", "code"))
            raise Refused(f"DSH's web service refuses: {cause}", Outcome.BLOCKED)
        reason = f"{self.url} answers {response.status_code}, and not like DSH. Check agent.options.http_endpoint."
        raise ServerFault(reason, Outcome.RETRYABLE if response.is_server_error else Outcome.BLOCKED)

    async def _post(self, action: str, request: Json, timeout: float) -> httpx.Response:
        method = f"session.{action}" if self._early else f"session/{action}"
        early_request = {name: value for name, value in request.items() if name != "requestId"}
        payload = early_request if self._early else {"args": {"request": request}}
        envelope = {"type": "client-request", "rpcId": str(uuid.uuid4()), "method": method, "payload": payload}
        path = self._options.http_path if action == "prompt" else None
        return await self._client.post(path or f"/api/{method}", json=envelope, timeout=timeout)


class Refused(ServerFault):
    """The service understood the call and turned it down."""
