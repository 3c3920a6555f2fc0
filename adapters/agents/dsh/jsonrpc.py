"""DSH as a long-running process, driven over its JSON-RPC server and observed through its event stream."""

from __future__ import annotations

import asyncio
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.agents.base.long_running import TOOL_MARK, LongRunningAgent, NotResumed, Program, records_context
from adapters.agents.contract import Availability, Context, Dispatch, Fault, Observation, State, Unavailable
from adapters.agents.dsh import profile
from adapters.agents.dsh.actions import action_in_log
from adapters.agents.dsh.agent import Dsh
from adapters.agents.dsh.conversation import Conversation
from adapters.agents.dsh.headless import classify_resume_error
from adapters.agents.dsh.install import Install, is_early
from adapters.agents.dsh.options import JsonRpcOptions
from adapters.agents.support.jsonrpc_child import JsonRpcChild
from adapters.agents.support.lenient_json import Json, field, table, text
from adapters.agents.support.texts import whole_line
from adapters.agents.support.transcript import text_of

if TYPE_CHECKING:
    from acp.core import Connection

PROFILE_REMEDY = "Run `cw dsh-profile` to see what is missing."


class DshJsonRpc(LongRunningAgent):
    Options = JsonRpcOptions
    channels = ("jsonrpc",)
    channel = "jsonrpc"

    def __init__(self, context: Context) -> None:
        options = JsonRpcOptions.model_validate(dict(context.options))
        self._options = options
        self._install = Install(options, context.project)
        workspace = context.project / os.path.expanduser(options.workspace) if options.workspace else context.cwd
        self._cwd = Path(os.path.abspath(workspace))
        log_reader = Dsh(records_context(context, {"env": self._install.env}, self._cwd))
        super().__init__(context, log_reader)
        self._connection: Connection | None = None
        self._conversation = Conversation()
        self._progressed = asyncio.Event()

    @property
    def rights(self) -> str:
        return self._install.rights

    async def probe(self) -> Availability:
        try:
            self._program()
        except Unavailable as error:
            return Availability(False, detail=str(error))
        installed = await self._install.probe(self.channels)
        if is_early(installed.version) and self._profile_name() == profile.SHIPPED:
            return Availability(False, installed.version, detail=f"This DSH has no sdk profile. {PROFILE_REMEDY}")
        return installed

    def _profile_name(self) -> str:
        if self._options.profile:
            return self._options.profile
        has_own_profile = profile.serves_jsonrpc(profile.folder_of(self._install.home, profile.OWN))
        return profile.OWN if has_own_profile else profile.SHIPPED

    def _program(self) -> Program:
        name = self._profile_name()
        argv = self._install.argv("--profile", name)
        if name != profile.SHIPPED and not profile.folder_of(self._install.home, name).is_dir():
            raise Unavailable(f'DSH has no profile "{name}" in {self._install.home}. {PROFILE_REMEDY}')
        if not self._cwd.is_dir():
            raise Unavailable(f"There is no folder {self._cwd}. Correct agent.options.workspace.")
        return Program(argv, self._cwd, self._install.env, self._options.start_timeout)

    async def _open(self, child: JsonRpcChild) -> None:
        from acp.core import Connection, RequestError

        options = self._options
        connection = Connection(self._on_message, child)
        self._connection = connection
        params = {"cwd": str(self._cwd), "provider": options.provider, "model": options.model, **options.initialize}
        await connection.send_request("initialize", params)
        if not self.session:
            self.session = f"session-{uuid.uuid4().hex}"
            return
        try:
            await connection.send_request("session/resume", {"sessionId": self.session})
        except RequestError as error:
            fault = classify_resume_error(str(error))
            raise NotResumed(f"DSH does not resume {self.session}: {error}", fault) from error

    async def _prompt(self, dispatch: Dispatch) -> Observation:
        from acp.core import RequestError

        assert self._connection and self._child
        child = self._child
        self._conversation = Conversation()
        request = {"sessionId": self.session, "contentBlocks": [{"type": "text", "text": dispatch.text}]}
        try:
            await self._connection.send_request("session/prompt", request)
        except RequestError as error:
            return Observation(State.ERROR, fault=Fault.FAILED, detail=whole_line(f"DSH refuses the prompt: {error}"))
        self._record_activity()
        return await self._wait_for_turn_end(child, dispatch)

    async def _wait_for_turn_end(self, child: JsonRpcChild, dispatch: Dispatch) -> Observation:
        """Raises `ConnectionError` if DSH exits first."""
        conversation = self._conversation
        exit_watch = asyncio.create_task(child.ended.wait())
        exit_watch.add_done_callback(lambda _: self._progressed.set())
        try:
            while conversation.is_running or not conversation.has_received(dispatch.tag):
                if child.ended.is_set():
                    raise ConnectionError
                self._progressed.clear()
                await self._progressed.wait()
        finally:
            exit_watch.cancel()
        return conversation.observation

    async def _disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        if connection:
            await connection.close()

    async def _on_message(self, method: str, params: Any, is_notification: bool) -> None:
        if not is_notification:
            from acp.core import RequestError

            raise RequestError.method_not_found(method)
        if method != "session.event" or text(params, "sessionId") != self.session:
            return
        event = table(params, "event")
        self._conversation.add(event)
        self._progressed.set()
        line = _line_for_panel(event)
        if line:
            self._record_activity(f"{line}\n")


def _line_for_panel(event: Json) -> str:
    match event.get("type"):
        case "assistant/message":
            return text_of(field(event, "data", "message", "content"))
        case "tool/call":
            return f"{TOOL_MARK}{action_in_log(event)}"
        case _:
            return ""
