"""Finding DSH's web service, and checking that it answers."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import psutil

from adapters.agents.dsh.options import DshOptions, find_token_url
from adapters.agents.support.binding import same_path
from adapters.agents.support.listeners import AgentServerError, local_url

if TYPE_CHECKING:
    from adapters.agents.dsh.web_client import WebClient

DEFAULT_ENDPOINT = "http://127.0.0.1:3080"
_PROGRAM_NAMES = ("dsh", "deepseek-harness")


class _Location(NamedTuple):
    pid: int | None = None
    url: str | None = None


class WebFinder:
    def __init__(self, options: DshOptions, home: Path, *, may_try_default_port: bool) -> None:
        """The default port is a guess, so it is only for an owner who has asked for the http channel."""
        self.pid: int | None = None
        self.error: AgentServerError | None = None
        """Why a service that was found accepts no calls."""
        self._options = options
        self._home = home
        self._may_try_default_port = may_try_default_port
        self._client: WebClient | None = None
        self._cached_query: tuple[int | None, bool] | None = None

    def invalidate(self) -> None:
        self._cached_query = None

    async def find(self, holder: int | None, *, search: bool) -> WebClient | None:
        """`holder` is the pid that has the conversation's lock. With `search`, any `dsh web` of this home will do."""
        query = (holder, search)
        has_exited = self.pid is not None and not psutil.pid_exists(self.pid)
        if query != self._cached_query or has_exited:
            self._cached_query = query
            location = await asyncio.to_thread(self._locate, holder, search)
            self.pid = location.pid
            await self._connect(location.url)
        return None if self.error else self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()
        self._client = None
        self._cached_query = None

    def _locate(self, holder: int | None, search: bool) -> _Location:
        configured = self._configured_url()
        if holder:
            # No other process can write to the conversation, so cw cannot reach it if the holder does not listen.
            url = _listening_url(holder)
            if url is None:
                return _Location()
            return _Location(holder, configured or url)
        if configured:
            return _Location(url=configured)
        running = _find_running_service(self._home) if search else None
        if running:
            return running
        return _Location(url=DEFAULT_ENDPOINT if self._may_try_default_port else None)

    def _configured_url(self) -> str | None:
        parts = urlsplit(self._options.http_endpoint or find_token_url(self._options) or "")
        return f"{parts.scheme}://{parts.netloc}" if parts.netloc else None

    async def _connect(self, url: str | None) -> None:
        if self._client and self._client.url != url:
            await self._client.close()
            self._client = None
        self.error = None
        if not url:
            return
        if self._client is None:
            from adapters.agents.dsh.web_client import WebClient  # httpx is slow to import

            self._client = WebClient(url, self._options)
        try:
            await self._client.check()
        except AgentServerError as error:
            self.error = error


def _listening_url(pid: int) -> str | None:
    try:
        return local_url(psutil.Process(pid))
    except psutil.Error:
        return None


def _find_running_service(home: Path) -> _Location | None:
    """A `dsh web` that uses this home. Blocks."""
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if not _is_dsh_web(process.cmdline()) or not same_path(_home_of(process), home):
                continue
            url = local_url(process)
            if url:
                return _Location(pid, url)
    return None


def _is_dsh_web(argv: Sequence[str]) -> bool:
    # The program is the second word where an interpreter is the first.
    program = " ".join(argv[:2])
    is_dsh = any(name in program for name in _PROGRAM_NAMES)
    is_web = "web" in argv or "--profile=web" in argv
    return is_dsh and is_web


def _home_of(process: psutil.Process) -> str:
    env = process.environ()
    if env.get("DSH_HOME"):
        return env["DSH_HOME"]
    return os.path.join(env.get("HOME") or Path.home(), ".dsh")
