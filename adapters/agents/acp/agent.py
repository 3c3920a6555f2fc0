"""Any agent that speaks the Agent Client Protocol, on one connection for many whips."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from adapters.agents import registry
from adapters.agents.acp.options import AcpOptions
from adapters.agents.base.long_running import LongRunningAgent, NotResumed, Program, records_context
from adapters.agents.contract import (
    Agent,
    AgentState,
    Availability,
    Context,
    Dispatch,
    Fault,
    Observation,
    State,
    Unavailable,
    Usage,
)
from adapters.agents.dsh.install import Install
from adapters.agents.dsh.options import Installation
from adapters.agents.opencode.errors import state_while_busy
from adapters.agents.opencode.retry_plugin import plugin_env
from adapters.agents.programs import ask_version, find_program
from adapters.agents.support.jsonrpc_child import JsonRpcChild
from adapters.agents.support.lenient_json import Json, table
from adapters.agents.support.texts import whole_line

if TYPE_CHECKING:
    from acp.core import ClientSideConnection
    from acp.schema import AgentCapabilities

    from adapters.agents.acp.client import AcpClient

PRESETS = {"opencode": ["opencode", "acp"], "dsh": ["dsh", "--profile", "acp"], "gemini": ["gemini", "--acp"]}
DSH_CHECKOUT_COMMAND = [
    "node",
    "--import",
    "tsx",
    "packages/examples/acp-demo/src/bin.ts",
    "--config",
    "examples/acp-agent/cordis.yml",
]
LOGIN_NEEDED = -32000


class Acp(LongRunningAgent):
    Options = AcpOptions
    channels = ("acp",)
    channel = "acp"

    def __init__(self, context: Context) -> None:
        self._options = AcpOptions.model_validate(dict(context.options))
        self._cwd = _resolve_folder(context, self._options.acp_cwd)
        self._preset = "dsh" if self._options.dsh_checkout else self._options.preset
        super().__init__(context, self._record_reader(context))
        self._connection: ClientSideConnection | None = None
        self._client: AcpClient | None = None

    @property
    def rights(self) -> str:
        granted = []
        if self._options.permission_mode:
            granted.append(f"the mode {self._options.permission_mode}")
        if self.context.skips_approvals:
            granted.append("its permission requests are granted")
        elif self.context.auto_approve:
            granted.append("its permission requests are granted (guard.auto_approve)")
        return "; ".join(granted)

    async def probe(self) -> Availability:
        try:
            program = self._program()
        except Unavailable as error:
            return Availability(False, detail=str(error))
        if self._options.command:  # an unknown program may not know `--version`
            return Availability(True, channels=self.channels)
        return await ask_version([program.argv[0], "--version"], program.env, self.channels)

    def _record_reader(self, context: Context) -> Agent | None:
        """The adapter that can read this agent's own records, if cw has one."""
        if self._preset not in ("opencode", "dsh") or self._options.dsh_checkout:
            return None
        adapter = registry.load(self._preset)
        return adapter(records_context(context, {"env": self._configured_env()}, self._cwd))

    # Starting the agent

    def _program(self) -> Program:
        name, *arguments = self._command()
        env = self._launch_env()
        cwd = _resolve_folder(self.context, self._options.launch_cwd or self._options.dsh_checkout)
        for folder in (cwd, self._cwd):
            if not folder.is_dir():
                raise Unavailable(f"There is no folder {folder}. Correct agent.options.")
        program = find_program(name, cwd, env, "Install it, or correct agent.options.command.")
        return Program([program, *arguments], cwd, env, self._options.start_timeout)

    def _own_state(self) -> AgentState:
        if self._preset == "gemini":
            home = Path.home() / ".gemini"
            return AgentState(homes=[home], writable_folders=[home / "tmp"], logins=[home / "oauth_creds.json"])
        if self._preset == "dsh":
            return Install(Installation(env=self._configured_env()), self.context.project).state_for_turn()
        return super()._own_state()

    def _command(self) -> list[str]:
        if self._options.command:
            return self._options.command
        if self._options.dsh_checkout:
            return DSH_CHECKOUT_COMMAND
        if self._preset:
            return PRESETS[self._preset]
        raise Unavailable(f"acp needs an agent. Set agent.options.preset ({', '.join(PRESETS)}), or .command.")

    def _configured_env(self) -> dict[str, str]:
        env = dict(self._options.env)
        if self._preset == "dsh" and self._options.permission_mode:
            env["DSH_PERMISSION_MODE"] = self._options.permission_mode
        return env

    def _launch_env(self) -> dict[str, str]:
        env = self._configured_env()
        if self._preset == "opencode":
            return env | plugin_env(env)
        if self._preset == "dsh":
            return Install(Installation(env=env), self.context.project).env
        return env

    async def _open(self, child: JsonRpcChild) -> None:
        from acp import PROTOCOL_VERSION, connect_to_agent

        from adapters.agents.acp.client import AcpClient

        self._client = AcpClient(self._record_activity)
        # The package's type asks for file and terminal methods too, which cw does not offer.
        connection = connect_to_agent(cast(Any, self._client), child)
        self._connection = connection
        reply = await connection.initialize(protocol_version=PROTOCOL_VERSION)
        if reply.protocol_version != PROTOCOL_VERSION:
            raise ValueError(f"it speaks version {reply.protocol_version} of ACP, and cw version {PROTOCOL_VERSION}")

        params = self._session_params()
        if self.session:
            await _resume_session(connection, reply.agent_capabilities, self.session, params)
        else:
            created = await connection.new_session(**params)
            self.session = created.session_id
            self.context.memory["spent"] = {"session": self.session, "before": 0.0}
        if self._options.permission_mode and self._preset != "dsh":
            await connection.set_session_mode(session_id=self.session, mode_id=self._options.permission_mode)

    def _session_params(self) -> dict[str, Any]:
        from acp.schema import NewSessionRequest

        servers = [server.as_acp() for server in self._options.mcp_servers]
        request = NewSessionRequest.model_validate({"cwd": str(self._cwd), "mcpServers": servers})
        return {"cwd": request.cwd, "mcp_servers": request.mcp_servers}

    # Running a turn

    async def _prompt(self, dispatch: Dispatch) -> Observation:
        client = self._client
        assert self._connection and client and self.session
        client.start_turn(self.session, auto_approve=self.context.auto_approve, is_mention=dispatch.is_mention)
        try:
            ended = await _send_prompt(self._connection, self.session, dispatch.text)
        finally:
            client.finish_turn()
            self._record_cost(client.total_cost)
        return replace(ended, answer=client.answer.strip(), denied=client.denied)

    async def _cancel(self) -> bool:
        if self._connection and self.session:
            await self._connection.cancel(session_id=self.session)
        return self._connection is not None

    async def _disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        if connection:
            await connection.close()

    def _on_other_line(self, line: Json) -> None:
        if line.get("type") == "retry" and self._preset == "opencode":
            self._record_retry_wait(state_while_busy(table(line, "status"), time.time()))

    def _record_cost(self, total: float | None) -> None:
        """An agent reports its total only during a turn. What a resumed conversation had cost before is left out."""
        if total is None:
            return
        spent = self.context.memory.get("spent", {})
        before = spent["before"] if spent.get("session") == self.session else total
        self.context.memory["spent"] = {"session": self.session, "before": before, "total": total}

    def _usage(self) -> Usage | None:
        spent = self.context.memory.get("spent", {})
        if "total" not in spent:
            return None
        return Usage(spent["session"], cost_usd=spent["total"] - spent["before"])


async def _resume_session(
    connection: ClientSideConnection, capabilities: AgentCapabilities | None, session: str, params: dict[str, Any]
) -> None:
    """Raises `NotResumed`."""
    from acp import RequestError

    try:
        if _supports_resume(capabilities):
            await connection.resume_session(session_id=session, **params)
        elif capabilities and capabilities.load_session:
            await connection.load_session(session_id=session, **params)
        else:
            raise NotResumed("the agent cannot resume a conversation")
    except RequestError as error:
        fault = Fault.ACCOUNT if error.code == LOGIN_NEEDED else Fault.SESSION_LOST
        raise NotResumed(f"the agent does not resume {session}: {error}", fault) from error


def _supports_resume(capabilities: AgentCapabilities | None) -> bool:
    if capabilities is None or capabilities.session_capabilities is None:
        return False
    return capabilities.session_capabilities.resume is not None


async def _send_prompt(connection: ClientSideConnection, session: str, whip: str) -> Observation:
    """Returns when the turn has ended."""
    from acp import RequestError
    from acp.schema import TextContentBlock

    try:
        reply = await connection.prompt(session_id=session, prompt=[TextContentBlock(type="text", text=whip)])
    except RequestError as error:
        return _failed_turn(str(error), Fault.ACCOUNT if error.code == LOGIN_NEEDED else Fault.FAILED)
    except ValueError:
        return _failed_turn("the agent's reply to the prompt is not valid ACP")
    if reply.stop_reason in ("refusal", "cancelled"):
        return _failed_turn(f'the agent ended the turn as "{reply.stop_reason}"')
    return Observation(State.IDLE)


def _resolve_folder(context: Context, name: str | None) -> Path:
    if not name:
        return context.cwd
    return Path(os.path.abspath(context.project / os.path.expanduser(name)))


def _failed_turn(detail: str, fault: Fault = Fault.FAILED) -> Observation:
    return Observation(State.ERROR, fault=fault, detail=whole_line(detail))
