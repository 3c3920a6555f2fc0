"""Any agent that speaks the Agent Client Protocol, on one connection for many whips."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from adapters.agents import registry
from adapters.agents.acp.options import AcpOptions
from adapters.agents.base.long_running import NotResumed, Program, Resident, reading
from adapters.agents.contract import Availability, Context, Dispatch, Fault, Observation, State, Unavailable, Usage
from adapters.agents.dsh.install import Install
from adapters.agents.dsh.options import Installation
from adapters.agents.opencode.headless import with_plugin
from adapters.agents.opencode.messages import retrying
from adapters.agents.programs import ask_version, find_program
from adapters.agents.support.jsonrpc_child import Peer
from adapters.agents.support.lenient_json import Json, table
from adapters.agents.support.texts import whole_line

if TYPE_CHECKING:
    from acp.core import ClientSideConnection

    from adapters.agents.acp.client import Listener

PRESETS = {"opencode": ["opencode", "acp"], "dsh": ["dsh", "--profile", "acp"], "gemini": ["gemini", "--acp"]}
DSH_CHECKOUT = ["node", "--import", "tsx", "packages/examples/acp-demo/src/bin.ts"]
DSH_CHECKOUT += ["--config", "examples/acp-agent/cordis.yml"]
LOGIN_NEEDED = -32000


class Acp(Resident):
    Options = AcpOptions
    channels = ("acp",)
    channel = "acp"

    def __init__(self, context: Context) -> None:
        self._options = options = AcpOptions.model_validate(dict(context.options))
        self._cwd = _folder(context, options.acp_cwd)
        self._preset = options.preset or ("dsh" if options.dsh_checkout else None)
        has_store = self._preset in ("opencode", "dsh") and not options.dsh_checkout
        reader = registry.load(self._preset) if self._preset and has_store else None
        super().__init__(context, reader(reading(context, {"env": self._own_env()}, self._cwd)) if reader else None)
        self._connection: ClientSideConnection | None = None
        self._listener: Listener | None = None

    @property
    def rights(self) -> str:
        mode = self._options.permission_mode
        given = [f"the mode {mode}"] if mode else []
        if self.context.auto_approve:
            given.append("its permission requests are granted (guard.auto_approve)")
        return "; ".join(given)

    async def probe(self) -> Availability:
        try:
            program = self._program()
        except Unavailable as fault:
            return Availability(False, detail=str(fault))
        if self._options.command:  # an unknown program may not know `--version`
            return Availability(True, channels=self.channels)
        return await ask_version([program.argv[0], "--version"], program.env, self.channels)

    def _own_env(self) -> dict[str, str]:
        mode = self._options.permission_mode if self._preset == "dsh" else None
        return self._options.env | ({"DSH_PERMISSION_MODE": mode} if mode else {})

    def _program(self) -> Program:
        options, env = self._options, self._own_env()
        argv = options.command or (DSH_CHECKOUT if options.dsh_checkout else PRESETS.get(self._preset or ""))
        if not argv:
            raise Unavailable(f"acp needs an agent. Set agent.options.preset ({', '.join(PRESETS)}), or .command.")
        if self._preset == "opencode":
            env |= with_plugin(env)
        if self._preset == "dsh":
            env = Install(Installation(env=env), self.context.project).env
        cwd = _folder(self.context, options.launch_cwd or options.dsh_checkout)
        for folder in (cwd, self._cwd):
            if not folder.is_dir():
                raise Unavailable(f"There is no folder {folder}. Correct agent.options.")
        program = find_program(argv[0], cwd, env, "Install it, or correct agent.options.command.")
        return Program([program, *argv[1:]], cwd, env, options.start_timeout)

    async def _open(self, peer: Peer) -> None:
        from acp import PROTOCOL_VERSION, RequestError, connect_to_agent
        from acp.schema import NewSessionRequest

        from adapters.agents.acp.client import Listener

        self._listener = Listener(self._heard)
        # The package's type asks for file and terminal methods too, which cw does not offer.
        self._connection = connection = connect_to_agent(cast(Any, self._listener), peer)
        hello = await connection.initialize(protocol_version=PROTOCOL_VERSION)
        if hello.protocol_version != PROTOCOL_VERSION:
            raise ValueError(f"it speaks version {hello.protocol_version} of ACP, and cw version {PROTOCOL_VERSION}")
        servers = [server.on_the_wire() for server in self._options.mcp_servers]
        request = NewSessionRequest.model_validate({"cwd": str(self._cwd), "mcpServers": servers})
        place: dict[str, Any] = {"cwd": request.cwd, "mcp_servers": request.mcp_servers}
        able = hello.agent_capabilities
        if self.session:
            resumes = able and able.session_capabilities and able.session_capabilities.resume is not None
            if not resumes and not (able and able.load_session):
                raise NotResumed("the agent cannot resume a conversation")
            try:
                await (connection.resume_session if resumes else connection.load_session)(
                    session_id=self.session, **place
                )
            except RequestError as error:
                fault = Fault.ACCOUNT if error.code == LOGIN_NEEDED else Fault.SESSION_LOST
                raise NotResumed(f"the agent does not resume {self.session}: {error}", fault) from error
        else:
            self.session = (await connection.new_session(**place)).session_id
            self.context.memory["spent"] = {"session": self.session, "before": 0.0}
        if self._options.permission_mode and self._preset != "dsh":
            await connection.set_session_mode(session_id=self.session, mode_id=self._options.permission_mode)

    async def _prompt(self, dispatch: Dispatch) -> Observation:
        from acp import RequestError
        from acp.schema import TextContentBlock

        connection, listener = self._connection, self._listener
        assert connection and listener and self.session
        listener.begin(self.session, auto_approve=self.context.auto_approve, is_mention=dispatch.is_mention)
        try:
            whip = TextContentBlock(type="text", text=dispatch.text)
            reply = await connection.prompt(session_id=self.session, prompt=[whip])
            ended = Observation(State.IDLE)
            if reply.stop_reason in ("refusal", "cancelled"):
                ended = _failed(f'the agent ended the turn as "{reply.stop_reason}"')
        except RequestError as error:
            ended = _failed(str(error), Fault.ACCOUNT if error.code == LOGIN_NEEDED else Fault.FAILED)
        except ValueError:
            ended = _failed("the agent's reply to the prompt is not valid ACP")
        finally:
            listener.session = None
            self._book(listener.cost)
        return replace(ended, answer=listener.answer.strip(), denied=listener.denied)

    async def _cancel(self) -> bool:
        if self._connection and self.session:
            await self._connection.cancel(session_id=self.session)
        return self._connection is not None

    async def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    def _stray(self, line: Json) -> None:
        if line.get("type") == "retry" and self._preset == "opencode":
            self._waits(retrying(table(line, "status"), time.time()))

    def _book(self, total: float | None) -> None:
        """An agent names its session's total only during a turn. What a resumed one had spent before is not cw's."""
        spent = self.context.memory.get("spent", {})
        if total is not None:
            before = spent["before"] if spent.get("session") == self.session else total
            self.context.memory["spent"] = {"session": self.session, "before": before, "total": total}

    def _usage(self) -> Usage | None:
        spent = self.context.memory.get("spent", {})
        return Usage(spent["session"], cost_usd=spent["total"] - spent["before"]) if "total" in spent else None


def _folder(context: Context, name: str | None) -> Path:
    return Path(os.path.abspath(context.project / os.path.expanduser(name))) if name else context.cwd


def _failed(detail: str, fault: Fault = Fault.FAILED) -> Observation:
    return Observation(State.ERROR, fault=fault, detail=whole_line(detail))
