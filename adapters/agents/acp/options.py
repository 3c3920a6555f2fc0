"""The settings of the `acp` adapter."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from adapters.agents.programs import Argv
from adapters.agents.support.lenient_json import Json
from adapters.tables import Duration, Table


class McpServer(Table):
    name: str
    """What the agent calls the server."""
    command: str | None = None
    """A server that the agent starts."""
    args: list[str] = []
    """The arguments of that command."""
    env: dict[str, str] = {}
    """Variables for that command."""
    url: str | None = None
    """A server that the agent reaches over HTTP."""
    headers: dict[str, str] = {}
    """Headers for the requests to that address."""

    @model_validator(mode="after")
    def _require_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either command or url")
        url_has_command_settings = self.url and (self.args or self.env)
        command_has_url_settings = self.command and self.headers
        if url_has_command_settings or command_has_url_settings:
            raise ValueError("args and env go with command, and headers with url")
        return self

    def as_acp(self) -> Json:
        if self.url:
            return {"type": "http", "name": self.name, "url": self.url, "headers": _name_value_pairs(self.headers)}
        return {"name": self.name, "command": self.command, "args": self.args, "env": _name_value_pairs(self.env)}


def _name_value_pairs(values: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items()]


class AcpOptions(Table):
    preset: Literal["opencode", "dsh", "gemini"] | None = None
    """An agent that cw knows how to start."""
    command: Argv = []
    """Any other agent's program and arguments. With a preset, it replaces only that preset's command."""
    launch_cwd: str | None = None
    """The folder in which the program starts. By default `agent.cwd`."""
    acp_cwd: str | None = None
    """The conversation's folder. By default `agent.cwd`."""
    dsh_checkout: str | None = None
    """For the `dsh` preset: a source checkout of DSH 0.1, which has no `acp` profile."""
    permission_mode: str | None = None
    """For `dsh`, its sandbox mode. For any other agent, the id of one of its session modes."""
    mcp_servers: list[McpServer] = []
    """MCP servers to offer to the agent."""
    start_timeout: Duration = 60
    """How long the agent may take to start and open its conversation."""
    env: dict[str, str] = {}
    """Variables for the agent."""

    @model_validator(mode="after")
    def _require_dsh_preset_for_checkout(self) -> Self:
        if self.dsh_checkout and self.preset not in (None, "dsh"):
            raise ValueError(f'dsh_checkout does not go with the preset "{self.preset}"')
        return self
