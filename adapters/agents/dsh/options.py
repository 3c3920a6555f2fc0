"""The settings of the `dsh` and `dsh-jsonrpc` adapters."""

from __future__ import annotations

import os
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator

from adapters.agents.contract import Unavailable
from adapters.agents.programs import Argv
from adapters.channels.desktop.options import TypingOptions
from adapters.tables import Duration, Table
from adapters.web import is_loopback

TOKEN_VARIABLE = "CW_DSH_TOKEN_URL"

PermissionMode = Literal["read-only", "workspace-write", "danger-full-access"]
SANDBOX_MODES: tuple[str, ...] = get_args(PermissionMode)
"""The narrowest first."""


def _require_loopback(url: str) -> str:
    # The address is not repeated, since it may hold a token.
    if not is_loopback(url):
        raise ValueError("must be an address on this machine, such as http://127.0.0.1:3080")
    return url


def _require_path(path: str) -> str:
    if not path.startswith("/") or path.startswith("//"):
        raise ValueError('must be a path, such as "/api/session.prompt"')
    return path


class Installation(Table):
    dsh_entry: str = "dsh"
    """The `dsh` program, or the JavaScript file that starts it."""
    dsh_home: str | None = None
    """DSH's own folder. By default `DSH_HOME`, else `~/.dsh`."""
    permission_mode: PermissionMode | None = None
    """DSH's sandbox in the conversations that cw begins. By default DSH decides."""
    env: dict[str, str] = {}
    """Variables for DSH."""


class DshOptions(Installation):
    whip: Literal["auto", "headless", "http", "human-sim", "custom"] = "auto"
    """Another name for `agent.channel`."""
    profile: str = "headless"
    """The profile of headless turns."""
    token_url: Annotated[str, AfterValidator(_require_loopback)] | None = None
    """The address with a token that `dsh web` prints. `CW_DSH_TOKEN_URL` keeps it out of the settings."""
    http_endpoint: Annotated[str, AfterValidator(_require_loopback)] | None = None
    """The web service. By default that of the token URL or of the running `dsh web`, else `http://127.0.0.1:3080`."""
    http_mode: Literal["queue", "steer"] = "queue"
    """Should a turn begin just as a whip is sent, `queue` waits for its end and `steer` joins it."""
    http_path: Annotated[str, AfterValidator(_require_path)] | None = None
    """The route for prompts. By default the current one, and then that of DSH 0.1."""
    http_headers: dict[str, str] = {}
    """Extra headers for the web service."""
    command: Argv = []
    """For the `custom` channel: a program that delivers `{text}` to `{session}` in `{cwd}`."""
    human_sim: TypingOptions = TypingOptions.model_construct()
    """For the `human-sim` channel: which window to type into, and how."""


class JsonRpcOptions(Installation):
    profile: str | None = None
    """The profile that serves JSON-RPC. By default `jrpc` if `cw dsh-profile` has made it, else DSH's own `sdk`."""
    workspace: str | None = None
    """The folder in which DSH works, in place of `agent.cwd`."""
    provider: str = "deepseek-official"
    """The model's provider, as DSH names it."""
    model: str = "deepseek-v4-flash"
    """The model."""
    initialize: dict[str, Any] = {}
    """More parameters for the `initialize` request, such as `maxTokens` and `reasoningEffort`."""
    start_timeout: Duration = 60
    """How long DSH may take to start."""


def find_token_url(options: DshOptions) -> str | None:
    """From the settings or the environment. The variable may hold the whole line that `dsh web` prints."""
    from_environment = os.environ.get(TOKEN_VARIABLE, "").strip().removeprefix("dsh web:").strip()
    url = options.token_url or from_environment
    if not url:
        return None
    if not is_loopback(url):
        raise Unavailable(f"{TOKEN_VARIABLE} must be an address on this machine, as `dsh web` prints it.")
    return url
