"""Finding DSH's web service, and whether it answers."""

from __future__ import annotations

import asyncio
import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import psutil

from adapters.agents.contract import Unavailable
from adapters.agents.dsh.options import DshOptions
from adapters.agents.support.binding import same_path
from adapters.agents.support.listeners import ServerFault, local_url
from adapters.web import is_loopback

if TYPE_CHECKING:
    from adapters.agents.dsh.web import Web

DEFAULT_ENDPOINT = "http://127.0.0.1:3080"
TOKEN_VARIABLE = "CW_DSH_TOKEN_URL"


class Service:
    """The default port is tried only when the owner has `insisted` on the http channel and nothing else is known."""

    def __init__(self, options: DshOptions, home: Path, *, insisted: bool) -> None:
        self._options, self._home, self._insisted = options, home, insisted
        self._web: Web | None = None
        self._asked_for: tuple[int | None, bool] | None = None
        self.pid: int | None = None
        self.fault: ServerFault | None = None
        """Why a service that was found takes no calls."""

    def forget(self) -> None:
        self._asked_for = None

    async def reach(self, holder: int | None, *, search: bool) -> Web | None:
        """`holder` has the conversation's lock. With `search`, any `dsh web` of this home will do."""
        if self._asked_for != (holder, search) or (self.pid and not psutil.pid_exists(self.pid)):
            self._asked_for = holder, search
            self.pid, url = await asyncio.to_thread(self._locate, holder, search)
            await self._try(url)
        return None if self.fault else self._web

    async def close(self) -> None:
        if self._web:
            await self._web.close()
        self._web = self._asked_for = None

    def _locate(self, holder: int | None, search: bool) -> tuple[int | None, str | None]:
        parts = urlsplit(self._options.http_endpoint or token_url(self._options) or "")
        named = f"{parts.scheme}://{parts.netloc}" if parts.netloc else None
        if holder:
            # No other process can write to the conversation, so a holder that does not listen leaves no way in.
            with contextlib.suppress(psutil.Error):
                if url := local_url(psutil.Process(holder)):
                    return holder, named or url
            return None, None
        if named:
            return None, named
        found = _running_service(self._home) if search else None
        return found or (None, DEFAULT_ENDPOINT if self._insisted else None)

    async def _try(self, url: str | None) -> None:
        if self._web and self._web.url != url:
            await self._web.close()
            self._web = None
        self.fault = None
        if url:
            from adapters.agents.dsh.web import Web  # httpx is slow to import

            self._web = self._web or Web(url, self._options)
            try:
                await self._web.check()
            except ServerFault as fault:
                self.fault = fault


def token_url(options: DshOptions) -> str | None:
    url = options.token_url or os.environ.get(TOKEN_VARIABLE, "").strip().removeprefix("dsh web:").strip()
    if url and not is_loopback(url):
        raise Unavailable(f"{TOKEN_VARIABLE} must be an address on this machine, as `dsh web` prints it.")
    return url or None


def _running_service(home: Path) -> tuple[int, str] | None:
    """The pid and address of a `dsh web` that uses this home. Blocks."""
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            argv = process.cmdline()
            if not any(name in part for part in argv[:2] for name in ("dsh", "deepseek-harness")):
                continue
            if "web" in argv or "--profile=web" in argv:
                env = process.environ()
                its_home = env.get("DSH_HOME") or os.path.join(env.get("HOME") or Path.home(), ".dsh")
                if same_path(its_home, home) and (url := local_url(process)):
                    return pid, url
    return None
