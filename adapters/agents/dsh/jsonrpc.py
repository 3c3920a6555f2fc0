"""DSH as a resident process, driven over its JSON-RPC server and observed through its event stream."""

from __future__ import annotations

import asyncio
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.agents.base.long_running import NotResumed, Program, Resident, reading
from adapters.agents.contract import Availability, Context, Dispatch, Fault, Observation, State, Unavailable
from adapters.agents.dsh import profile
from adapters.agents.dsh.agent import Dsh
from adapters.agents.dsh.conversation import Conversation
from adapters.agents.dsh.headless import describe, refusal
from adapters.agents.dsh.install import Install, is_early
from adapters.agents.dsh.options import JsonRpcOptions
from adapters.agents.support.jsonrpc_child import Peer
from adapters.agents.support.lenient_json import decoded, field, table, text
from adapters.agents.support.texts import whole_line
from adapters.agents.support.transcript import text_of

if TYPE_CHECKING:
    from acp.core import Connection

NO_PROFILE = "Run `cw dsh-profile` to see what is missing."


class DshJsonRpc(Resident):
    Options = JsonRpcOptions
    channels = ("jsonrpc",)
    channel = "jsonrpc"

    def __init__(self, context: Context) -> None:
        self._options = options = JsonRpcOptions.model_validate(dict(context.options))
        self._install = Install(options, context.project)
        workspace = context.project / os.path.expanduser(options.workspace) if options.workspace else context.cwd
        self._cwd = Path(os.path.abspath(workspace))
        super().__init__(context, Dsh(reading(context, {"env": self._install.env}, self._cwd)))
        self._connection: Connection | None = None
        self._conversation = Conversation()
        self._news = asyncio.Event()

    @property
    def rights(self) -> str:
        return self._install.rights

    async def probe(self) -> Availability:
        try:
            self._program()
        except Unavailable as fault:
            return Availability(False, detail=str(fault))
        installed = await self._install.probe(self.channels)
        if is_early(installed.version) and self._profile() == profile.SHIPPED:
            return Availability(False, installed.version, detail=f"This DSH has no sdk profile. {NO_PROFILE}")
        return installed

    def _profile(self) -> str:
        made = profile.serves_jsonrpc(profile.folder_of(self._install.home, profile.OWN))
        return self._options.profile or (profile.OWN if made else profile.SHIPPED)

    def _program(self) -> Program:
        argv = self._install.argv("--profile", name := self._profile())
        if name != profile.SHIPPED and not profile.folder_of(self._install.home, name).is_dir():
            raise Unavailable(f'DSH has no profile "{name}" in {self._install.home}. {NO_PROFILE}')
        if not self._cwd.is_dir():
            raise Unavailable(f"There is no folder {self._cwd}. Correct agent.options.workspace.")
        return Program(argv, self._cwd, self._install.env, self._options.start_timeout)

    async def _open(self, peer: Peer) -> None:
        from acp.core import Connection, RequestError

        options = self._options
        self._connection = connection = Connection(self._notified, peer)
        hello = {"cwd": str(self._cwd), "provider": options.provider, "model": options.model, **options.initialize}
        await connection.send_request("initialize", hello)
        if not self.session:
            self.session = f"session-{uuid.uuid4().hex}"
            return
        try:
            await connection.send_request("session/resume", {"sessionId": self.session})
        except RequestError as error:
            raise NotResumed(f"DSH does not resume {self.session}: {error}", refusal(str(error))) from error

    async def _prompt(self, dispatch: Dispatch) -> Observation:
        from acp.core import RequestError

        assert self._connection and self._peer
        peer, self._conversation = self._peer, (conversation := Conversation())
        request = {"sessionId": self.session, "contentBlocks": [{"type": "text", "text": dispatch.text}]}
        try:
            await self._connection.send_request("session/prompt", request)
        except RequestError as error:
            return Observation(State.ERROR, fault=Fault.FAILED, detail=whole_line(f"DSH refuses the prompt: {error}"))
        self._heard()
        ending = asyncio.create_task(peer.ended.wait())
        ending.add_done_callback(lambda _: self._news.set())
        try:
            while conversation.running or not conversation.shows(dispatch.tag):
                if peer.ended.is_set():
                    raise ConnectionError
                self._news.clear()
                await self._news.wait()
        finally:
            ending.cancel()
        return conversation.observation

    async def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def _notified(self, method: str, params: Any, is_notification: bool) -> None:
        if not is_notification:
            from acp.core import RequestError

            raise RequestError.method_not_found(method)
        if method != "session.event" or text(params, "sessionId") != self.session:
            return
        self._conversation.take(event := table(params, "event"))
        self._news.set()
        if event.get("type") == "assistant/message" and (said := text_of(field(event, "data", "message", "content"))):
            self._heard(f"{said}\n")
        elif event.get("type") == "tool/call":
            self._heard(describe(text(event, "data", "name"), decoded(field(event, "data", "arguments"))) + "\n")
